/* Parallel regions of known shapes, as C or C++. A line "region F N" says how often F's has run. */
#include "sample.h"
#include <execinfo.h>
#include <omp.h>

static void region(const char *function, long count) { SAY("region %s %ld\n", function, count); }

/* Each thread times its own work, for the imbalance that peak should find. */
static double work[2], busiest, average;
static void nap_as_work(long us) {
    double start = now();
    nap_us(us);
    work[omp_get_thread_num()] = now() - start;
}
static void add_work(void) { busiest += work[0] > work[1] ? work[0] : work[1], average += (work[0] + work[1]) / 2; }
static void state_imbalance(const char *name) { fact(name, 1 - average / busiest), busiest = average = 0; }

/* The threads take turns at being slow, so their sums are even. */
TARGET void skewed(int slow) {
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++) nap_as_work(i == slow ? 60000 : 6000);
}

/* The quick thread waits inside the region. */
TARGET void fenced(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp for
        for (int i = 0; i < 2; i++) nap_as_work(i ? 100000 : 10000);
#pragma omp single
        add_work();
    }
}

TARGET void level(void) {
#pragma omp parallel num_threads(2)
    nap_as_work(100000);
}

#define PRAGMA(text) _Pragma(#text)
#define LOOP(name, kind)                                                     \
    TARGET void name(void) {                                                 \
        static int seen[100];                                                \
        memset(seen, 0, sizeof seen);                                        \
        PRAGMA(omp parallel for schedule kind num_threads(3))                \
        for (int i = 3; i < 100; i += 2) seen[i]++;                          \
        for (int i = 0; i < 100; i++) CHECK(seen[i] == (i >= 3 && i % 2)); \
    }
LOOP(dynamic, (dynamic, 3)) LOOP(guided, (guided, 2)) LOOP(chosen, (runtime)) LOOP(monotone, (monotonic : dynamic))

TARGET void sections(void) {
    int a = 0, b = 0;
#pragma omp parallel sections num_threads(2)
    {
        a = 1;
#pragma omp section
        b = 2;
    }
    CHECK(a == 1 && b == 2);
}

/* libomp reduces in a tree from five threads on. */
TARGET void reduced(void) {
    long sum = 0, copies = 0;
#pragma omp parallel num_threads(6) reduction(+ : copies)
    {
        int chosen = 0;
#pragma omp single copyprivate(chosen)
        chosen = 7;
#pragma omp for reduction(+ : sum)
        for (int i = 0; i < 100; i++) sum += i;
        copies += chosen;
    }
    CHECK(sum == 4950 && copies == 42);
}

TARGET void tasks(void) {
    long sum = 0;
#pragma omp parallel num_threads(2) reduction(task, + : sum)
#pragma omp single
    for (int i = 0; i < 10; i++) {
#pragma omp task in_reduction(+ : sum)
        sum += i;
    }
    CHECK(sum == 45);
}

TARGET void league(void) {
    long sum = 0;
#pragma omp teams num_teams(1)
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int i = 0; i < 100; i++) sum += i;
    CHECK(sum == 4950);
}

/* The unwinder gets from a region's body to the function that started it. */
TARGET void unwound(void) {
    void *caller = __builtin_return_address(0);
#pragma omp parallel num_threads(2)
    {
        void *frames[32];
        int found = omp_get_thread_num();
        for (int i = backtrace(frames, 32); i--;) found |= frames[i] == caller;
        CHECK(found);
#ifdef __cplusplus
        try {
            throw 1;
        } catch (int) {
        }
#endif
    }
}

static int members;
TARGET void inner(void) {
#pragma omp parallel num_threads(2)
    __atomic_fetch_add(&members, 1, __ATOMIC_RELAXED);
}
TARGET void outer(void) {
#pragma omp parallel num_threads(2)
    inner();
}

/* Under libomp each shared variable is an argument. */
#define X4(f, p) f(p##0) f(p##1) f(p##2) f(p##3)
#define X16(f, p) X4(f, p##0) X4(f, p##1) X4(f, p##2) X4(f, p##3)
#define X64(f, p) X16(f, p##0) X16(f, p##1) X16(f, p##2) X16(f, p##3)
#define X128(f, p) X64(f, p##0) X64(f, p##1)
#define DECLARE(n) long v##n = 0;
#define SET(n) v##n = n;
#define VERIFY(n) CHECK(v##n == n);
#define SHARING(name, each)                                       \
    TARGET void name(void) {                                      \
        each(DECLARE, 1) PRAGMA(omp parallel num_threads(2))      \
        if (omp_get_thread_num() == 1) { each(SET, 1) }           \
        each(VERIFY, 1)                                           \
    }
SHARING(share4, X4) SHARING(share16, X16) SHARING(share64, X64) SHARING(share128, X128)

TARGET void dying(void) {
#pragma omp parallel num_threads(2)
    nap_us(50000), raise(SIGKILL);
}

static void *await_end(void *nothing) {
    while (await_line()) {}
    return nothing;
}

#define RUN(function, times)                            \
    for (int i = 0; i < times; i++) function();         \
    region(#function, times)

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (is(argv[1], "balance")) {
        double start = now();
        for (int i = 0; i < 4; i++) skewed(i % 2), add_work();
        fact("skewed-floor", 0.24), fact("skewed-ceiling", now() - start);
        state_imbalance("skewed"), region("skewed", 4);
        RUN(fenced, 2), state_imbalance("fenced");
        RUN(level, 1), add_work(), state_imbalance("level");
    } else if (is(argv[1], "constructs")) {
        omp_set_max_active_levels(2);
        RUN(dynamic, 300); RUN(guided, 3); RUN(chosen, 4); RUN(monotone, 5); RUN(sections, 6); RUN(reduced, 7); RUN(tasks, 8);
        RUN(share4, 400); RUN(share16, 400); RUN(share64, 400); RUN(share128, 2);
        RUN(league, 2); RUN(unwound, 2); RUN(outer, 3), region("inner", 6);
        CHECK(members == 12);
    } else if (is(argv[1], "short")) {
        for (int i = 0; i < 100000; i++) {
#pragma omp parallel num_threads(1)
            members++;
        }
        region("main", members);
    } else if (is(argv[1], "endless")) {
        pthread_t reader = spawn(await_end, 0);
        for (ready(); pthread_tryjoin_np(reader, NULL);) share16(), reduced(), dynamic();
        SAY("finished\n");
    } else {
        region("dying", 1), dying();
    }
    return 0;
}
