/* A small compiler at run time, which does as it is told on stdin. Each of its slots is a page. */
#include "sample.h"
#include <fcntl.h>
#include <sys/mman.h>

enum { SLOTS = 8, PAGE = 4096 };
static unsigned char *pages, emitted[SLOTS][64];
static int sizes[SLOTS], addends[SLOTS];

/* Each gives x + addend. */
static void emit(int slot, const char *shape, int addend) {
#define CODE(text) (memcpy(emitted[slot], text, sizes[slot] = sizeof text - 1))
    if (is(shape, "slow")) /* calls the function in its second argument */
        CODE("\x57\x48\x89\xf0\x90\xff\xd0\x58\x48\x83\xc0?\xc3");
    else if (is(shape, "loop")) /* into its first five bytes */
        CODE("\x6a\x09\x59\xff\xc9\x75\xfc\x48\x8d\x47?\xc3");
    else if (is(shape, "pointer")) /* starts with a 64-bit constant */
        CODE("\x48\xb8\1\2\3\4\5\6\7\0\x48\x8d\x47?\xc3");
    else
        CODE("\x48\x8d\x47?\xc3");
    *(unsigned char *)memchr(emitted[slot], '?', sizes[slot]) = addends[slot] = addend;
    unsigned char *page = pages + slot * PAGE;
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
    memcpy(page, emitted[slot], sizes[slot]);
}

static void nap(void) { nap_us(1000); }

static void call(int slot, long times) {
    long (*function)(long, void (*)(void)) = (long (*)(long, void (*)(void)))(pages + slot * PAGE);
    for (long i = 0; i < times; i++) CHECK(function(i, nap) == i + addends[slot]);
}

static volatile int spinning;

static void *spin(void *slot) {
    while (spinning) call((long)slot, 100);
    return NULL;
}

int main(void) {
    char path[64], line[256], word[32], text[128];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    const char *map_path = getenv("MAP") ? getenv("MAP") : path;
    int map = open(map_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600), slot, number;
    pages = mmap(NULL, SLOTS * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(map >= 0 && pages != MAP_FAILED);
    pthread_t spinner = 0;
    for (ready(); fgets(line, sizeof line, stdin); SAY("done %s\n", word)) {
        slot = number = 0;
        sscanf(line, "%31s %d %127s %d", word, &slot, text, &number);
        unsigned char *page = pages + slot * PAGE;
        if (is(word, "emit")) emit(slot, text, number);
        if (is(word, "seal")) CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
        if (is(word, "list")) dprintf(map, "%lx %x %s\n", (long)page, sizes[slot], text);
        if (is(word, "follow")) /* lists where the jump at its entry leads */
            dprintf(map, "%lx 20 %s\n", (long)page + 5 + *(int *)(page + 1), text);
        if (is(word, "begin")) dprintf(map, "%lx %x %s", (long)page, sizes[slot], text);
        if (is(word, "end")) dprintf(map, "%s\n", text);
        if (is(word, "junk")) dprintf(map, "no address\n%lx 5 %5000s\n", (long)page, "f");
        if (is(word, "truncate")) CHECK(ftruncate(map, 0) == 0);
        if (is(word, "call")) call(slot, atol(text));
        if (is(word, "pristine")) CHECK(memcmp(page, emitted[slot], sizes[slot]) == 0);
        if (is(word, "spin")) spinning = 1, spinner = spawn(spin, slot);
        if (is(word, "rest")) spinning = 0, join(spinner);
        if (is(word, "fork")) {
            pid_t child = fork();
            if (child == 0) call(slot, atol(text)), _exit(0);
            reap(child);
        }
    }
    unlink(path);
    SAY("finished\n");
    return 0;
}
