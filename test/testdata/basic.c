/* Calls from a constructor, main and a destructor. Exits with its argument. */
#include "sample.h"

DEFINE_WORK

TARGET __attribute__((constructor)) void set_up(void) { do_work(10); }
TARGET __attribute__((destructor)) void tear_down(void) { do_work(1); }
TARGET void never_called(void) { abort(); }

int main(int argc, char **argv) {
    do_work(1000);
    calls("set_up", 1);
    calls("main", 1);
    calls("work", 10 + 1000 + 1);
    calls("tear_down", 1);
    return argc > 1 ? atoi(argv[1]) : 0;
}
