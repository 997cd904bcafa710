/* Programs that ask much of a sampler. */
#include "burn.h"
#include <fcntl.h>
#include <sys/random.h>

TARGET void busy(void) { BURN(0.3); }

static void *idle(void *unused) {
    pause();
    return unused;
}

/* The kernel cuts these short at any stop. */
static void read_devices(void) {
    static char buffer[4 << 20];
    int zeros = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);
    long *last = (long *)(buffer + sizeof buffer) - 1;
    while (thread_time() < 0.3) {
        CHECK(getrandom(buffer, sizeof buffer, 0) == sizeof buffer && *last != 0);
        CHECK(read(zeros, buffer, sizeof buffer) == sizeof buffer && *last == 0);
        CHECK(read(noise, buffer, sizeof buffer) == sizeof buffer && *last != 0);
        CHECK(pread(zeros, buffer, sizeof buffer, 0) == sizeof buffer && *last == 0);
    }
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    if (is(argv[1], "devices")) {
        read_devices();
    } else if (is(argv[1], "crowd")) {
        for (int i = 0; i < 100; i++) spawn(idle, 0);
        pid_t child = fork();
        if (child == 0) execl(argv[2], argv[2], "0.2", (char *)0), _exit(127);
        reap(child);
    } else {
        for (ready(); await_line(); SAY("done busy\n")) busy();
        SAY("finished\n");
    }
    return 0;
}
