/* Rank 1 works, while rank 0 waits for it in MPI. */
#include "burn.h"
#include <mpi.h>

TARGET void of_rank_one(void) { BURN(0.3); }

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) of_rank_one();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
