/* Spends its time under a stack that is hard to follow, chosen by its argument. */
#include "burn.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

TARGET void leaf(void) { BURN(0.5); }

TARGET void handler(int number) {
    leaf();
    OPAQUE(number);
}

TARGET void interrupted(int flags) {
    static char other_stack[1 << 16];
    CHECK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL) == 0);
    handle(SIGUSR1, handler, flags);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

TARGET void reads_clock(void) { REPEAT(0.5, 10000, now()); }
TARGET void calls_libc(void) { REPEAT(0.5, 10000, rand()); } /* far cheaper than its binding */

/* Samples in peak's own code are left out, so this must be long enough to get some too. */
TARGET long tiny(long x) {
    for (int i = 0; i < 300; i++) OPAQUE(x);
    return x;
}

TARGET void calls_tiny(void) { REPEAT(0.5, 10000, tiny(i)); }

TARGET void large_frame(long size) {
    char array[size], *used = array;
    OPAQUE(used);
    leaf();
    leaf();
    OPAQUE(used);
}

TARGET void *large_frame_in_thread(void *size) {
    large_frame((long)size);
    return NULL;
}

/* Two callers leave stacks that differ only beyond a huge frame, and in the innermost function. */
TARGET void for_first(long rounds) { for (long i = 0; i < rounds; i++) OPAQUE(i); }
TARGET void for_second(long rounds) { for (long i = rounds; i > 0; i--) OPAQUE(i); }

TARGET void huge_frame(void (*work)(long), long rounds) {
    char array[200000], *used = array;
    OPAQUE(used);
    work(rounds);
    OPAQUE(used);
}

TARGET void jumps_to_huge_frame(void (*work)(long), long rounds) { huge_frame(work, rounds); }

TARGET void first(long rounds) {
    huge_frame(for_first, rounds);
    NO_TAIL_CALL();
}

TARGET void second(long rounds) {
    jumps_to_huge_frame(for_second, rounds);
    NO_TAIL_CALL();
}

TARGET void alternates(long a, long b) { REPEAT(1, 100, (first(a), second(b))); }

/* Between the calls, another's return address takes their place on the stack. */
TARGET void in_phases(void) {
    for (int i = 0; i < 50000; i++) first(30000), getppid();
    for (int i = 0; i < 50000; i++) second(30000), getppid();
}

/* A stop amid a write would cut it short. */
TARGET void writes(void) {
    static char data[16 << 20];
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (!child) {
        for (close(ends[1]); read(ends[0], data, 1 << 16) > 0;) {}
        _exit(0);
    }
    struct iovec all = {data, sizeof data};
    for (int i = 0; i < 40; i++) CHECK(writev(ends[1], &all, 1) == sizeof data);
    close(ends[1]);
    reap(child);
}

TARGET void burns_and_writes(long unused) {
    OPAQUE(unused);
    BURN(0.1);
    writes();
    NO_TAIL_CALL();
}

static inline __attribute__((always_inline)) void folded_in(void) {
    BURN(0.5); /* the hot line */
}

TARGET void inlines(void) {
    folded_in(); /* the calling line */
}

TARGET void in_kernel(void) {
    static char buffer[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    REPEAT(0.5, 10, CHECK(read(zero, buffer, sizeof buffer) > 0));
}

TARGET void unloads(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    ((void (*)(void))dlsym(library, "leaf"))();
    CHECK(dlclose(library) == 0);
}

TARGET void *brief(void *unused) {
    for (double start = thread_time(); thread_time() - start < 0.0003;) {}
    return unused;
}

/* Ends before peak has a reason to look at its samples. */
TARGET void last_moment(int forks) {
    pid_t child = forks ? fork() : 0;
    if (child) return reap(child);
    if (forks) last_moment(0); /* a child is sampled from its first call of a target */
    BURN(0.006);
    _exit(0);
}

#ifdef __x86_64__
/* These count their argument down, and have no unwind tables. */
static const char counts_down[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
__asm__(".text; .type no_tables, @function; no_tables: jmp 2f; 2: push $0;"
        "1: dec %rdi; jnz 1b; pop %rax; ret; .size no_tables, . - no_tables;"
        ".type realigns, @function; realigns: sub $24, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp);"
        "mov %rsp, %rbx; sub $200, %rsp; and $-64, %rsp; xor %ebp, %ebp; 1: dec %rdi; jnz 1b;"
        "mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $24, %rsp; ret; .size realigns, . - realigns");
void no_tables(long), realigns(long);

TARGET void calls_compiled(void) {
    char path[64], *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, counts_down, sizeof counts_down);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    dprintf(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600), "%lx %zx compiled loop\n", (long)code, sizeof counts_down);
    REPEAT(0.5, 1, ((void (*)(long))code)(1000000));
    unlink(path);
}

TARGET void calls_assembly(void (*routine)(long)) { REPEAT(0.5, 1, routine(1000000)); }
#endif

int main(int argc, char **argv) {
    CHECK(argc > 1);
    const char *mode = argv[1];
    if (is(mode, "signal")) interrupted(0);
    if (is(mode, "altstack")) interrupted(SA_ONSTACK);
    if (is(mode, "vdso")) reads_clock();
    if (is(mode, "libc")) calls_libc();
    if (is(mode, "tiny")) calls_tiny();
    if (is(mode, "frame")) large_frame(atol(argv[2]));
    if (is(mode, "thread")) join(spawn(large_frame_in_thread, atol(argv[2])));
    if (is(mode, "alternate")) alternates(atol(argv[2]), atol(argv[3]));
    if (is(mode, "phases")) in_phases();
    if (is(mode, "writes")) huge_frame(burns_and_writes, 0);
    if (is(mode, "inlined")) inlines();
    if (is(mode, "kernel")) in_kernel();
    if (is(mode, "unload")) unloads(argv[2]);
    if (is(mode, "exit") || is(mode, "fork")) last_moment(is(mode, "fork"));
    if (is(mode, "killed")) leaf(), kill(getpid(), SIGKILL);
    for (int i = 0; is(mode, "brief") && i < 1100; i++) join(spawn(brief, 0));
#ifdef __x86_64__
    if (is(mode, "jit")) calls_compiled();
    if (is(mode, "assembly")) calls_assembly(no_tables);
    if (is(mode, "prologue")) calls_assembly(realigns);
#endif
    return 0;
}
