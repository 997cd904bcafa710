/* A library whose code runs before the loader tells of it. */
#include "burn.h"

static void nothing(void) {}

TARGET void (*resolves(void))(void) {
    for (double start = thread_time(); thread_time() - start < 0.025;)
        for (long i = 0; i < 100000; i++) OPAQUE(i);
    return nothing;
}

static void chosen(void) __attribute__((ifunc("resolves")));

void uses_it(void) { chosen(); }
