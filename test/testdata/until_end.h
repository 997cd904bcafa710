/* For samples that are busy until the end of stdin. */
static int ended;

static inline int input_ended(void) { return __atomic_load_n(&ended, __ATOMIC_RELAXED); }

static inline void *await_end(void *unused) {
    while (await_line()) {}
    __atomic_store_n(&ended, 1, __ATOMIC_RELAXED);
    return unused;
}
