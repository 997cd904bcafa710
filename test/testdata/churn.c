/* churn KIND AMOUNT [ARGUMENT]: does one thing over and over, and says how long each took.
   AMOUNT is a number of rounds, or of seconds if it ends in s. */
#include "sample.h"
#include <dlfcn.h>
#include <spawn.h>

DEFINE_WORK

TARGET long lasting(long x) { return x * x * 3 - x; }

static char **arguments;

static void *brief(void *unused) {
    do_work(1);
    return unused;
}

static void on_signal(int number) { (void)number, do_work(1); }

static void start(char *program, char *argument) {
    pid_t child;
    CHECK(posix_spawnp(&child, program, NULL, NULL, (char *[]){program, argument, NULL}, environ) == 0);
    reap(child);
}

static void once(const char *kind) {
    if (is(kind, "thread")) join(spawn(brief, 0));
    if (is(kind, "signal")) raise(SIGUSR1);
    if (is(kind, "exec")) start(arguments[0], "child");
    if (is(kind, "command")) start("true", NULL), do_work(1);
    if (is(kind, "dlopen")) {
        CHECK(dlclose(dlopen(arguments[3], RTLD_NOW)) == 0);
        do_work(1);
    }
    if (is(kind, "fork")) {
        pid_t child = fork();
        if (child == 0) _exit(brief(NULL) != NULL);
        reap(child);
    }
}

/* Works until a line comes, as what outlasts a storm. */
static void live_on(void) {
    ready();
    for (pthread_t waiter = spawn((void *(*)(void *))(void (*)(void))await_line, 0); pthread_tryjoin_np(waiter, NULL) != 0; nap_us(1000))
        CHECK(lasting(1) == 2);
}

int main(int argc, char **argv) {
    if (argc == 2 && is(argv[1], "child")) return brief(NULL) != NULL;
    if (argc == 2 && is(argv[1], "lasting")) return live_on(), 0;
    CHECK(argc >= 3);
    arguments = argv;
    handle(SIGUSR1, on_signal, 0);
    do_work(1);
    char *unit;
    double amount = strtod(argv[2], &unit), began = now();
    long rounds = 0;
    for (; *unit ? now() - began < amount : rounds < amount; rounds++) once(argv[1]);
    fact("each", (now() - began) / rounds);
    calls_this_time("work", 1 + rounds);
    if (argc == 4 && is(argv[3], "then-exec")) start(argv[0], "lasting");
    if (argc == 4 && is(argv[3], "then-fork")) {
        pid_t child = fork();
        if (child == 0) live_on(), _exit(0);
        reap(child);
    }
}
