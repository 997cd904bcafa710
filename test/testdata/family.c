/* Starts another process or image in the way that its argument names. Each
   states its own calls. */
#include "sample.h"
#include <spawn.h>

DEFINE_WORK

static char *child_argv[] = {NULL, "child", NULL};
static char *no_environment[] = {NULL};

static void state_work(long n) {
    do_work(n);
    calls("work", n);
}

static void *exec_child(void *unused) {
    (void)unused;
    execve(child_argv[0], child_argv, no_environment);
    _exit(98);
}

/* Both processes return from this call, which was made once. */
TARGET pid_t forker(void) {
    pid_t child = fork();
    OPAQUE(child);
    return child;
}

static void with_fork(int generations) {
    pid_t child = forker();
    if (child == 0) {
        if (generations > 1) with_fork(generations - 1);
        state_work(300);
        exit(0);
    }
    do_work(20000); /* while the child counts too */
    reap(child);
    calls("work", 20000);
    calls("forker", 1);
}

static void with_vfork(void) {
    pid_t child = vfork();
    if (child == 0) {
        work(1);
        exec_child(NULL);
    }
    reap(child);
    calls("work", 1);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const char *how = argv[1];
    child_argv[0] = argv[0];
    state_work(1000);
    if (is(how, "fork")) with_fork(2);
    if (is(how, "vfork")) with_vfork();
    if (is(how, "exec")) exec_child(NULL);
    if (is(how, "exec-from-thread")) join(spawn(exec_child, 0));
    if (is(how, "failed-exec")) CHECK(execl("/", "/", (char *)NULL) == -1);
    if (is(how, "posix_spawn")) {
        pid_t child;
        CHECK(posix_spawn(&child, argv[0], NULL, NULL, child_argv, no_environment) == 0);
        reap(child);
    }
    if (is(how, "system")) {
        setenv("SELF", argv[0], 1);
        CHECK(system("\"$SELF\" child; \"$SELF\" child") == 0);
    }
    if (is(how, "outlive") && fork() == 0) {
        ready();
        await_line();
        do_work(1000);
        with_fork(1);
        SAY("outlived\n");
        exit(0);
    }
    state_work(7);
}
