/* What the stub's files share. It runs inside any function of any program, so
   it uses no libc, no thread-local storage and only the general registers. */
#pragma once
#pragma GCC visibility push(hidden)
#include "arch_amd64.h"
#include "layout.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT static inline __attribute__((always_inline))
#define COLD __attribute__((noinline, cold))
/* Orders memory as a signal handler, or a reader after a kill, sees it. */
#define IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define HASH_FACTOR 0x9e3779b1u
#include "offsets.h"

struct timespec {
  i64 seconds, nanoseconds;
};

extern struct state peak_state;
extern struct roots peak_roots;
extern u64 peak_originals[1 << THUNK_BITS];
extern const u8 peak_image[], peak_thunks[], peak_code_end[], peak_unwind_table[];

/* A hook runs before the function it is on, and says how to go on. */
enum verdict { RUN_FUNCTION, RETURN_RESULT };

static inline u64 call_hooked(const struct registers *r) {
  return ((u64(*)(u64, u64, u64))r->next)(r->argument[0], r->argument[1], r->argument[2]);
}

static inline int is_thunk(u64 address) { return address - (u64)peak_thunks < THUNK_SIZE << THUNK_BITS; }

static inline int is_stub_code(u64 address) { return address - (u64)peak_image < (u64)(peak_code_end - peak_image); }

static inline u64 original_return(u64 thunk) { return peak_originals[(thunk - (u64)peak_thunks) / THUNK_SIZE]; }

/* The trampolines compute the same. */
static inline u32 home_slot(u64 key) { return (u32)key * HASH_FACTOR >> (32 - SLOT_BITS); }

struct slot *peak_find_slot(u64 key);
struct slot *peak_claim_slot(u64 key);
void peak_leave_frames(u64 stack, int may_resume);
void peak_rendezvous(u32 kind, u64 subject, u64 result);
