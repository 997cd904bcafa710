/* Calls the functions of entries.S and checks their results. */
#include "sample.h"

enum { ROUNDS = 50 };

#define EXPECT(name, result)                                         \
    do {                                                             \
        extern int name(int);                                        \
        for (int x = 0; x < ROUNDS; x++) CHECK(name(x) == (result)); \
        calls(#name, ROUNDS);                                        \
    } while (0)

#ifdef __aarch64__
#include <sys/auxv.h>

void one_instruction(void);

static void check_own_entries(void) {
    one_instruction();
    calls("one_instruction", 1);
    EXPECT(with_adr, x + 40);
    EXPECT(with_adrp, x + 40);
    EXPECT(literal_w, x + 40);
    EXPECT(literal_x, x + 41);
    EXPECT(literal_s, x + 40);
    EXPECT(literal_d, x + 41);
    EXPECT(literal_q, x + 43);
    EXPECT(literal_prefetch, x + 1);
    EXPECT(literal_signed, x + 15);
    EXPECT(with_cbz, x ? x + 5 : -1);
    EXPECT(with_cbnz, x ? -1 : 5);
    EXPECT(with_tbz, x & 2 ? x + 5 : -1);
    EXPECT(with_tbnz, x & 4 ? -1 : x + 5);
    EXPECT(with_b, -1);
    EXPECT(before_call, 2 * x + 1);
    calls("call_first", ROUNDS);
    EXPECT(with_bti, x + 8);
    if (getauxval(AT_HWCAP) & HWCAP_SVE) EXPECT(with_movprfx, x + 9);
    EXPECT(loop_after_signing, x % 3 - 3);
    EXPECT(constant_like_a_loop, 0x17fffffd);
}
#else
void one_byte(void);

static void check_own_entries(void) {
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
}
#endif

int main(void) {
    check_own_entries();
    EXPECT(entered_sideways, x + 9);
    EXPECT(enters_sideways, x + 109);
    EXPECT(loop_to_start, x % 3 - 3);
}
