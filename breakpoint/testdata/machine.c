// Runs machine code for the tests. Each request on stdin is an image, where to
// start in it, and a state; each reply on stdout is the state after the return.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

// These match machine_amd64_test.go.
#define BASE ((unsigned char *)0x7e0000400000)
enum { IMAGE_SIZE = 0x4000, DATA = 0x2000, TRAP_TABLE = 0x3f00, RED_ZONE = 128 };

struct state {
	uint64_t registers[16]; // in encoding order
	uint64_t flags;
	uint64_t xmm0[2];
	unsigned char red_zone[RED_ZONE];
	unsigned char data[256];
} state;
uint64_t start, saved_rsp, stack[4096];

void run(void);
__asm__(
	".macro each operation\n"
	"  .set slot, 0\n"
	"  .irp r, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
	"    \\operation \\r\n"
	"    .set slot, slot+8\n"
	"  .endr\n"
	".endm\n"
	".macro load r\n mov state+slot(%rip), %\\r\n.endm\n"
	".macro store r\n mov %\\r, state+slot(%rip)\n.endm\n"
	".text\nrun:\n"
	"  .irp r, rbx,rbp,r12,r13,r14,r15\n push %\\r\n .endr\n"
	"  mov %rsp, saved_rsp(%rip)\n"
	"  push state+128(%rip); popfq\n"
	"  movups state+136(%rip), %xmm0\n"
	"  each load\n"
	"  call *start(%rip)\n"
	"  each store\n"
	"  movups %xmm0, state+136(%rip)\n"
	"  mov saved_rsp(%rip), %rsp\n"
	"  pushfq; pop state+128(%rip)\n"
	"  .irp r, r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n"
	"  ret\n");

// Does the supervisor's part for a trap: the table pairs entries with handlers.
static void on_trap(int signal, siginfo_t *info, void *context) {
	greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	for (greg_t *pair = (greg_t *)(BASE + TRAP_TABLE); pair[0]; pair += 2)
		if (pair[0] == *pc - 1) {
			*pc = pair[1];
			return;
		}
	_exit(3);
}

int main(void) {
	static char signal_stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
	sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
	if (mmap(BASE, IMAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != BASE)
		return 2;
	uint64_t *top = stack + 4000;
	unsigned char *red_zone = (unsigned char *)(top - 1) - RED_ZONE;
	while (fread(BASE, IMAGE_SIZE, 1, stdin) && fread(&start, 8, 1, stdin) && fread(&state, sizeof state, 1, stdin)) {
		memset(stack, 0, sizeof stack);
		memcpy(red_zone, state.red_zone, RED_ZONE);
		state.registers[4] = (uint64_t)top;
		alarm(20);
		run();
		alarm(0);
		memcpy(state.red_zone, red_zone, RED_ZONE);
		memcpy(state.data, BASE + DATA, sizeof state.data);
		fwrite(&state, sizeof state, 1, stdout);
		fflush(stdout);
	}
	return 0;
}
