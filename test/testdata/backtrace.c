/* Prints the frames that backtrace() sees from inside nested targets. */
#include "sample.h"
#include <dlfcn.h>
#include <execinfo.h>

TARGET int innermost(void) {
    void *frames[64];
    int n = backtrace(frames, 64);
    for (int i = 0; i < n; i++) {
        Dl_info info;
        if (dladdr(frames[i], &info))
            SAY("%s+%#tx\n", basename(info.dli_fname), (char *)frames[i] - (char *)info.dli_fbase);
        else
            SAY("%p\n", frames[i]);
    }
    return n;
}

TARGET int middle(void) { return innermost() + 1; }
TARGET int outermost(void) { return middle() + 1; }

int main(void) {
    CHECK(outermost() >= 4 + 2);
    calls("innermost", 1);
    calls("middle", 1);
    calls("outermost", 1);
}
