/* Each thread's ring of events. An event is a word that holds its length, kind
   and source, and then its own words. */
#include "stub.h"

static int has_room(const struct block_head *head, u64 written, u32 words) {
  return written + words - __atomic_load_n(&head->taken, __ATOMIC_ACQUIRE) <= RING_WORDS;
}

COLD static void drop(u32 source) {
  struct control *control = peak_roots.control;
  if (control) __atomic_fetch_add(&control->dropped[source], 1, __ATOMIC_RELAXED);
}

void peak_emit(struct thread *thread, u32 source, u32 kind, const u64 *words, u32 count) {
  if (UNLIKELY(!thread || thread->emitting)) return drop(source); /* a signal handler has come between */
  thread->emitting = 1;
  IN_ORDER();
  struct block_head *head = thread->head;
  u64 written = head->written;
  if (UNLIKELY(!has_room(head, written, count + 1))) peak_rendezvous(REQUEST_EVENTS, 0, 0);
  if (LIKELY(has_room(head, written, count + 1))) {
    thread->ring[written % RING_WORDS] = (u64)source << 48 | (u64)kind << 8 | count;
    for (u32 i = 0; i < count; i++) thread->ring[(written + 1 + i) % RING_WORDS] = words[i];
    __atomic_store_n(&head->written, written + 1 + count, __ATOMIC_RELEASE);
    /* A quarter ring at a time is taken while the thread goes on. */
    if (UNLIKELY((written ^ (written + 1 + count)) >= RING_WORDS / 4)) peak_ring_bell();
  } else {
    drop(source);
  }
  IN_ORDER();
  thread->emitting = 0;
}
