/* MPI without mpi.h. Open MPI's handles are pointers and MPICH's are ints: both travel as u64. */
#pragma once
#include "stub.h"
#include "tables_layout.h"

extern struct mpi_library peak_mpi_library;
extern volatile struct mpi_mailbox peak_mpi_mailbox;

#define MPI(function, ...) ((int (*)(u64, ...))peak_mpi_library.function)(__VA_ARGS__)

HOT int is_open_mpi(void) { return peak_mpi_library.abi == MPI_ABI_OPEN; }

HOT u64 handle_at(const void *handles, u64 i) {
  return is_open_mpi() ? ((const u64 *)handles)[i] : ((const u32 *)handles)[i];
}

/* A call in flight. */
struct invocation {
  const struct registers *registers;
  u64 word;
  u32 tracing; /* see mpi_trace.h */
  u32 timed;   /* known once it has returned */
};

HOT u32 position(const struct invocation *c, u32 role) { return c->word >> role & 15; }
HOT int has(const struct invocation *c, u32 role) { return position(c, role) != MPI_ABSENT; }
HOT u32 shape_of(const struct invocation *c) { return c->word >> MPI_SHAPE_AT & 31; }

enum { IN_REGISTERS = sizeof((struct registers *)0)->argument / sizeof(u64) };

HOT u64 *argument_at(const struct invocation *c, u32 i) {
  return (u64 *)c->registers + (i < IN_REGISTERS ? i : i - IN_REGISTERS + sizeof(struct registers) / sizeof(u64));
}

HOT u64 argument(const struct invocation *c, u32 role) { return *argument_at(c, position(c, role)); }
HOT u64 handle(const struct invocation *c, u32 role) { return is_open_mpi() ? argument(c, role) : (u32)argument(c, role); }

HOT int is_wide(const struct invocation *c) { return c->word >> MPI_WIDE_AT & 1; }

HOT i64 count_of(const struct invocation *c, u32 role) { return is_wide(c) ? (i64)argument(c, role) : (int)argument(c, role); }

struct arrival {
  u64 request;
  int source, tag;
  u64 bytes;
};

HOT int is_cancelled(u64 statuses, u64 i) { return is_open_mpi() ? ((const int *)statuses)[6 * i + 3] != 0 : ((const int *)statuses)[5 * i + 1] & 1; }

HOT struct arrival read_status(u64 request, u64 statuses, u64 i) {
  if (is_open_mpi()) {
    const int *s = (const int *)statuses + 6 * i;
    return (struct arrival){request, s[0], s[1], is_cancelled(statuses, i) ? 0 : *(const u64 *)(s + 4)};
  }
  const u32 *s = (const u32 *)statuses + 5 * i;
  return (struct arrival){request, s[2], s[3], is_cancelled(statuses, i) ? 0 : (u64)(s[1] >> 1) << 32 | s[0]};
}

/* These are only for calls that have succeeded, in a known MPI: a bad handle would be fatal. */
u64 peak_mpi_bytes(const struct invocation *c);
u64 peak_mpi_buffer_bytes(const struct invocation *c);
int peak_mpi_world_rank(u64 communicator, int rank);
void peak_mpi_forget_ranks(void);
void peak_mpi_serve_orders(void);

/* Counts the handles that have been freed. A call compares it before and after. */
extern u64 peak_mpi_frees;
void peak_mpi_note_free(const struct registers *r);
int peak_mpi_uses_freed(const struct invocation *c, u64 since);

/* Memory for so many words, or 0; and its return. */
u64 *peak_mpi_borrow(u64 words);
void peak_mpi_give_back(u64 *room);
