/* Loads libplugin.so in the way that the first argument names, and calls it. */
#include "sample.h"
#include <dlfcn.h>
#include <sys/mman.h>

enum { CALLS = 100 };
static const char *path;

static void *use(void *library) {
    CHECK(library != NULL);
    long (*function)(long) = (long (*)(long))dlsym(library, "plugin_work");
    for (long i = 0; i < CALLS; i++) CHECK(function(i) == i * i + 11);
    calls("plugin_work", 1 + CALLS);
    return (void *)function;
}

static void *load_locally(void *unused) {
    (void)unused;
    return use(dlopen(path, RTLD_LAZY | RTLD_LOCAL));
}

static void reload(void) {
    for (int i = 0; i < 10; i++) {
        void *library = dlopen(path, RTLD_NOW);
        uintptr_t page = (uintptr_t)use(library) & -getpagesize();
        CHECK(dlclose(library) == 0 && dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL);
        /* Every other time, take its place, so that it comes back elsewhere. */
        if (i % 2) mmap((void *)page, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
}

#ifdef __GLIBC__ /* which passes the program's arguments to constructors */
static __attribute__((constructor)) void early(int argc, char **argv) {
    CHECK(argc == 3);
    path = argv[2];
    if (is(argv[1], "constructor")) load_locally(NULL);
}
#endif

int main(int argc, char **argv) {
    CHECK(argc == 3);
    const char *how = argv[1];
    path = argv[2];
    if (is(how, "global")) use(dlopen(path, RTLD_NOW | RTLD_GLOBAL));
    if (is(how, "local")) load_locally(NULL);
    if (is(how, "thread")) join(spawn(load_locally, 0));
    if (is(how, "reload")) reload();
#ifdef __GLIBC__
    if (is(how, "dlmopen")) {
        use(dlopen(path, RTLD_NOW));
        use(dlmopen(LM_ID_NEWLM, path, RTLD_NOW));
    }
#endif
    if (is(how, "child")) {
        pid_t child = fork();
        if (child == 0) load_locally(NULL);
        else reap(child);
    }
}
