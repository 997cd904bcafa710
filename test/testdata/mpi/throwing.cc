// An error handler throws out of an MPI call. Later calls come from deeper in the stack than that did.
#define OMPI_SKIP_MPICXX
#include "../sample.h"
#include <mpi.h>

static void on_error(MPI_Comm *, int *code, ...) { throw *code; }

DISTINCT static void deeper() {
    volatile char room[4096] = {0};
    for (int i = room[0]; i < 3; i++) MPI_Barrier(MPI_COMM_WORLD);
}

int main() {
    MPI_Errhandler handler;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
        return 1;
    } catch (int) {
    }
    deeper();
    MPI_Finalize();
}
