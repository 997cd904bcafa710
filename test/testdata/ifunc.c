/* An IFUNC of the program's own, first called from a constructor. */
#include "sample.h"

static __attribute__((noinline)) long chosen(long x) { return x * 3 + 1; }
long (*resolve(void))(long) { return chosen; }
long dispatched(long) __attribute__((ifunc("resolve")));

static __attribute__((constructor)) void early(void) { CHECK(dispatched(1) == 4); }

int main(void) {
    for (long i = 0; i < 100; i++) CHECK(dispatched(i) == i * 3 + 1);
    calls("dispatched", 101);
}
