/* Does what each argument says, "COMMAND" or "COMMAND=N". Its address space is that of a small program. */
#include "sample.h"
#include <dlfcn.h>
#include <sys/mman.h>

DEFINE_WORK

TARGET long descend(long depth) {
    long below = depth > 1 ? descend(depth - 1) : work(0) - 7;
    OPAQUE(below);
    return below + 1;
}

static pthread_barrier_t barrier;
static pthread_t crew[100];
static long crew_size;
static void (*errand)(void);

static void *crew_member(void *unused) {
    do_work(1);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    if (errand) errand();
    return unused;
}

/* Each has called a target, and waits to be dismissed. */
static void start_crew(long n) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    CHECK(pthread_attr_setstacksize(&small, 1 << 17) == 0);
    pthread_barrier_init(&barrier, NULL, n + 1);
    for (crew_size = 0; crew_size < n; crew_size++) CHECK(pthread_create(&crew[crew_size], &small, crew_member, NULL) == 0);
    pthread_barrier_wait(&barrier);
}

static void dismiss_crew(void) {
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < crew_size; i++) join(crew[i]);
}

static void tell_size(void) {
    FILE *status = fopen("/proc/self/status", "r");
    long size;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (sscanf(line, "VmSize: %ld", &size) == 1) fact("KiB", size);
    fclose(status);
}

static void load(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library && (errand = (void (*)(void))dlsym(library, "errand")));
}

static void in_child(void) {
    pid_t child = fork();
    if (child == 0) errand(), _exit(0);
    reap(child);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char *value = argv[i], *command = strsep(&value, "=");
        if (is(command, "wait")) ready(), await_line();
        else if (is(command, "lock")) CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
        else if (is(command, "work")) do_work(atol(value));
        else if (is(command, "descend")) CHECK(descend(atol(value)) == atol(value));
        else if (is(command, "crew")) start_crew(atol(value));
        else if (is(command, "dismiss")) dismiss_crew();
        else if (is(command, "size")) tell_size();
        else if (is(command, "load")) load(value);
        else if (is(command, "errand")) errand();
        else if (is(command, "fork")) in_child();
        else CHECK(!"a known command");
    }
    SAY("finished\n");
}
