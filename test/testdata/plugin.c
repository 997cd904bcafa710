/* A library to load late. Its constructor makes one call. */
#include "sample.h"

TARGET long plugin_work(long x) { return x * x + 11; }

static __attribute__((constructor)) void on_load(void) { CHECK(plugin_work(2) == 15); }
