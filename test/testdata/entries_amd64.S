/* Room for the islands of the three after it, which have no padding to borrow. */
.macro leaf name
BEGIN(\name)
    .rept 30
    inc %rax
    .endr
    ret
END(\name)
.endm
leaf leaf_before

BEGIN(four_bytes)
    lea 1(%rdi), %eax
    ret
END(four_bytes)
BEGIN(one_byte)
    ret
END(one_byte)
BEGIN(three_bytes)
    mov %edi, %eax
    ret
END(three_bytes)
leaf leaf_after

BEGIN(rip_load)
    mov forty(%rip), %eax
    add %edi, %eax
    ret
END(rip_load)

BEGIN(rip_immediate)
    cmpl $40, forty(%rip)
    mov $0, %eax
    cmove %edi, %eax
    ret
END(rip_immediate)

BEGIN(rip_vex)
    vmovd forty(%rip), %xmm0
    vmovd %xmm0, %eax
    add %edi, %eax
    ret
END(rip_vex)

BEGIN(rip_vex_immediate)
    vpshufd $1, forty(%rip), %xmm0
    vmovd %xmm0, %eax
    add %edi, %eax
    ret
END(rip_vex_immediate)

BEGIN(rip_evex)
    vmovd forty(%rip), %xmm16
    vmovd %xmm16, %eax
    add %edi, %eax
    ret
END(rip_evex)

BEGIN(short_branch)
    test %edi, %edi
    jz 1f
    lea 5(%rdi), %eax
    ret
1:  mov $-1, %eax
    ret
END(short_branch)

BEGIN(short_jump)
    jmp 1f
    ud2
    ud2
1:  lea 6(%rdi), %eax
    ret
END(short_jump)

BEGIN(with_jrcxz)
    mov %edi, %ecx
    jrcxz 1f
    lea 7(%rdi), %eax
    ret
1:  mov $-1, %eax
    ret
END(with_jrcxz)

BEGIN(call_first)
    call doubled
    inc %eax
    ret
END(call_first)
BEGIN(doubled)
    lea (%rdi,%rdi), %eax
    ret
END(doubled)

BEGIN(with_endbr)
    endbr64
    lea 8(%rdi), %eax
    ret
END(with_endbr)

BEGIN(branch_into_patch)
    xor %eax, %eax
1:  add $3, %eax
    dec %edi
    jns 1b
    ret
END(branch_into_patch)

BEGIN(entered_sideways)
    xor %eax, %eax
.Lside_door:
    add %edi, %eax
    add $9, %eax
    ret
END(entered_sideways)
BEGIN(enters_sideways)
    mov $100, %eax
    jmp .Lside_door
END(enters_sideways)

BEGIN(loop_to_start)
1:  sub $3, %edi
    nopl (%rax)
    jns 1b
    mov %edi, %eax
    ret
END(loop_to_start)

    .section .rodata
    .balign 16
forty: .long 40, 41, 42, 43
