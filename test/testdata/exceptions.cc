// Exceptions thrown, rethrown and caught through targets.
#include "sample.h"

static int destroyed;
struct Guard {
    ~Guard() { destroyed++; }
};
struct Failure {
    int code;
};

TARGET int thrower(int x) {
    Guard guard;
    if (x % 2) throw Failure{x};
    return x;
}

TARGET int passer(int x) {
    Guard guard;
    return thrower(x) + 1;
}

TARGET int rethrower(int x) {
    try {
        return passer(x) + 1;
    } catch (Failure &failure) {
        failure.code++;
        throw;
    }
}

TARGET int catcher(int x) {
    try {
        return rethrower(x) + 1;
    } catch (const Failure &failure) {
        return -failure.code;
    }
}

int main() {
    const int rounds = 1000;
    for (int i = 0; i < rounds; i++) CHECK(catcher(i) == (i % 2 ? -(i + 1) : i + 3));
    CHECK(destroyed == 2 * rounds);
    const char *names[] = {"thrower", "passer", "rethrower", "catcher"};
    for (const char *name : names) calls(name, rounds);
}
