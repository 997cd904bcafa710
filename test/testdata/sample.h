/* What the sample programs share. See test/harness for the lines they print. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
#define C_NAME extern "C"
#else
#define C_NAME
#endif

/* Every call in the source is a call in the binary. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, weak))
#else
#define DISTINCT __attribute__((noipa))
#endif
#define TARGET C_NAME DISTINCT

/* Hides a value from the optimiser. After a call, it also prevents a tail call. */
#define OPAQUE(x) __asm__ volatile("" : "+r"(x) : : "memory")

/* The program's own breakpoint. */
#ifdef __aarch64__
#define BREAKPOINT() __asm__ volatile("brk 1" ::: "memory")
#else
#define BREAKPOINT() __asm__ volatile("int3" ::: "memory")
#endif

/* Unbuffered, so that it is safe before a fork or a crash. */
#define SAY(...) dprintf(1, __VA_ARGS__)

#define CHECK(condition)                                                                      \
    do {                                                                                      \
        if (!(condition)) {                                                                   \
            SAY("CHECK FAILED at %s:%d, errno %d: %s\n", __FILE__, __LINE__, errno, #condition); \
            _exit(99);                                                                        \
        }                                                                                     \
    } while (0)

static inline void calls(const char *name, long count) { SAY("calls %s %ld\n", name, count); }

/* For a count that differs from run to run. */
static inline void calls_this_time(const char *name, long count) { SAY("~calls %s %ld\n", name, count); }

static inline void fact(const char *name, double value) { SAY("~%s %.9f\n", name, value); }

static inline int is(const char *a, const char *b) { return strcmp(a, b) == 0; }

static inline double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static inline void nap_us(long us) {
    struct timespec t = {us / 1000000, us % 1000000 * 1000};
    while (nanosleep(&t, &t) != 0) {}
}

static inline pthread_t spawn(void *(*body)(void *), long argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, (void *)argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void reap(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

static inline void handle(int number, void (*handler)(int), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

/* Returns 0 at the end of stdin. */
static inline int await_line(void) {
    for (char c = 0; c != '\n';) {
        ssize_t n = read(0, &c, 1);
        CHECK(n >= 0);
        if (n == 0) return 0;
    }
    return 1;
}

/* Tells a test that it may attach, which Yama would refuse to a sibling. */
static inline void ready(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    SAY("~ready %d\n", (int)getpid());
}

/* Defines work(), and do_work(n), which calls it n times and checks the results. */
#define DEFINE_WORK                                                    \
    TARGET long work(long x) { return x * x + 3 * x + 7; }             \
    static inline void do_work(long n) {                               \
        for (long i = 0; i < n; i++) CHECK(work(i) == i * i + 3 * i + 7); \
    }
