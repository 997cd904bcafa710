/* Coroutines are suspended inside targets, and finished in another order.
   With the argument "thread", another thread finishes them. */
#include "sample.h"
#include <ucontext.h>

enum { COROUTINES = 16, ROUNDS = 50, STACK = 64 << 10 };
static ucontext_t scheduler, contexts[COROUTINES];
static char stacks[COROUTINES][STACK];
static long results[COROUTINES];

TARGET long suspend(int id) {
    CHECK(swapcontext(&contexts[id], &scheduler) == 0);
    return id * 3;
}

/* Two callers, so that a mixed-up return address changes a result. */
TARGET long even_task(int id) { return suspend(id) + 1000; }
TARGET long odd_task(int id) { return suspend(id) + 2000; }

static void body(int id) { results[id] = id % 2 ? odd_task(id) : even_task(id); }

static __attribute__((noinline)) void begin(int id) {
    CHECK(getcontext(&contexts[id]) == 0);
    contexts[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = STACK};
    contexts[id].uc_link = &scheduler;
    makecontext(&contexts[id], (void (*)(void))body, 1, id);
    CHECK(swapcontext(&scheduler, &contexts[id]) == 0);
}

static __attribute__((noinline)) void finish(int id) {
    results[id] = 0;
    CHECK(swapcontext(&scheduler, &contexts[id]) == 0);
    CHECK(results[id] == id * 3 + (id % 2 ? 2000 : 1000));
}

static void *finish_all(void *round) {
    for (int i = 0; i < COROUTINES; i++) finish((i * 5 + (long)round) % COROUTINES);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    for (long round = 0; round < ROUNDS; round++) {
        for (int id = 0; id < COROUTINES; id++) begin(id);
        if (is(argv[1], "thread")) join(spawn(finish_all, round));
        else finish_all((void *)round);
    }
    calls("suspend", ROUNDS * COROUTINES);
    calls("even_task", ROUNDS * COROUTINES / 2);
    calls("odd_task", ROUNDS * COROUTINES / 2);
}
