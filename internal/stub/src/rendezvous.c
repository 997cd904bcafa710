/* Tells the supervisor of rare events and waits for it. Futexes in shared memory
   need no descriptor and no signal, and the wait ends when the supervisor dies. */
#include "stub.h"

enum {
  FUTEX_WAIT = 0,
  FUTEX_WAKE = 1,
  FUTEX_OWNER = 0x3fffffff,
  NAP_NANOSECONDS = 50000000,
  MAX_NAPS = 1200,
  MAX_NAPS_FOR_EVENTS = 300, /* only figures are at stake */
};

static int is_supervised(const struct control *control) {
  return control && __atomic_load_n(&control->supervisor, __ATOMIC_ACQUIRE) & FUTEX_OWNER;
}

/* Waits for a word to change, and spends one of the naps unless a signal came. */
static void nap(u32 *word, u32 value, u32 *naps) {
  enum { INTERRUPTED = -4 };
  struct timespec time = {0, NAP_NANOSECONDS};
  if (system_call(SYS_FUTEX, (u64)word, FUTEX_WAIT, value, (u64)&time) != INTERRUPTED) ++*naps;
}

static struct request *take_request(struct control *control, u32 *naps) {
  while (*naps < MAX_NAPS && is_supervised(control)) {
    for (struct request *request = control->requests; request < control->requests + MAX_REQUESTS; request++) {
      u32 free = REQUEST_FREE;
      if (__atomic_compare_exchange_n(&request->state, &free, REQUEST_FILLING, 0, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        return request;
    }
    nap(&control->requests[0].state, REQUEST_WAITING, naps);
  }
  return 0;
}

void peak_ring_bell(void) {
  struct control *control = peak_roots.control;
  if (!is_supervised(control)) return;
  __atomic_fetch_add(&control->bell, 1, __ATOMIC_RELEASE);
  system_call(SYS_FUTEX, (u64)&control->bell, FUTEX_WAKE, 1, 0);
}

static void ask(struct control *control, u32 kind, u64 subject, u64 result, u32 *naps) {
  struct request *request = take_request(control, naps);
  if (!request) return;
  request->kind = kind;
  request->subject = subject;
  request->result = result;
  __atomic_store_n(&request->state, REQUEST_WAITING, __ATOMIC_RELEASE);
  peak_ring_bell();

  while (*naps < MAX_NAPS && is_supervised(control) &&
         __atomic_load_n(&request->state, __ATOMIC_ACQUIRE) == REQUEST_WAITING)
    nap(&request->state, REQUEST_WAITING, naps);
  __atomic_store_n(&request->state, REQUEST_FREE, __ATOMIC_RELEASE);
}

/* A supervisor that is stopped holds the program up once, not at each request. */
void peak_rendezvous(u32 kind, u64 subject, u64 result) {
  struct control *control = peak_roots.control;
  if (!control || __atomic_load_n(&control->unanswered, __ATOMIC_RELAXED)) return;
  u32 naps = kind == REQUEST_EVENTS ? MAX_NAPS - MAX_NAPS_FOR_EVENTS : 0;
  ask(control, kind, subject, result, &naps);
  if (naps < MAX_NAPS) return;
  __atomic_store_n(&control->unanswered, 1, __ATOMIC_RELAXED);
  peak_ring_bell();
}

enum verdict peak_hook_loader(struct registers *r) {
  (void)r;
  peak_rendezvous(REQUEST_LOADER, 0, 0);
  return RUN_FUNCTION;
}

/* On an IFUNC's resolver. The hook's word is the result that the supervisor knows. */
enum verdict peak_hook_resolver(struct registers *r) {
  r->result = call_hooked(r);
  if (r->result != r->hook[1]) peak_rendezvous(REQUEST_IFUNC, (u64)&r->hook[1], r->result);
  return RETURN_RESULT;
}

/* A trap taken while SIGTRAP is blocked or ignored makes the kernel reset the
   program's action for it. This keeps a copy for the supervisor to put back. */
enum verdict peak_hook_sigaction(struct registers *r) {
  enum { SIGTRAP = 5 };
  if ((int)r->argument[0] != SIGTRAP || !r->argument[1]) return RUN_FUNCTION;
  r->result = call_hooked(r);
  system_call(SYS_RT_SIGACTION, SIGTRAP, 0, (u64)&peak_state.trap_action, sizeof peak_state.trap_action.mask);
  return RETURN_RESULT;
}
