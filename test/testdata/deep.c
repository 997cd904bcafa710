/* Tail calls that would overflow the stack if each took room, and deep recursion. */
#include "sample.h"

#ifndef DEPTH
enum { BOUNCES = 2000000, DEPTH = 100000 };
#endif

long pong(long left, long sum);
TARGET long ping(long left, long sum) { return left ? pong(left - 1, sum + 1) : sum; }
TARGET long pong(long left, long sum) { return ping(left, sum + 2); }

TARGET long descend(long depth) {
    long below = depth > 1 ? descend(depth - 1) : 0;
    OPAQUE(below);
    return below + 1;
}

int main(void) {
    CHECK(ping(BOUNCES, 0) == 3L * BOUNCES);
    CHECK(descend(DEPTH) == DEPTH);
    calls("ping", BOUNCES + 1);
    calls("pong", BOUNCES);
    calls("descend", DEPTH);
}
