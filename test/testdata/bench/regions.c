/* Times an empty parallel region with one barrier, on so many threads. */
#include "../sample.h"

int main(int argc, char **argv) {
    CHECK(argc == 2);
    enum { RUNS = 20000 };
    double start = now();
    for (int i = 0, threads = atoi(argv[1]); i < RUNS; i++) {
#pragma omp parallel num_threads(threads)
        {
#pragma omp barrier
        }
    }
    fact("ns", (now() - start) * 1e9 / RUNS);
}
