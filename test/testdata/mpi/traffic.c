/* Every kind of MPI call, on an even number of ranks. With "brief", only a ring. */
#include "tally.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
static MPI_Status *volatile IGNORE_ALL = MPI_STATUSES_IGNORE; /* gcc warns of MPICH's */

DEFINE_WORK

static int next, previous;
static double out[4096], in[4096];

TARGET void ring(void) {
    for (int i = 0; i < 20; i++) {
        MPI_Request request;
        out[0] = rank + i;
        DO(Irecv, 8 * (previous + 1), in, 4096, MPI_DOUBLE, MPI_ANY_SOURCE, i, WORLD, &request);
        DO(Send, sent(next, 8 * (rank + 1)), out, rank + 1, MPI_DOUBLE, next, i, WORLD);
        DO(Wait, 0, &request, IGNORE);
        CHECK(in[0] == previous + i && request == MPI_REQUEST_NULL);
    }
}

static void blocking(void) {
    MPI_Datatype strided;
    MPI_Status status;
    MPI_Message message;
    MPI_Type_vector(5, 2, 4, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    if (rank % 2 == 0) {
        DO(Ssend, sent(next, 3 * 5 * 2 * 4), out, 3, strided, next, 1, WORLD);
        DO(Send, sent(next, 0), out, 0, MPI_CHAR, next, 2, WORLD);
        DO(Send, sent(next, 7), out, 7, MPI_CHAR, next, 3, WORLD);
    } else {
        DO(Recv, 120, in, 1000, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &status);
        CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 1);
        DO(Recv, 0, in, 1000, MPI_CHAR, previous, 2, WORLD, IGNORE);
        DO(Mprobe, 0, previous, 3, WORLD, &message, IGNORE);
        DO(Mrecv, 7, in, 100, MPI_CHAR, &message, IGNORE);
    }
    MPI_Type_free(&strided);
    DO(Send, 0, out, 100, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    DO(Recv, 0, in, 100, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    DO(Sendrecv, sent(previous, 800), out, 100, MPI_DOUBLE, previous, 4, in, 200, MPI_DOUBLE, next, 4, WORLD, IGNORE);
    DO(Sendrecv_replace, sent(next, 40), in, 10, MPI_INT, next, 5, previous, 5, WORLD, &status);
    CHECK(status.MPI_SOURCE == previous);
}

static void completions(void) {
    enum { N = 100 };
    for (int way = 0; way < 7; way++) {
        MPI_Request requests[2 * N];
        int done = 0, flag, index, indices[2 * N];
        for (int i = 0; i < N; i++) DO(Irecv, i + way, (char *)in + 200 * i, 200, MPI_BYTE, previous, i, WORLD, &requests[i]);
        for (int i = 0; i < N; i++) DO(Isend, sent(next, i + way), out, i + way, MPI_BYTE, next, i, WORLD, &requests[N + i]);
        for (; done < 2 * N; done += flag) {
            if (way == 0) { DO(Waitall, 0, 2 * N, requests, IGNORE_ALL); flag = 2 * N; }
            if (way == 1) { DO(Waitany, 0, 2 * N, requests, &index, IGNORE); flag = 1; }
            if (way == 2) DO(Waitsome, 0, 2 * N, requests, &flag, indices, IGNORE_ALL);
            if (way == 3) { DO(Testall, 0, 2 * N, requests, &flag, IGNORE_ALL); flag *= 2 * N; }
            if (way == 4) DO(Testany, 0, 2 * N, requests, &index, &flag, IGNORE);
            if (way == 5) DO(Testsome, 0, 2 * N, requests, &flag, indices, IGNORE_ALL);
            if (way == 6) DO(Test, 0, &requests[done], &flag, IGNORE);
        }
    }
}

static void persistent(void) {
    MPI_Request requests[2];
    DO(Recv_init, 0, in, 500, MPI_DOUBLE, next, 6, WORLD, &requests[0]);
    DO(Send_init, 0, out, 25, MPI_DOUBLE, previous, 6, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        DO(Startall, 200 + sent(previous, 200), 2, requests);
        DO(Waitall, 0, 2, requests, IGNORE_ALL);
    }
    DO(Start, 200, &requests[0]);
    DO(Start, sent(previous, 200), &requests[1]);
    for (int i = 0; i < 2; i++) DO(Waitall, 0, 2, requests, IGNORE_ALL);
    for (int i = 0; i < 2; i++) DO(Request_free, 0, &requests[i]);
}

/* A freed communicator's handle is used again, for other ranks. */
static void communicators(void) {
    MPI_Comm c, inter;
    for (int reversed = 0; reversed < 2; reversed++) {
        DO(Comm_split, 0, WORLD, 0, reversed ? -rank : rank, &c);
        int to = (rank + 1) % size, from = (rank + size - 1) % size;
        if (reversed) to = from = rank;
        DO(Sendrecv, sent(reversed ? size - 1 - to : to, 12), out, 3, MPI_INT, to, 0, in, 3, MPI_INT, from, 0, c, IGNORE);
        DO(Sendrecv, rank == 0 ? sent(reversed ? size - 1 : 0, 4) : 0, out, 1, MPI_INT, rank == 0 ? 0 : MPI_PROC_NULL, 1,
           in, 1, MPI_INT, rank == (reversed ? size - 1 : 0) ? MPI_ANY_SOURCE : MPI_PROC_NULL, 1, c, IGNORE);
        DO(Comm_free, 0, &c);
    }
    DO(Comm_split, 0, WORLD, rank % 2, rank, &c);
    DO(Intercomm_create, 0, c, 0, WORLD, 1 - rank % 2, 7, &inter);
    DO(Sendrecv, sent(rank ^ 1, 16), out, 2, MPI_DOUBLE, rank / 2, 0, in, 2, MPI_DOUBLE, rank / 2, 0, inter, IGNORE);
    int root = rank % 2 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    DO(Bcast, root == MPI_PROC_NULL ? 0 : 36, in, 9, MPI_INT, root, inter);
    DO(Scatter, rank == 0 ? 8 * (size / 2) : 0, out, 2, MPI_INT, in, 2, MPI_INT, root, inter);
    DO(Gather, rank % 2 ? 12 : 0, out, 3, MPI_INT, in, 3, MPI_INT, root, inter);
    DO(Comm_free, 0, &inter);
    DO(Comm_free, 0, &c);
}

static void collectives(void) {
    int rising[MOST_RANKS], mine[MOST_RANKS], offsets[MOST_RANKS], all = size * (size + 1) / 2;
    MPI_Datatype ints[MOST_RANKS];
    MPI_Request request;
    for (int i = 0; i < size; i++) rising[i] = i + 1, mine[i] = rank + 1, offsets[i] = 4 * size * i, ints[i] = MPI_INT;
    DO(Barrier, 0, WORLD);
    DO(Bcast, 80, in, 10, MPI_DOUBLE, 1, WORLD);
    DO(Reduce, 24, out, in, 3, MPI_DOUBLE, MPI_SUM, 0, WORLD);
    in[0] = rank + 1;
    DO(Allreduce, 8, MPI_IN_PLACE, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    CHECK(in[0] == all);
    DO(Scan, 16, out, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
    DO(Gather, 20, rank ? out : MPI_IN_PLACE, rank ? 5 : 999, rank ? MPI_INT : MPI_DATATYPE_NULL, in, 5, MPI_INT, 0, WORLD);
    DO(Gatherv, 4 * (rank + 1), out, rank + 1, MPI_INT, in, rank ? NULL : rising, offsets, MPI_INT, 0, WORLD);
    DO(Allgatherv, 4 * (rank + 1), MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, rising, offsets, MPI_INT, WORLD);
    DO(Scatter, rank ? 0 : 8 * size, out, 2, rank ? MPI_DATATYPE_NULL : MPI_INT, in, 2, MPI_INT, 0, WORLD);
    DO(Scatterv, rank ? 0 : 4 * all, out, rank ? NULL : rising, offsets, MPI_INT, in, rank + 1, MPI_INT, 0, WORLD);
    DO(Alltoall, 12 * size, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 3, MPI_INT, WORLD);
    DO(Alltoallv, 4 * all, out, rising, offsets, MPI_INT, in, mine, offsets, MPI_INT, WORLD);
    DO(Alltoallw, 4 * all, out, rising, offsets, ints, in, mine, offsets, ints, WORLD);
    DO(Reduce_scatter, 8 * all, out, in, rising, MPI_DOUBLE, MPI_SUM, WORLD);
    DO(Reduce_scatter_block, 16 * size, out, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
    DO(Iallgather, 6, out, 6, MPI_BYTE, in, 6, MPI_BYTE, WORLD, &request);
    DO(Wait, 0, &request, IGNORE);
}

static void one_sided(void) {
    MPI_Win window;
    long *shared, one = 1, old;
    DO(Win_allocate, 0, 800, 8, MPI_INFO_NULL, WORLD, &shared, &window);
    DO(Win_fence, 0, 0, window);
    DO(Put, 80, out, 10, MPI_DOUBLE, next, 0, 10, MPI_DOUBLE, window);
    DO(Get, 40, in, 5, MPI_DOUBLE, previous, 20, 5, MPI_DOUBLE, window);
    DO(Accumulate, 8, &one, 1, MPI_LONG, 0, 30, 1, MPI_LONG, MPI_SUM, window);
    DO(Fetch_and_op, 8, &one, &old, MPI_LONG, 0, 31, MPI_SUM, window);
    DO(Get_accumulate, 16, out, 2, MPI_DOUBLE, in + 100, 2, MPI_DOUBLE, next, 40, 2, MPI_DOUBLE, MPI_REPLACE, window);
    DO(Win_fence, 0, 0, window);
    CHECK(((double *)shared)[0] == previous + 19);
    DO(Win_free, 0, &window);
}

static void files(void) {
    MPI_File file;
    DO(File_open, 0, WORLD, "traffic.data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    DO(File_write_at_all, 256, file, 256 * rank, out, 32, MPI_DOUBLE, IGNORE);
    DO(File_sync, 0, file);
    DO(File_read_at, 64, file, 256 * rank, in, 8, MPI_DOUBLE, IGNORE);
    CHECK(in[0] == out[0]);
    DO(File_close, 0, &file);
}

int main(int argc, char **argv) {
    begin();
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    ring();
    if (argc < 2 || !is(argv[1], "brief")) blocking(), completions(), persistent(), communicators(), collectives(), one_sided(), files();
    do_work(100 * (rank + 1));
    calls("work", 100 * (rank + 1));
    return end();
}
