/* Threads that call one function at once, each a different number of times. */
#include "sample.h"
#include <sys/syscall.h>

DEFINE_WORK

static pthread_barrier_t start;

static void *worker(void *count) {
    pthread_barrier_wait(&start);
    do_work((long)count);
    SAY("~thread-%ld %ld\n", syscall(SYS_gettid), (long)count);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    long n = atol(argv[1]), step = atol(argv[2]);
    pthread_t threads[n];
    pthread_barrier_init(&start, NULL, n);
    for (long i = 0; i < n; i++) threads[i] = spawn(worker, (i + 1) * step);
    for (long i = 0; i < n; i++) join(threads[i]);
    calls("work", step * n * (n + 1) / 2);
}
