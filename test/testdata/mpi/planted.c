/* Rank 2 is late, in the way that argv[1] names. Each rank prints when it
   entered and left the call of each step, by its own clock. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { STEPS = 3, LATE = 2 };

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

/* It sleeps, so that ranks may outnumber cores. */
__attribute__((noinline)) void compute(long milliseconds) {
  struct timespec t = {0, milliseconds * 1000000};
  while (nanosleep(&t, &t)) {}
}

static void meet(const char *how, int rank) {
  int value = rank, sum;
  if (!strcmp(how, "late_sender")) {
    if (rank == LATE) MPI_Send(&value, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
    if (rank == 0) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (!strcmp(how, "late_receiver")) {
    if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, LATE, 7, MPI_COMM_WORLD);
    if (rank == LATE) MPI_Recv(&value, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (!strcmp(how, "late_broadcast")) {
    MPI_Bcast(&value, 1, MPI_INT, LATE, MPI_COMM_WORLD);
  } else {
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
}

int main(int argc, char **argv) {
  int rank;
  double times[STEPS][2];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int paired = !strcmp(argv[1], "late_sender") || !strcmp(argv[1], "late_receiver");
  int slow = rank == LATE || !strcmp(argv[1], "balanced") || (paired && rank != 0);
  for (int step = 0; step < STEPS; step++) {
    compute(slow ? 300 : 100);
    times[step][0] = now();
    meet(argv[1], rank);
    times[step][1] = now();
  }
  MPI_Finalize();
  for (int step = 0; step < STEPS; step++) printf("%d %d %.6f %.6f\n", rank, step, times[step][0], times[step][1]);
  return 0;
}
