/* A program with its own use for SIGTRAP. The kernel resets the handler if a
   trap comes while the signal is blocked or ignored, so it checks for that. */
#include "sample.h"

DEFINE_WORK

enum { ROUNDS = 20 };
static volatile int handled;

static void on_trap(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
#ifdef __aarch64__ /* where a breakpoint leaves the program counter on itself */
    if (info->si_code == TRAP_BRKPT) ((ucontext_t *)context)->uc_mcontext.pc += 4;
#endif
    do_work(1);
    handled++;
}

static void expect(void *handler, int blocked) {
    struct sigaction action;
    sigset_t mask;
    CHECK(sigaction(SIGTRAP, NULL, &action) == 0 && (void *)action.sa_handler == handler);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGTRAP) == blocked);
}

static void *with_all_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    do_work(ROUNDS);
    expect(on_trap, 1);
    return unused;
}

int main(void) {
    handle(SIGTRAP, (void *)on_trap, SA_SIGINFO);
    for (int i = 0; i < ROUNDS; i++) {
        do_work(1);
        raise(SIGTRAP);
        BREAKPOINT();
        expect(on_trap, 0);
    }
    join(spawn(with_all_blocked, 0));
    raise(SIGTRAP);
    CHECK(handled == 2 * ROUNDS + 1);

    handle(SIGTRAP, SIG_IGN, 0);
    do_work(1);
    expect(SIG_IGN, 0);
    calls("work", handled + 2 * ROUNDS + 1);
}
