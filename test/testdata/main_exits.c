/* The main thread exits first. Another goes on, and loads a library. With a
   second argument, it waits for a line before it does. */
#include "sample.h"
#include <dlfcn.h>

DEFINE_WORK

static pthread_t main_thread;
static const char *library;

static void *survivor(void *wait) {
    join(main_thread);
    ready();
    if (wait) await_line();
    do_work(500);
    CHECK(dlopen(library, RTLD_NOW) != NULL);
    calls("work", 500);
    calls("plugin_work", 1);
    exit(3);
}

int main(int argc, char **argv) {
    library = argv[1];
    main_thread = pthread_self();
    spawn(survivor, argc > 2);
    pthread_exit(NULL);
}
