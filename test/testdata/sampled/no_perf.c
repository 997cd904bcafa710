/* Runs a command as a container would that forbids perf events. */
#include "../sample.h"
#include "../seccomp.h"

int main(int argc, char **argv) {
    CHECK(argc > 1);
    filter_calls((int[]){SYS_perf_event_open, -1}, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
    execvp(argv[1], argv + 1);
    return 127;
}
