/* blocking CALL MILLISECONDS [signals]: makes a call that the kernel does not
   restart by itself, once for each line of stdin. It must run its full course.
   With "signals", signals that the process ignores rain on it meanwhile. */
#include "sample.h"
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>

DEFINE_WORK

static long ms;
static struct timespec timeout;
static char data[1 << 20];

/* A thread that could take the process's signals might take one that has woken
   another, and then no tracer gets to hear of that one's interruption. */
static pthread_t spawn_deaf(void *(*body)(void *), long argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread = spawn(body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

static void in_epoll_wait(void) {
    struct epoll_event event;
    CHECK(epoll_wait(epoll_create1(0), &event, 1, ms) == 0);
}

static void in_sigtimedwait(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    CHECK(sigtimedwait(&set, NULL, &timeout) == -1 && errno == EAGAIN);
}

static void in_semtimedop(void) {
    int id = semget(IPC_PRIVATE, 1, 0600);
    CHECK(id >= 0);
    int result = semtimedop(id, &(struct sembuf){0, -1, 0}, 1, &timeout), error = errno;
    semctl(id, 0, IPC_RMID);
    CHECK(result == -1 && error == EAGAIN);
}

static void in_recv(void) {
    int ends[2];
    struct timeval limit = {timeout.tv_sec, timeout.tv_nsec / 1000};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    CHECK(recv(ends[0], data, 1, 0) == -1 && errno == EAGAIN);
}

static void *slow_reader(void *fd) {
    nap_us(ms * 1000);
    char part[4096];
    size_t total = 0;
    for (ssize_t n; (n = read((long)fd, part, sizeof part)) != 0; total += n)
        CHECK(n > 0 && total + n <= sizeof data && memcmp(part, data + total, n) == 0);
    CHECK(total == sizeof data);
    return NULL;
}

static void in_write(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (size_t i = 0; i < sizeof data; i++) data[i] = i % 251;
    pthread_t reader = spawn_deaf(slow_reader, ends[0]);
    CHECK(write(ends[1], data, sizeof data) == sizeof data);
    close(ends[1]);
    join(reader);
}

static int main_thread_sleeps(void) {
    char state = 0;
    FILE *file = fopen("/proc/self/stat", "r");
    CHECK(file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
    fclose(file);
    return state == 'S';
}

/* Each signal waits its turn, or a slow machine would never get back into the call. */
static void *rain(void *thread) {
    int ignored[] = {SIGCHLD, SIGWINCH, SIGURG, SIGUSR1};
    for (unsigned i = 0;; i++) {
        if (i % 3) pthread_kill((pthread_t)thread, ignored[i % 4]);
        else kill(getpid(), ignored[i % 4]);
        do nap_us(2000);
        while (!main_thread_sleeps());
    }
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc >= 3);
    const char *call = argv[1];
    ms = atol(argv[2]);
    timeout = (struct timespec){ms / 1000, ms % 1000 * 1000000};
    signal(SIGUSR1, SIG_IGN);
    if (argc > 3) spawn_deaf(rain, (long)pthread_self());
    ready();
    long rounds = 0;
    for (; await_line(); rounds++) {
        do_work(1);
        SAY("blocking\n");
        double start = now();
        if (is(call, "epoll_wait")) in_epoll_wait();
        if (is(call, "sigtimedwait")) in_sigtimedwait();
        if (is(call, "semtimedop")) in_semtimedop();
        if (is(call, "recv")) in_recv();
        if (is(call, "write")) in_write();
        CHECK(now() - start > 0.8 * ms / 1000); /* socket timeouts count in ticks */
        SAY("expired\n");
    }
    calls("work", rounds);
}
