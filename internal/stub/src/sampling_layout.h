/* What the stub and the supervisor both know of sampling by timers. */
#pragma once
#include "layout.h"

enum peak_sampling_constants {
  SAMPLE_SIGNAL = 33,
  SAMPLE_MARK = 0x7065616b,
  SIGNAL_TO_THREAD = 4,
  MAX_TIMERS = 1024,
};

struct sampling_signal {
  struct signal_action ours; /* zero until the supervisor has set it */
  struct signal_action before;
};

/* The kernel's struct sigevent. */
struct timer_event {
  u64 value;
  u32 signal, notify, tid;
  u32 padding[11];
};

struct sampling_timer {
  u32 tid; /* 0 if it has never been used */
  int id;  /* negative for none */
};

struct sampling_timers {
  struct sampling_timer timers[MAX_TIMERS];
  /* The arguments of the supervisor's system calls. */
  struct timer_event event;
  i64 times[4];
};
