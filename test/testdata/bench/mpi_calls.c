/* Prints the nanoseconds that an MPI call takes, in the quickest of some rounds. One rank talks to itself. */
#include "../sample.h"
#include <mpi.h>

enum { ROUNDS = 400, CALLS = 6000 };

static void messages(MPI_Comm c) {
    MPI_Request request;
    double in, out = 1;
    for (int i = 0; i < CALLS / 3; i++) {
        MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, c, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, c);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void collectives(MPI_Comm c) {
    double in, out = 1;
    for (int i = 0; i < CALLS; i++) MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, c);
}

static void polls(MPI_Comm c) {
    for (int i = 0, found; i < CALLS; i++) MPI_Iprobe(0, 1, c, &found, MPI_STATUS_IGNORE);
}

static void measure(const char *name, void (*calls)(MPI_Comm), MPI_Comm c) {
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        calls(c);
        double took = now() - start;
        if (took < least) least = took;
    }
    fact(name, least * 1e9 / CALLS);
}

int main(void) {
    MPI_Comm c;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &c);
    measure("message", messages, c);
    measure("collective", collectives, c);
    measure("poll", polls, c);
    fact("calls", 3.0 * ROUNDS * CALLS);
    return MPI_Finalize();
}
