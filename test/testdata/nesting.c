/* Nested and recursive calls that sleep. For each time in the profile it prints
   a floor, read inside the call, and a ceiling, read outside it. */
#include "sample.h"

enum { DEPTH = 10 };
static double inner_floor, inner_ceiling, outer_own, recurse_floor;

static double timed_nap(long ms) {
    double start = now();
    nap_us(ms * 1000);
    return now() - start;
}

TARGET void inner(void) { inner_floor += timed_nap(50); }

TARGET void outer(void) {
    outer_own = timed_nap(20);
    double start = now();
    inner();
    inner();
    inner_ceiling = now() - start;
}

TARGET void recurse(int depth) {
    if (depth > 1) recurse(depth - 1);
    else recurse_floor = timed_nap(50);
    OPAQUE(depth);
}

static void bounds(const char *name, double floor, double ceiling) {
    SAY("~%s-floor %.9f\n~%s-ceiling %.9f\n", name, floor, name, ceiling);
}

int main(void) {
    double start = now();
    outer();
    double middle = now();
    recurse(DEPTH);
    double end = now();
    bounds("inner", inner_floor, inner_ceiling);
    bounds("outer", outer_own + inner_ceiling, middle - start);
    bounds("outer-own", outer_own, middle - start - inner_floor);
    bounds("recurse", recurse_floor, end - middle);
    calls("outer", 1);
    calls("inner", 2);
    calls("recurse", DEPTH);
}
