/* A library whose code runs before the loader tells of it. */
#include "burn.h"
#include <sys/resource.h>

static void nothing(void) {}

static long stops(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

/* It runs for 25 ms, and then until it has been stopped STOPS times. */
TARGET void (*resolves(void))(void) {
    long enough = stops() + STOPS;
    for (double start = thread_time(); thread_time() - start < 0.025 || stops() < enough;)
        for (long i = 0; i < 100000; i++) OPAQUE(i);
    return nothing;
}

static void chosen(void) __attribute__((ifunc("resolves")));

void uses_it(void) { chosen(); }
