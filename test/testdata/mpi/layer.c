/* A profiling layer, as other tools have. */
#include <mpi.h>

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm c) {
    int rank, result = PMPI_Send(buffer, count, type, to, tag, c);
    return result ? result : PMPI_Comm_rank(c, &rank);
}

int MPI_Finalize(void) { return PMPI_Finalize() != MPI_SUCCESS; }
