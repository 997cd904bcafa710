/* Abandons two nested calls again and again, then makes calls that do return. */
#include "sample.h"
#include <setjmp.h>

DEFINE_WORK

enum { JUMPS = 300000 };
static jmp_buf landing;

TARGET int jumper(int really) {
    if (really) longjmp(landing, 1);
    return 0;
}

TARGET int passer(void) { return jumper(1) + 1; }

TARGET int lander(void) {
    static volatile int landed;
    if (setjmp(landing)) landed++;
    if (landed < JUMPS) passer();
    return landed;
}

int main(void) {
    CHECK(lander() == JUMPS);
    do_work(100);
    calls("lander", 1);
    calls("passer", JUMPS);
    calls("jumper", JUMPS);
    calls("work", 100);
}
