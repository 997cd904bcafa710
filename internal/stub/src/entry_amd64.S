/* The glue between a patched entry and the C. Every register survives, as
   callers built with -fipa-ra keep values in scratch registers across a call.
   Words just below the stack pointer are safe from signals: the red zone. */

#define THUNKS (1 << 15)
#define THUNK_SIZE 16

	.macro save registers:vararg
	.irp register, \registers
	push \register
	.cfi_adjust_cfa_offset 8
	.endr
	.endm

	.macro restore registers:vararg
	.irp register, \registers
	pop \register
	.cfi_adjust_cfa_offset -8
	.endr
	.endm

	.macro label name
	.globl \name
	.hidden \name
\name:
	.endm

	.text

/* In: the body in rax, the target in ecx; their old values on the stack. */
	.p2align 6
	label peak_enter
	.cfi_startproc
	.cfi_def_cfa_offset 24
	save %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11, %rax
	mov %ecx, %edi
	lea 80(%rsp), %rsi
	call peak_on_entry
	restore %rcx, %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx
	mov %rcx, -8(%rsp)
	test %rax, %rax
	jz 1f
	mov %rax, -16(%rsp)
	.cfi_remember_state
	restore %rcx, %rax
	/* The thunk's call puts its return address where the caller's was. */
	lea 8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	jmp *-40(%rsp)
	.cfi_restore_state
1:	restore %rcx, %rax
	jmp *-24(%rsp)
	.cfi_endproc

/* In: the original return address on the stack. */
	.p2align 6
	label peak_return
	.cfi_startproc
	save %rax, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11
	lea 72(%rsp), %rdi
	call peak_on_return
	restore %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx, %rax
	ret
	.cfi_endproc

/* In: the hook's two words at rax; the old rax and rcx on the stack. Builds a
   struct registers, and keeps the fourth argument in rcx until then. */
	label peak_hook
	.cfi_startproc
	.cfi_def_cfa_offset 24
	save %rbp
	.cfi_offset %rbp, -32
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	lea .Lhook_end - peak_hook_words(%rax), %rcx
	.irp value, %rcx, %rax, %r11, %r10, %r9, %r8, 8(%rbp), %rdx, %rsi, %rdi
	pushq \value
	.endr
	mov %rsp, %rdi
	and $-16, %rsp
	call *(%rax)
	lea -80(%rbp), %rsp
	.irp register, %rdi, %rsi, %rdx, %rcx, %r8, %r9, %r10, %r11
	pop \register
	.endr
	test %eax, %eax
	leave
	.cfi_def_cfa %rsp, 24
	.cfi_restore %rbp
	restore %rcx, %rax
	jnz 1f
	jmp *-32(%rsp)
1:	ret
	.cfi_endproc

/* For calibration, as a C function: calls the second argument, as many times as
   the first says, and does nothing else. */
	label peak_repeat
	.cfi_startproc
1:	call *%rsi
	dec %rdi
	jnz 1b
	ret
	.cfi_endproc

/* Room for the tracer's own helper code. */
	.p2align 4
	label peak_scratch
	.skip 128, 0xcc

/* ---- Templates of the trampolines. Each falls through to what follows it:
   another template, or the displaced instructions. A label after an
   instruction marks its last four bytes for the supervisor to fill in. ---- */

	.section .rodata

	label peak_call_template
	label peak_call_slots
.Lslots:
	.quad 0
	label peak_call_enter
.Lenter:
	.quad 0
.Lslow:	mov $0x7fffffff, %ecx
	label peak_call_target
	lea .Lcall_end(%rip), %rax
	jmp *.Lenter(%rip)
	label peak_call_entry
	push %rax
	push %rcx
	mov %fs:0, %rax
	not %rax
	imul $0x9e3779b1 - (1 << 32), %eax, %ecx
	shr $32 - 15, %ecx
	shl $5, %ecx
	add .Lslots(%rip), %rcx
	cmp (%rcx), %rax
	jne .Lslow
	mov 8(%rcx), %rax
	test %rax, %rax
	jz .Lslow
	mov 0x7fffffff(%rax), %rcx
	label peak_call_count
	cmp 0x7fffffff(%rax), %rcx
	label peak_call_next
	jae .Lslow
	incq 0x7fffffff(%rax)
	label peak_call_increment
	pop %rcx
	pop %rax
.Lcall_end:
	label peak_call_end

/* For Go, where the thread pointer is no identity and stacks are small. */
	label peak_loose_template
	push %rax
	movabs 0x7fffffffffffffff, %rax
	label peak_loose_root
	test %rax, %rax
	jz 1f
	lock incq 0x7fffffff(%rax)
	label peak_loose_increment
1:	pop %rax
	label peak_loose_end

	label peak_hook_template
	push %rax
	push %rcx
	lea .Lwords(%rip), %rax
	jmp *.Lglue(%rip)
	label peak_hook_glue
.Lglue:	.quad 0
	label peak_hook_words
.Lwords:
	.quad 0, 0
.Lhook_end:
	label peak_hook_end

/* ---- One thunk for each distinct return address. The supervisor repeats the
   first, with its two displacements adjusted. ---- */

#define PC 0x80, 0                  /* DW_OP_breg16 0 */
#define THUNK PC, 0x09, 0xf0, 0x1a  /* & -16 */
/* The caller's stack pointer: ours, plus 8 once the push has run. */
#define CALLER_STACK 0x77, 0, PC, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22

	.section .thunks, "ax", @progbits
	.p2align 4
	label peak_thunks
	.cfi_startproc simple
	/* libgcc tells frames apart by CFA, so this one is set off from its callee's. */
	.cfi_escape 0x0f, 13, CALLER_STACK, 0x23, 4
	.cfi_escape 0x16, 7, 11, CALLER_STACK
	/* The return address is stored where the push reads it. */
	.cfi_escape 0x10, 16, 13, THUNK, 0x12, 0x23, 6, 0x94, 4, 0x22, 0x23, 10
	call *-32(%rsp)
	label peak_thunk_return
	pushq peak_originals(%rip)
	label peak_thunk_original
	.byte 0xe9
	.long peak_return - . - 4
	label peak_thunk_jump
	int3
	.skip (THUNKS - 1) * THUNK_SIZE
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
