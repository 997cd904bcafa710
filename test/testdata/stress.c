/* Threads call small functions in hot and idle phases, and check every result,
   until stdin ends. Signal handlers call them too, and linger, so that their
   frames point into code while it is patched. Given a library, further threads
   churn the heap, the loader, and threads. */
#include "sample.h"
#include <dlfcn.h>
#include <stdatomic.h>

enum { WORKERS = 3, HOT_MS = 10, IDLE_MS = 30 };
static atomic_int stopping;
static atomic_long rounds, handled;
static const char *library;

/* Short instructions, so that a thread can stand in the middle of a patch. */
#define STEPS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#ifdef __aarch64__
#define TRIPLE_AND_ADD "add w1, w0, w0\n add w0, w1, w0\n add w0, w0, "
#define END_OF_ADD ""
#else
#define TRIPLE_AND_ADD "mov %edi, %eax\n add %eax, %eax\n add %edi, %eax\n add $"
#define END_OF_ADD ", %eax"
#endif
#define DEFINE_STEP(n)                                                                   \
    unsigned step_##n(unsigned);                                                         \
    __asm__(".text\n .p2align 4\n .type step_" #n ", @function\n step_" #n ":\n"         \
            ".cfi_startproc\n" TRIPLE_AND_ADD #n END_OF_ADD                              \
            "\n ret\n .cfi_endproc\n .size step_" #n ", . - step_" #n "\n");
STEPS(DEFINE_STEP)

static void check_steps(unsigned x) {
#define CHECK_STEP(n) CHECK(step_##n(x) == 3 * x + n);
    STEPS(CHECK_STEP)
}

static void linger(int number) {
    int saved = errno;
    check_steps(number);
    if (handled++ % 4 == 0) nap_us(3000);
    errno = saved;
}

static void *worker(void *unused) {
    while (!stopping) {
        /* By the clock, so that all threads share their phases. */
        if ((long)(now() * 1000) % (HOT_MS + IDLE_MS) >= HOT_MS) nap_us(1000);
        else
            for (unsigned x = 0; x < 2000; x++) check_steps(x);
        rounds++;
    }
    return unused;
}

static void *brief(void *unused) {
    check_steps(1);
    return unused;
}

static void churn_heap(void) {
    for (int size = 1; size < 200000; size += size / 8 + 1) {
        char *block = malloc(size);
        CHECK(block != NULL);
        OPAQUE(block);
        free(block);
    }
}

static void *churn(void *kind) {
    for (long i = 0; !stopping; i++) {
        if ((long)kind == 0) churn_heap();
        if ((long)kind == 1) join(spawn(brief, 0));
        if ((long)kind == 2) {
            void *handle = dlopen(library, RTLD_NOW);
            CHECK(handle != NULL && dlclose(handle) == 0);
        }
        if (i % 16 == 0) nap_us(500);
    }
    return NULL;
}

static void *signaller(void *workers) {
    for (int i = 0; !stopping; i++) {
        pthread_kill(((pthread_t *)workers)[i % WORKERS], SIGUSR1);
        nap_us(1000);
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[WORKERS + 3];
    int n = 0;
    library = argv[1];
    handle(SIGUSR1, linger, SA_RESTART);
    while (n < WORKERS) threads[n++] = spawn(worker, 0);
    for (long kind = 0; argc > 1 && kind < 3; kind++) threads[n++] = spawn(churn, kind);
    pthread_t sender = spawn(signaller, (long)threads);
    while (!rounds || !handled) nap_us(1000);
    ready();
    while (await_line()) {}
    stopping = 1;
    join(sender);
    while (n > 0) join(threads[--n]);
    SAY("finished\n");
}
