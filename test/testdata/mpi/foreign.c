/* A test double for an MPI of a third ABI: handles are small numbers, and one rank is all there is.
   Built with -DPREFIX=PMPI_ it has a profiling interface; with MPI_ it is a serial stand-in. */
#include "../sample.h"

#define JOIN(a, b) a##b
#define NAMED(prefix, name) JOIN(prefix, name)
#define FUNCTION(name) __attribute__((noipa)) int NAMED(PREFIX, name)

static int state;
FUNCTION(Init)(int *argc, char ***argv) { return argc || argv || state++; }
FUNCTION(Finalize)(void) { return --state; }
FUNCTION(Barrier)(int c) { return c != 7 || !state; }
FUNCTION(Sendrecv)(const int *out, int n, int type, int to, int tag, int *in, int m, int other, int from, int wanted, int c, void *status) {
    *in = *out + n + type + to + tag + m + other + from + wanted + c;
    return status != 0;
}

int main(void) {
    int out = 1000, in = 0;
    CHECK(!NAMED(PREFIX, Init)(0, 0));
    for (int i = 0; i < 9; i++) CHECK(!NAMED(PREFIX, Sendrecv)(&out, 1, 2, 3, 4, &in, 5, 6, 7, 8, 9, 0) && in == 1045);
    CHECK(!NAMED(PREFIX, Barrier)(7));
    return NAMED(PREFIX, Finalize)();
}
