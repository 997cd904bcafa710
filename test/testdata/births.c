/* Starts threads and processes while others end, in the way that the first
   argument names, as often as the second says. */
#include "sample.h"

DEFINE_WORK

enum { CALLS = 100 };
static pthread_t main_thread;
static int done;

static void *worker(void *unused) {
    do_work(CALLS);
    return unused;
}

static void *forker(void *unused) {
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {
        pid_t child = fork();
        if (child == 0) _exit(0);
        reap(child);
    }
    return unused;
}

static void threads_beside_children(long rounds) {
    pthread_t thread = spawn(forker, 0);
    for (long i = 0; i < rounds; i++) join(spawn(worker, 0));
    __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
    join(thread);
}

static void *system_after_main(void *rounds) {
    join(main_thread);
    for (long i = 0; i < (long)rounds; i++) {
        do_work(CALLS);
        CHECK(system("exit 0") == 0);
    }
    exit(0);
}

/* Each image forks, and is replaced at once. The last reaps all the children. */
static void fork_then_exec(char *self, long rounds) {
    if (rounds == 0) {
        for (int status; wait(&status) > 0;) CHECK(status == 0);
        return;
    }
    char left[32];
    snprintf(left, sizeof left, "%ld", rounds - 1);
    if (fork() == 0) _exit(worker(NULL) != NULL);
    execl(self, self, "fork-then-exec", left, "again", NULL);
    CHECK(!"exec");
}

int main(int argc, char **argv) {
    long rounds = atol(argv[2]);
    if (argc == 3) calls("work", rounds * CALLS);
    if (is(argv[1], "threads-beside-children")) threads_beside_children(rounds);
    if (is(argv[1], "fork-then-exec")) fork_then_exec(argv[0], rounds);
    if (is(argv[1], "system-after-main")) {
        main_thread = pthread_self();
        spawn(system_after_main, rounds);
        pthread_exit(NULL);
    }
}
