/* Does nothing but call OpenMP: KIND THREADS SECONDS, or KIND THREADS ROUNDSx. */
#include "sample.h"

enum { BATCH = 1000 };

TARGET void regions(int threads) {
    for (int i = 0; i < BATCH; i++) {
#pragma omp parallel num_threads(threads)
        __asm__ volatile("");
    }
}

TARGET void barriers(int threads) {
#pragma omp parallel num_threads(threads)
    for (int i = 0; i < BATCH; i++) {
#pragma omp barrier
    }
}

TARGET void tasks(int threads) {
#pragma omp parallel num_threads(threads)
    for (int i = 0; i < BATCH; i++) {
#pragma omp task
        __asm__ volatile("");
    }
}

TARGET void rare(void) {
#pragma omp parallel num_threads(1)
    nap_us(1000);
}

int main(int argc, char **argv) {
    CHECK(argc == 4);
    void (*batch)(int) = is(argv[1], "regions") ? regions : is(argv[1], "barriers") ? barriers : tasks;
    int by_rounds = strchr(argv[3], 'x') != NULL, threads = atoi(argv[2]);
    long rounds = 0;
    clock_t used = clock();
    double start = now(), limit = atof(argv[3]);
    for (; (by_rounds ? rounds : now() - start) < limit; rounds += BATCH) batch(threads);
    fact("rounds", rounds);
    fact("processor", (double)(clock() - used) / CLOCKS_PER_SEC);
    fact("seconds", now() - start);
    rare();
}
