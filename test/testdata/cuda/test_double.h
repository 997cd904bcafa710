/* What the test double of libcuda has beyond the real one. */
#pragma once

struct double_counts {
    long waits, events_made, events_recorded;
};
struct double_counts double_counts(void);

/* Device memory is never touched, and this bit tells it from the host's. */
#define DEVICE_MEMORY (1ull << 62)
/* A kernel of this length faults, and the error stays with its context. */
#define FAULTING 666
