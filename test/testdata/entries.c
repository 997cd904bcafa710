/* Calls the functions of entries.S and checks their results. */
#include "sample.h"

enum { ROUNDS = 50 };

#define EXPECT(name, result)                                         \
    do {                                                             \
        extern int name(int);                                        \
        for (int x = 0; x < ROUNDS; x++) CHECK(name(x) == (result)); \
        calls(#name, ROUNDS);                                        \
    } while (0)

void one_byte(void);

int main(void) {
    one_byte();
    calls("one_byte", 1);
    EXPECT(four_bytes, x + 1);
    EXPECT(three_bytes, x);
    EXPECT(rip_load, x + 40);
    EXPECT(rip_immediate, x);
    if (__builtin_cpu_supports("avx")) {
        EXPECT(rip_vex, x + 40);
        EXPECT(rip_vex_immediate, x + 41);
    }
    if (__builtin_cpu_supports("avx512f")) EXPECT(rip_evex, x + 40);
    EXPECT(short_branch, x ? x + 5 : -1);
    EXPECT(short_jump, x + 6);
    EXPECT(with_jrcxz, x ? x + 7 : -1);
    EXPECT(call_first, 2 * x + 1);
    EXPECT(with_endbr, x + 8);
    EXPECT(branch_into_patch, 3 * (x + 1));
    EXPECT(entered_sideways, x + 9);
    EXPECT(enters_sideways, x + 109);
    EXPECT(loop_to_start, x % 3 - 3);
}
