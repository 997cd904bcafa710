/* Function entries that are hard to patch. entries.c says what each returns. */
#define BEGIN(name) .globl name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text
#ifdef __aarch64__
#include "entries_arm64.S"
#else
#include "entries_amd64.S"
#endif

    .section .note.GNU-stack, "", %progbits
