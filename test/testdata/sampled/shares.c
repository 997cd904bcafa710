/* Known shares of time, in two threads and a child. It is also valid C++. */
#include "burn.h"

static double scale = 1;

TARGET void large(void) { BURN(0.4 * scale); }
TARGET void medium(void) { BURN(0.2 * scale); }
TARGET void in_thread(void) { BURN(0.25 * scale); }
TARGET void in_child(void) { BURN(0.15 * scale); }

TARGET void descend(int depth) {
    if (depth) descend(depth - 1);
    else medium();
    NO_TAIL_CALL();
}

TARGET void *thread_root(void *unused) {
    in_thread();
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 1 && is(argv[1], "wait")) {
        ready();
        await_line();
    } else if (argc > 1) {
        scale = atof(argv[1]);
    }
    pid_t child = fork();
    if (child == 0) {
        in_child();
        _exit(0);
    }
    pthread_t thread = spawn(thread_root, 0);
    large();
    descend(2);
    join(thread);
    reap(child);
    return 0;
}
