/* Eight threads and a hundred functions. The main thread spins on the clock, and
   for each line on stdin prints the longest that it has stood still since the last. */
#include "../sample.h"
#include <poll.h>

#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define HUNDRED(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7) TEN(X, 8) TEN(X, 9) TEN(X, 10)
#define DEFINE(n) TARGET long part_##n(long x) { return x * x + n; }
#define CALL(n) CHECK(part_##n(2) == 4 + n);
HUNDRED(DEFINE)

static void *worker(void *unused) {
    for (;; nap_us(20000)) {
        HUNDRED(CALL)
    }
    return unused;
}

int main(void) {
    for (int i = 1; i < 8; i++) spawn(worker, 0);
    ready();
    for (;;) {
        double longest = 0;
        struct pollfd input = {0, POLLIN, 0};
        for (double before = now(), after; poll(&input, 1, 0) <= 0; before = after)
            if ((after = now()) - before > longest) longest = after - before;
        if (!await_line()) return 0;
        fact("still", longest);
    }
}
