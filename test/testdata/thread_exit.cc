// pthread_exit and pthread_cancel unwind through targets, running destructors.
#include "sample.h"
#include <semaphore.h>

static int destroyed;
static sem_t inside;
struct Guard {
    ~Guard() { destroyed++; }
};

TARGET void leave(bool cancelled) {
    Guard guard;
    if (!cancelled) pthread_exit(&inside);
    sem_post(&inside);
    for (;;) pause();
}

TARGET void enter(bool cancelled) {
    Guard guard;
    leave(cancelled);
}

static void *body(void *cancelled) {
    Guard guard;
    enter(cancelled != nullptr);
    return nullptr;
}

int main() {
    const int rounds = 20;
    sem_init(&inside, 0, 0);
    for (int i = 0; i < rounds; i++) {
        CHECK(join(spawn(body, false)) == &inside);
        pthread_t thread = spawn(body, true);
        CHECK(sem_wait(&inside) == 0);
        pthread_cancel(thread);
        CHECK(join(thread) == PTHREAD_CANCELED);
    }
    CHECK(destroyed == 3 * 2 * rounds);
    calls("enter", 2 * rounds);
    calls("leave", 2 * rounds);
}
