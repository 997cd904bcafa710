/* Prints what a call of a small function takes on each of some threads, and
   what two readings of the clock add to it. Each is the best of many rounds. */
#include "../sample.h"
#include <x86intrin.h>

enum { ROUNDS = 40 };
static long per_round;
static pthread_barrier_t together;

TARGET long small(long x) { return x * x + 3 * x + 7; }

static double time_round(int clocked) {
    unsigned long ticks = 0;
    pthread_barrier_wait(&together);
    double start = now();
    if (clocked)
        for (long i = 0; i < per_round; i++) {
            unsigned long before = __rdtsc();
            small(i);
            ticks += __rdtsc() - before;
        }
    else
        for (long i = 0; i < per_round; i++) small(i);
    OPAQUE(ticks);
    return (now() - start) / per_round * 1e9;
}

static double best[8];

static void *measure(void *argument) {
    long thread = (long)argument / 2, clocked = (long)argument % 2;
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double ns = time_round(clocked);
        if (ns < least) least = ns;
    }
    best[thread] = least;
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 4);
    long threads = atol(argv[1]), clocked = is(argv[3], "clocked");
    per_round = atol(argv[2]);
    CHECK(threads <= 8 && pthread_barrier_init(&together, NULL, threads) == 0);
    pthread_t others[8];
    for (long i = 1; i < threads; i++) others[i] = spawn(measure, 2 * i + clocked);
    measure((void *)clocked);
    double worst = best[0];
    for (long i = 1; i < threads; i++) {
        join(others[i]);
        if (best[i] > worst) worst = best[i];
    }
    fact("ns", worst);
}
