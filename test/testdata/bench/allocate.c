/* allocate PAIRS: times malloc and free, with a thousand blocks live. */
#include "../sample.h"

int main(int argc, char **argv) {
    CHECK(argc == 2);
    static void *live[1024];
    long pairs = atol(argv[1]);
    double start = now();
    for (long i = 0; i < pairs; i++) {
        free(live[i % 1024]);
        live[i % 1024] = malloc(16 + i % 200);
        OPAQUE(live[i % 1024]);
    }
    fact("ns", (now() - start) * 1e9 / pairs);
    return 0;
}
