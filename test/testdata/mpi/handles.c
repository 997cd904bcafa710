/* Handles that are freed early, shared, or passed between threads, on two ranks. The argument names a case. */
#include "tally.h"

#define WORLD MPI_COMM_WORLD
static MPI_Comm comm;
static MPI_Datatype type;
static MPI_Request request;
static int numbers[4];

static void *free_meanwhile(void *which) {
    MPI_Comm c = comm;
    MPI_Datatype t = type, unrelated;
    DO(Recv, 0, NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_dup(MPI_INT, &unrelated);
    MPI_Type_free(&unrelated);
    if (which == (void *)'c') DO(Comm_free, 0, &c);
    if (which == (void *)'t') MPI_Type_free(&t);
    DO(Send, sent(1, 0), NULL, 0, MPI_INT, 1, 0, WORLD);
    return NULL;
}

/* Rank 1 keeps rank 0 in MPI_Ssend until another thread there has done its freeing. */
static void freed(char which) {
    DO(Comm_dup, 0, WORLD, &comm);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_commit(&type);
    if (rank == 0) {
        pthread_t freer = spawn(free_meanwhile, which);
        CHECK(!MPI_Ssend(numbers, 1, type, 1, 0, comm));
        join(freer);
        if (which == 'u') book("MPI_Ssend", sent(1, 8));
        return;
    }
    DO(Probe, 0, 0, 0, comm, MPI_STATUS_IGNORE);
    DO(Send, sent(0, 0), NULL, 0, MPI_INT, 0, 0, WORLD);
    DO(Recv, 0, NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    DO(Recv, 8, numbers, 1, type, 0, 0, comm, MPI_STATUS_IGNORE);
}

static void *complete_and_send(void *unused) {
    DO(Wait, 0, &request, MPI_STATUS_IGNORE);
    DO(Issend, sent(rank, 4), numbers, 1, MPI_INT, rank, 0, WORLD, &request);
    DO(Recv, 4, numbers + 1, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* A receive's handle comes back to its thread as that of a send. */
static void passed(void) {
    MPI_Status status;
    memset(&status, 0x54, sizeof status);
    CHECK(!MPI_Irecv(numbers, 1, MPI_INT, rank, 0, WORLD, &request));
    DO(Send, sent(rank, 4), numbers + 1, 1, MPI_INT, rank, 0, WORLD);
    join(spawn(complete_and_send, 0));
    DO(Wait, 0, &request, &status);
}

/* The ends of a line of ranks. */
static void edges(void) {
    MPI_Request requests[4];
    MPI_Status statuses[4];
    DO(Irecv, 0, numbers, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, requests);
    DO(Irecv, 0, numbers + 1, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, requests + 1);
    DO(Irecv, 4, numbers + 2, 1, MPI_INT, rank ^ 1, 0, WORLD, requests + 2);
    DO(Isend, sent(rank ^ 1, 4), numbers + 3, 1, MPI_INT, rank ^ 1, 0, WORLD, requests + 3);
    DO(Waitall, 0, 4, requests, statuses);
}

int main(int argc, char **argv) {
    int provided;
    DO(Init_thread, 0, NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(argc == 2 && provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (is(argv[1], "comm") || is(argv[1], "type") || is(argv[1], "unrelated")) freed(*argv[1]);
    if (is(argv[1], "passed")) passed();
    if (is(argv[1], "edges")) edges();
    return end();
}
