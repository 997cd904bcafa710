// Rank R calls work 100*(R+1) times, and the odd ranks call odd once. An
// argument chooses how the job ends; rank 2 is the one that goes wrong.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile unsigned sink;

__attribute__((noipa)) void work(void) {
	for (int i = 0; i < 1000; i++)
		sink += i;
}

__attribute__((noipa)) void odd(void) { sink += 3; }

static void await_file(const char *path) {
	while (access(path, F_OK) != 0)
		usleep(10000);
}

int main(int argc, char **argv) {
	const char *plan = argc > 1 ? argv[1] : "";
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (strcmp(plan, "attach") == 0) {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		printf("~ready %d %d\n", rank, getpid());
		fflush(stdout);
		await_file("go");
	}
	for (int i = 0; i < 100 * (rank + 1); i++)
		work();
	if (rank % 2)
		odd();
	printf("calls work %d\ncalls odd %d\n", 100 * (rank + 1), rank % 2);
	fflush(stdout);
	MPI_Barrier(MPI_COMM_WORLD);

	if (strcmp(plan, "stop") == 0 && rank == 2)
		return 0;
	if (strcmp(plan, "stop") == 0)
		await_file("never");
	int aborts = strcmp(plan, "abort") == 0, crashes = strcmp(plan, "segfault") == 0;
	if (aborts || crashes || strcmp(plan, "hang") == 0) {
		fflush(stdout);
		if (write(1, "~waiting\n", 9) != 9) /* in one piece, which MPICH's unbuffered puts is not */
			return 1;
		await_file(rank == 2 ? "go" : "never");
		if (aborts)
			MPI_Abort(MPI_COMM_WORLD, 7);
		signal(SIGSEGV, SIG_DFL); // the library's handler would print a backtrace
		*(volatile int *)(long)(sink & 0) = 1;
	}
	MPI_Finalize();
	return strcmp(plan, "fail") == 0 && rank == 2 ? 3 : 0;
}
