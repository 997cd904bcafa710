/* Finds a thread's block by its thread pointer. The supervisor keeps the pool
   stocked, and frees a block and its slot when the thread ends. */
#include "stub.h"

struct state peak_state;
struct roots peak_roots __attribute__((section(".bss.roots"), aligned(4096)));
struct record peak_journal[MAX_JOURNAL];

enum { KEY_RESERVED = 1 };

static u32 probe(u64 key, u32 step) { return (home_slot(key) + step) % (1u << SLOT_BITS); }

static int take(u64 *word, u64 value) {
  u64 free = 0;
  return !*word && __atomic_compare_exchange_n(word, &free, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

struct slot *peak_find_slot(u64 key) {
  for (u32 step = 0; step < SLOT_PROBES; step++) {
    struct slot *slot = &peak_roots.slots[probe(key, step)];
    if (slot->key == key) return slot;
  }
  return 0;
}

static struct thread *take_block(u64 key) {
  u64 blocks = __atomic_load_n(&peak_roots.blocks, __ATOMIC_ACQUIRE);
  for (u64 i = 0; i < blocks; i++)
    if (take(&peak_roots.pool[i]->owner, key)) return peak_roots.pool[i];
  return 0;
}

struct slot *peak_claim_slot(u64 key) {
  struct slot *slot = peak_find_slot(key);
  /* A call timed under the boot pointer would return under another. */
  if (slot || ~key == (u64)peak_state.boot_pointer) return slot;

  struct thread *thread = take_block(key);
  if (!thread) return 0;
  for (u32 step = 0; step < SLOT_PROBES; step++) {
    slot = &peak_roots.slots[probe(key, step)];
    if (!take(&slot->key, KEY_RESERVED)) continue;
    thread->head->owner = key;
    slot->thread = thread;
    slot->counters = (struct counter *)(thread->head + 1);
    __atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
    if (thread == peak_roots.pool[0]) {
      peak_roots.first.thread = thread;
      __atomic_store_n(&peak_roots.first.key, ~key, __ATOMIC_RELEASE);
    }
    return slot;
  }
  __atomic_store_n(&thread->owner, 0, __ATOMIC_RELEASE);
  return 0;
}
