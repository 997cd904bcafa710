/* Heat along a ring of ranks, the last of which has three times the cells. It has something for each view of the HTML report. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 20, CELLS = 100000, HALO = 128, SWEEPS = 20 };

__attribute__((noipa)) static void sweep(double *u, int cells) {
    for (int i = 1; i < cells - 1; i++) u[i] = (u[i - 1] + u[i] + u[i + 1]) / 3;
}

__attribute__((noipa)) static void relax(double *u, int cells) {
    for (int i = 0; i < SWEEPS; i++) sweep(u, cells);
}

__attribute__((noipa)) static void exchange(double *u, int cells, int rank, int ranks) {
    MPI_Request sent;
    MPI_Isend(u + cells - HALO * ranks, HALO * (rank + 1), MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &sent);
    MPI_Recv(u, HALO * ranks, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
}

__attribute__((noipa)) static double heat(const double *u, int cells) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
    for (int i = 0; i < cells; i++) sum += u[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv) {
    int rank, ranks, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int cells = rank == ranks - 1 ? 3 * CELLS : CELLS;
    double *u = malloc(cells * sizeof *u), sum = 0;
    for (int i = 0; i < cells; i++) u[i] = 1 + i % 7;
    for (int step = 0; step < STEPS; step++) {
        relax(u, cells);
        exchange(u, cells, rank, ranks);
        sum = heat(u, cells);
    }
    if (rank == 0) printf("~heat %g\n", sum);
    free(u);
    return MPI_Finalize();
}
