/* Spends processor time, and says how much by the thread's own clock. */
#include "../sample.h"

static inline double thread_time(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

#define REPEAT(seconds, rounds, statement)                                      \
    do {                                                                        \
        double start = thread_time();                                           \
        while (thread_time() - start < (seconds))                               \
            for (long i = 0; i < (rounds); i++) { statement; }                  \
        fact(__func__, thread_time() - start);                                  \
    } while (0)

#define BURN(seconds) REPEAT(seconds, 1000000, OPAQUE(i))
#define NO_TAIL_CALL() __asm__ volatile("")
