/* Fills every register, calls a function that touches none, and compares. */
#include "sample.h"

struct registers { uint64_t general[15], vector[16][2]; };
struct registers before, after;
void fill_call_and_dump(void);

#define GENERAL "rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15"
#define VECTOR "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
__asm__(".text\n"
        ".type untouched, @function\n"
        "untouched: .cfi_startproc\n .fill 8, 1, 0x90\n ret\n .cfi_endproc\n"
        ".size untouched, . - untouched\n"
        ".type fill_call_and_dump, @function\n"
        "fill_call_and_dump:\n"
        ".irp r, rbx,rbp,r12,r13,r14,r15,rax\n push %\\r\n .endr\n"
        ".set at, 0\n"
        ".irp r, " GENERAL "\n mov before+at(%rip), %\\r\n .set at, at+8\n .endr\n"
        ".irp n, " VECTOR "\n movups before+at(%rip), %xmm\\n\n .set at, at+16\n .endr\n"
        "call untouched\n"
        ".set at, 0\n"
        ".irp r, " GENERAL "\n mov %\\r, after+at(%rip)\n .set at, at+8\n .endr\n"
        ".irp n, " VECTOR "\n movups %xmm\\n, after+at(%rip)\n .set at, at+16\n .endr\n"
        ".irp r, rax,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n"
        "ret\n"
        ".size fill_call_and_dump, . - fill_call_and_dump\n");

int main(int argc, char **argv) {
    CHECK(argc == 2);
    long rounds = atol(argv[1]);
    for (size_t i = 0; i < sizeof before; i++) ((unsigned char *)&before)[i] = rand();
    for (long i = 0; i < rounds; i++) {
        fill_call_and_dump();
        CHECK(memcmp(&before, &after, sizeof before) == 0);
    }
    calls("untouched", rounds);
}
