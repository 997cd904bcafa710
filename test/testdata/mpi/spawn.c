/* Spawns a world of each size that the arguments name. Its rank 0 sends to its rank 1. */
#include "../sample.h"
#include <mpi.h>

DEFINE_WORK

int main(int argc, char **argv) {
    MPI_Comm parents, children;
    int rank, size, number = 0;
    CHECK(!MPI_Init(&argc, &argv) && !MPI_Comm_get_parent(&parents));
    CHECK(!MPI_Comm_rank(MPI_COMM_WORLD, &rank) && !MPI_Comm_size(MPI_COMM_WORLD, &size));
    do_work(parents == MPI_COMM_NULL ? 10 : 1000 + rank);
    if (rank == 0 && size > 1) CHECK(!MPI_Send(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD));
    if (rank == 1) CHECK(!MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    for (int i = 1; i < argc; i++) {
        CHECK(!MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, atoi(argv[i]), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE));
        CHECK(!MPI_Comm_disconnect(&children));
    }
    if (parents != MPI_COMM_NULL) CHECK(!MPI_Comm_disconnect(&parents));
    return MPI_Finalize();
}
