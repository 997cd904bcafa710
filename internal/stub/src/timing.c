/* Times calls. Control flow depends only on the thunks and their table of
   originals: whatever goes wrong with the frames can cost a time, no more. */
#include "stub.h"

u64 peak_originals[1 << THUNK_BITS];

enum {
  THUNK_PROBES = 32,
  TAIL_CHAIN = 64,     /* frames kept for one run of tail calls */
  ENTRY_SEARCH = 64,   /* how far down an entry looks for a dead frame */
  RETURN_SEARCH = 4096 /* how far down a return looks for its own */
};

enum ending { RETURNED, REPLACED, INFERRED };

COLD ALIGNS_STACK static u64 system_clock(void) {
  enum { MONOTONIC = 1 };
  struct timespec time = {0, 0};
  if (peak_state.system_clock == 1)
    system_call(SYS_CLOCK_GETTIME, MONOTONIC, (u64)&time, 0, 0);
  else
    ((int (*)(int, struct timespec *))peak_state.system_clock)(MONOTONIC, &time);
  return (u64)(time.seconds * 1000000000 + time.nanoseconds);
}

HOT u64 read_clock(void) { return UNLIKELY(peak_state.system_clock) ? system_clock() : cycle_counter(); }

/* Reads the clock, and gives the time since the last event to the innermost call. */
HOT u64 mark_event(struct thread *thread) {
  u64 now = read_clock();
  struct block_head *head = thread->head;
  *thread->sink += (i64)(now - head->last_event);
  head->last_event = now;
  return now;
}

HOT void set_sink(struct thread *thread, i64 *sink) {
  thread->sink = sink;
  thread->head->current = (u64)sink;
}

HOT void lock(struct thread *thread, u64 stack) {
  thread->busy = stack;
  IN_ORDER();
}

HOT void unlock(struct thread *thread) {
  IN_ORDER();
  thread->busy = 0;
}

/* The calls that this one stands for never paid for the clock, so that is taken
   off. They ran as part of the caller's exclusive time, so they leave it here. */
COLD static void add_sample(const struct frame *frame, u64 duration) {
  struct counter *counter = frame->counter;
  const struct control *control = peak_roots.control;
  i64 bias = control ? control->clock_bias : 0, weight = (i64)frame->weight;
  i64 total = weight * ((i64)duration - bias), exclusive = frame->exclusive - bias;
  u64 root = (u64)(total < 0 ? -total : total) >> SQUARE_SHIFT, squares;

  if (__builtin_mul_overflow(root, root, &squares) ||
      __builtin_add_overflow(squares, counter->sampled_squares, &squares))
    squares = ~0ul;
  counter->sampled_squares = squares;
  counter->samples++;
  counter->sampled_weight += frame->weight;
  counter->sampled_calls += frame->weight * (counter->count - counter->outer_count);
  counter->sampled_total += total;
  counter->sampled_exclusive += weight * exclusive;
  *frame->outer_sink -= (weight - 1) * exclusive;
}

HOT void close_frame(struct thread *thread, struct frame *frame, u64 now, enum ending ending) {
  struct counter *counter = frame->counter;
  /* Cycle counters of two cores may differ by a little. */
  u64 duration = (i64)(now - frame->start) > 0 ? now - frame->start : 0;
  u32 depth = --counter->depth;
  IN_ORDER();
  thread->top = frame - 1;
  set_sink(thread, frame->outer_sink);

  if (UNLIKELY(frame->weight > 1)) {
    add_sample(frame, duration);
  } else if (LIKELY(!depth)) {
    counter->total += duration;
    counter->covered += counter->count - counter->outer_count;
  }
  if (ending == INFERRED) {
    counter->interrupted++;
  } else if (ending == RETURNED) {
    if (UNLIKELY(duration > counter->max)) counter->max = duration;
    if (UNLIKELY(~duration > counter->not_min)) counter->not_min = ~duration;
  }
}

COLD static void close_above(struct thread *thread, struct frame *kept, u64 now, enum ending ending) {
  for (struct frame *frame = thread->top; frame > kept; frame--) close_frame(thread, frame, now, ending);
}

/* A frame whose return slot a new call reuses is dead, with those above it.
   Other frames lower in memory may be on another stack, and alive. */
COLD static void drop_dead_frames(struct thread *thread, u64 return_slot) {
  struct frame *frame = thread->top;
  for (u32 n = 0; n < ENTRY_SEARCH && frame->return_slot < return_slot; n++) frame--;
  if (frame->return_slot != return_slot) return;
  if (thread->top->return_slot != return_slot) peak_state.frames_lost = 1;
  while (frame->return_slot == return_slot) frame--;
  close_above(thread, frame, mark_event(thread), INFERRED);
}

/* Endless tail calls must not need endless frames. A recursive one can go, as
   its outermost call holds the total. */
COLD static void shorten_tail_chain(struct thread *thread, u64 return_slot) {
  struct frame *top = thread->top;
  if (top - thread->bottom > TAIL_CHAIN && top[-TAIL_CHAIN].return_slot == return_slot && top->counter->depth > 1)
    close_above(thread, top - 1, mark_event(thread), REPLACED);
}

HOT u32 home_thunk(u64 return_address) { return (u32)return_address * HASH_FACTOR >> (32 - THUNK_BITS); }

HOT u64 thunk_address(u32 index) { return (u64)peak_thunks + (u64)index * THUNK_SIZE; }

COLD static u64 claim_thunk(u64 return_address) {
  for (u32 step = 0; return_address && step < THUNK_PROBES; step++) {
    u32 index = (home_thunk(return_address) + step) % (1u << THUNK_BITS);
    u64 found = __atomic_load_n(&peak_originals[index], __ATOMIC_RELAXED);
    if (!found && __atomic_compare_exchange_n(&peak_originals[index], &found, return_address, 0, __ATOMIC_ACQ_REL,
                                              __ATOMIC_RELAXED))
      return thunk_address(index);
    if (found == return_address) return thunk_address(index);
  }
  return 0;
}

/* Picks the next call to time, at random so that no pattern of calls can hide,
   and returns the weight of this one; 0 if it is not to be timed. */
COLD static u64 thin(struct thread *thread, struct counter *counter, u64 count, u32 period) {
  u64 weight = counter->weight ? counter->weight : 1;
  counter->weight = period;
  if (period == PERIOD_NEVER) {
    counter->next = ~0ul;
    return 0;
  }
  if (period > 1) {
    thread->random = thread->random * 6364136223846793005ul + 1442695040888963407ul;
    counter->next = count + 1 + ((thread->random >> 32) * (2ul * period - 1) >> 32);
  }
  return counter->depth ? 0 : weight;
}

COLD static void count_loosely(u32 index) {
  struct counter *loose = peak_roots.loose;
  if (loose) __atomic_fetch_add(&loose[index].count, 1, __ATOMIC_RELAXED);
}

/* Counts a call. Returns the thunk to make it from, or 0 to leave its return alone. */
u64 peak_on_entry(u32 target, const u64 *return_address) {
  u32 index = target & ~(u32)NEVER_TIMED;
  u64 key = ~thread_pointer(), return_slot = (u64)return_address;
  struct slot *slot = &peak_roots.slots[home_slot(key)];
  if (UNLIKELY(slot->key != key) && !(slot = peak_claim_slot(key))) {
    count_loosely(index);
    return 0;
  }
  struct thread *thread = slot->thread;
  struct counter *counter = slot->counters;
  const struct control *control = peak_roots.control;
  if (UNLIKELY(!thread || !counter || !control)) return 0; /* wiped by a fork in a signal handler */
  counter += index;
  u64 count = count_up(&counter->count);
  if (UNLIKELY(target & NEVER_TIMED)) counter->next = ~0ul;
  if (UNLIKELY(count < counter->next || thread->busy)) return 0;

  lock(thread, return_slot);
  u64 thunk = 0, weight = 1, original = *return_address;
  u32 period = control->periods[index];
  if (UNLIKELY((period | counter->weight) > 1) && !(weight = thin(thread, counter, count, period))) goto done;

  int tail_call = is_thunk(original);
  if (UNLIKELY(thread->top->return_slot <= return_slot))
    (tail_call ? shorten_tail_chain : drop_dead_frames)(thread, return_slot);
  struct frame *frame = thread->top + 1;
  if (UNLIKELY(frame >= thread->limit)) goto done;
  if (LIKELY(!tail_call)) {
    u32 home = home_thunk(original);
    thunk = LIKELY(original && peak_originals[home] == original) ? thunk_address(home) : claim_thunk(original);
    if (UNLIKELY(!thunk)) goto done;
  }

  i64 *sink = &counter->exclusive;
  if (UNLIKELY(weight > 1)) {
    frame->exclusive = 0;
    sink = &frame->exclusive;
  }
  frame->return_slot = return_slot;
  frame->counter = counter;
  frame->outer_sink = thread->sink;
  frame->weight = weight;
  counter->timed++;
  u64 now = frame->start = mark_event(thread);
  if (LIKELY(!counter->depth)) {
    counter->outer_start = now;
    counter->outer_count = count;
  }
  IN_ORDER();
  counter->depth++;
  thread->top = frame;
  set_sink(thread, sink);
done:
  unlock(thread);
  return thunk;
}

/* The frames above the returning one were left in a way that no hook saw, or
   belong to a suspended coroutine. It may have no frame on this thread at all. */
COLD static void return_out_of_order(struct thread *thread, u64 return_slot, u64 now) {
  struct frame *frame = thread->top;
  for (u32 n = 0; n < RETURN_SEARCH && frame > thread->bottom && frame->return_slot != return_slot; n++) frame--;
  if (frame->return_slot != return_slot) return;
  peak_state.frames_lost = 1;
  close_above(thread, frame, now, INFERRED);
}

HOT struct thread *current_thread(void) {
  u64 key = ~thread_pointer();
  struct slot *slot = &peak_roots.slots[home_slot(key)];
  if (UNLIKELY(slot->key != key) && !(slot = peak_find_slot(key))) return 0;
  return slot->thread;
}

void peak_on_return(u64 return_slot) {
  struct thread *thread = current_thread();
  if (UNLIKELY(!thread || thread->busy)) return;
  lock(thread, return_slot);
  u64 now = mark_event(thread);
  if (UNLIKELY(thread->top->return_slot != return_slot)) return_out_of_order(thread, return_slot, now);
  for (struct frame *frame = thread->top; frame->return_slot == return_slot; frame--)
    close_frame(thread, frame, now, RETURNED);
  unlock(thread);
}

/* Ends the calls below a stack address, which the thread is about to leave. */
void peak_leave_frames(u64 stack, int may_resume) {
  struct thread *thread = current_thread();
  /* A signal handler may jump out of the stub itself, and so must unlock it. */
  if (!thread || thread->busy >= stack) return;
  lock(thread, stack);
  struct frame *kept = thread->top;
  while (kept > thread->bottom && kept->return_slot < stack) kept--;
  if (kept != thread->top) {
    if (may_resume) peak_state.frames_lost = 1;
    close_above(thread, kept, mark_event(thread), RETURNED);
  }
  unlock(thread);
}

/* For functions that ask who called them: one reached by a tail call from a
   timed function gets the real return address back, and that call ends here. */
enum verdict peak_hook_caller(struct registers *r) {
  if (!is_thunk(r->return_address)) return RUN_FUNCTION;
  r->return_address = original_return(r->return_address);
  struct thread *thread = current_thread();
  if (thread && !thread->busy) {
    lock(thread, (u64)&r->return_address);
    drop_dead_frames(thread, (u64)&r->return_address);
    unlock(thread);
  }
  return RUN_FUNCTION;
}
