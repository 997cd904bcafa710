/* Does nothing but call MPI, on one rank that talks to itself: KIND SECONDS, or KIND ROUNDSx. */
#include "../sample.h"
#include <mpi.h>

enum { BATCH = 1000 };
#define WORLD MPI_COMM_WORLD

static void polls(void) {
    int found;
    MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
}

static void tests(void) {
    static MPI_Request never = MPI_REQUEST_NULL;
    int done;
    if (never == MPI_REQUEST_NULL) MPI_Irecv(NULL, 0, MPI_INT, 0, 9, WORLD, &never);
    MPI_Test(&never, &done, MPI_STATUS_IGNORE);
}

static void ranks(void) {
    int rank;
    MPI_Comm_rank(WORLD, &rank);
}

static void collectives(void) {
    double in, out = 1;
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void messages(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    double in, out = 1;
    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    CHECK(in == 1);
}

/* Its request may have the handle of an earlier receive. */
static void large_message(void) {
    static char in[1 << 16], out[sizeof in];
    MPI_Request request;
    MPI_Isend(out, sizeof out, MPI_BYTE, 0, 0, WORLD, &request);
    MPI_Recv(in, sizeof in, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Sends until the hook on that is gone, and rests until it is back. */
static void outlast_detach(void) {
    const volatile uint32_t *code = (const volatile uint32_t *)PMPI_Isend;
    uint32_t hooked = *code;
    while (*code == hooked) messages();
    while (*code != hooked) nap_us(10000);
}

static void persistent(void) {
    static MPI_Request request = MPI_REQUEST_NULL;
    static double in, out;
    if (request == MPI_REQUEST_NULL) MPI_Recv_init(&in, 1, MPI_DOUBLE, 0, 0, WORLD, &request);
    MPI_Start(&request);
    MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int slow_query(void *state, MPI_Status *status) {
    (void)state;
    nap_us(300000);
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    return MPI_Status_set_cancelled(status, 0);
}

static int no_free(void *state) { return (void)state, MPI_SUCCESS; }
static int no_cancel(void *state, int complete) { return (void)state, (void)complete, MPI_SUCCESS; }

static void waits(void) {
    MPI_Request none = MPI_REQUEST_NULL;
    MPI_Wait(&none, MPI_STATUS_IGNORE);
}

/* Returns how long a call took of the same function, from another site. */
TARGET double long_wait(void) {
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(slow_query, no_free, no_cancel, NULL, &request);
    MPI_Grequest_complete(request);
    double start = now();
    MPI_Wait(&request, &status);
    return now() - start;
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*round)(void);
    } kinds[] = {{"polls", polls}, {"tests", tests}, {"ranks", ranks}, {"collectives", collectives},
                 {"messages", messages}, {"persistent", persistent}, {"waits", waits}, {"again", messages}}, *kind = kinds;
    CHECK(argc == 3);
    while (!is(kind->name, argv[1])) kind++;
    MPI_Init(NULL, NULL);
    int by_rounds = strchr(argv[2], 'x') != NULL;
    long rounds = 0;
    clock_t used = clock();
    double start = now(), limit = atof(argv[2]);
    for (; (by_rounds ? rounds : now() - start) < limit; rounds += BATCH)
        for (int i = 0; i < BATCH; i++) kind->round();
    fact("rounds", rounds);
    fact("processor", (double)(clock() - used) / CLOCKS_PER_SEC);
    fact("seconds", now() - start);
    if (is(kind->name, "again")) outlast_detach();
    if (kind->round == messages) large_message();
    if (kind->round == waits) {
        double waited = 0;
        for (int i = 0; i < 3; i++) {
            for (double since = now(); now() - since < 0.2;) waits();
            waited += long_wait();
        }
        fact("waited", waited);
    }
    for (int i = 0; i < 3; i++) MPI_Barrier(WORLD);
    return MPI_Finalize();
}
