/* Thousands of threads, a few at a time. Each has a new stack, and so a thread
   pointer that was not seen before. */
#include "sample.h"
#include <sys/mman.h>

DEFINE_WORK

enum { BATCH = 4, STACK = 128 << 10, CALLS = 10 };

static void *worker(void *unused) {
    do_work(CALLS);
    return unused;
}

static long resident_kib(void) {
    long size, resident;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fscanf(statm, "%ld %ld", &size, &resident) == 2);
    fclose(statm);
    return resident * getpagesize() / 1024;
}

static void run_batch(char *stacks) {
    pthread_t threads[BATCH];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(mprotect(stacks, BATCH * STACK, PROT_READ | PROT_WRITE) == 0);
    for (int i = 0; i < BATCH; i++) {
        CHECK(pthread_attr_setstack(&attributes, stacks + i * STACK, STACK) == 0);
        CHECK(pthread_create(&threads[i], &attributes, worker, NULL) == 0);
    }
    for (int i = 0; i < BATCH; i++) join(threads[i]);
    CHECK(mmap(stacks, BATCH * STACK, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == stacks);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    long batches = atol(argv[1]) / BATCH, early = 0;
    char *stacks = mmap(NULL, batches * BATCH * STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stacks != MAP_FAILED);
    for (long i = 0; i < batches; i++) {
        if (i == batches / 10) early = resident_kib();
        run_batch(stacks + i * BATCH * STACK);
    }
    fact("growth-kib", resident_kib() - early);
    calls("work", batches * BATCH * CALLS);
}
