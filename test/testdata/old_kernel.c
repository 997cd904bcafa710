/* A test double for Linux 4.18: runs a command with the system calls, ptrace
   requests, madvise advice and ioctls that came later refused, as that kernel would. */
#include "sample.h"
#include "seccomp.h"
#include <errno.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE_FROM(first, error) BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE_ARGUMENT(call, argument, first, error) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4), LOAD(args[argument]), REFUSE_FROM(first, error), ALLOW

enum { FIRST_NEWER_CALL = 424, FIRST_NEWER_REQUEST = 0x420e, FIRST_NEWER_ADVICE = 20 };
#define QUERY_OF_MAPS 0xc0686611

int main(int argc, char **argv) {
    struct sock_filter code[] = {
        LOAD(nr),
        REFUSE_FROM(FIRST_NEWER_CALL, ENOSYS),
        REFUSE_ARGUMENT(SYS_ptrace, 0, FIRST_NEWER_REQUEST, EIO),
        REFUSE_ARGUMENT(SYS_madvise, 2, FIRST_NEWER_ADVICE, EINVAL),
        REFUSE_ARGUMENT(SYS_ioctl, 1, QUERY_OF_MAPS, ENOTTY),
        ALLOW,
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    CHECK(argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    CHECK(syscall(SYS_pidfd_open, getpid(), 0) == -1 && errno == ENOSYS);
    execv(argv[1], argv + 1);
    return 127;
}
