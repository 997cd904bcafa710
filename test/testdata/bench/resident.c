/* Runs a command, and prints the most KiB that its own process had resident. What wait
   reports would be that of its children, if they had more. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_high_water(pid_t pid) {
    char line[256];
    long kib;
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "r");
    while (status && fgets(line, sizeof line, status))
        if (sscanf(line, "VmHWM: %ld", &kib) == 1) printf("\n~resident %s %ld\n", getenv("OMPI_COMM_WORLD_RANK"), kib);
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    pid_t pid = fork();
    if (pid == 0) _exit(execv(argv[1], argv + 1));
    /* Only as it exits is the figure both final and still there. */
    if (ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXIT) != 0) return 2;
    int status = 0;
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
        int event = status >> 16;
        if (event == PTRACE_EVENT_EXIT) print_high_water(pid);
        ptrace(PTRACE_CONT, pid, 0, event ? 0L : (long)WSTOPSIG(status));
    }
    return status != 0;
}
