    .arch_extension sve
BEGIN(one_instruction)
    ret
END(one_instruction)

BEGIN(with_adr)
    adr x1, .Lforty + 1
    ldr w1, [x1, -1]
    add w0, w0, w1
    ret
END(with_adr)

BEGIN(with_adrp)
    adrp x1, far_forty
    ldr w1, [x1, :lo12:far_forty]
    add w0, w0, w1
    ret
END(with_adrp)

/* Each kind of literal load, then how its last 32 bits get into w1. */
#define LITERAL(name, load, extract...) BEGIN(name); load, .Lforty; extract; add w0, w0, w1; ret; END(name)
LITERAL(literal_w, ldr w1, nop)
LITERAL(literal_x, ldr x1, lsr x1, x1, 32)
LITERAL(literal_s, ldr s1, fmov w1, s1)
LITERAL(literal_d, ldr d1, mov w1, v1.s[1])
LITERAL(literal_q, ldr q1, mov w1, v1.s[3])
LITERAL(literal_prefetch, prfm pldl1keep, mov w1, 1)
BEGIN(literal_signed)
    ldrsw x1, .Lminus_one
    lsr x1, x1, 60
    add w0, w0, w1
    ret
END(literal_signed)

#define BRANCH(name, test...) BEGIN(name); test 1f; add w0, w0, 5; ret; 1: mov w0, -1; ret; END(name)
BRANCH(with_cbz, cbz w0,)
BRANCH(with_cbnz, cbnz w0,)
BRANCH(with_tbz, tbz w0, 1,)
BRANCH(with_tbnz, tbnz w0, 2,)
BRANCH(with_b, b)

/* It returns through x15, and the call is the first instruction of the next. */
BEGIN(before_call)
    mov x15, x30
END(before_call)
BEGIN(call_first)
    bl doubled
    add w0, w0, 1
    ret x15
END(call_first)
BEGIN(doubled)
    add w0, w0, w0
    ret
END(doubled)

BEGIN(with_bti)
    bti c
    add w0, w0, 8
    ret
END(with_bti)

BEGIN(with_movprfx)
    movprfx z1, z0
    add z1.s, z1.s, 1
    add w0, w0, 9
    ret
END(with_movprfx)

BEGIN(loop_to_start)
1:  subs w0, w0, 3
    b.pl 1b
    ret
END(loop_to_start)

BEGIN(loop_after_signing)
    paciasp
    .cfi_negate_ra_state
1:  sub w0, w0, 3
    tbz w0, 31, 1b
    autiasp
    .cfi_negate_ra_state
    ret
END(loop_after_signing)

/* Its constant reads as a branch to its entry. */
BEGIN(constant_like_a_loop)
1:  nop
    ldr w0, 2f
    ret
2:  b 1b
END(constant_like_a_loop)

BEGIN(entered_sideways)
    mov w1, 0
.Lside_door:
    add w0, w0, w1
    add w0, w0, 9
    ret
END(entered_sideways)
BEGIN(enters_sideways)
    mov w1, 100
    b .Lside_door
END(enters_sideways)

.Lforty: .long 40, 41, 42, 43
.Lminus_one: .long -1

    .section .rodata
    .balign 4
far_forty: .long 40
