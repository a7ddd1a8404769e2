#include "real/mpi/transfers.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/element.h"
#include "runtime/thunks/classes.h"

// Ranks may outnumber cores, so a wait soon gives way to short sleeps.
enum {
  YIELDING_POLLS = 200,
  SLEEP_NANOSECONDS = 100000
};

// MPI works on copies. It cannot cancel a collective, so one that is given up keeps its copies for
// good, and can never write into a buffer.
typedef struct staged_transfer {
  rh_transfer transfer;
  rh_type wide; // what it is reduced in
  uint64_t in_count;
  uint64_t out_count;
  char *memory; // the input, and then the output
  int request;
  bool is_pending;
} staged_transfer;

typedef struct transfer_group {
  const rh_mpi *mpi;
  rh_mpi_device *device;
  size_t count;
  staged_transfer staged[];
} transfer_group;

// MPI has no floats under 32 bits, and Open MPI's vector code saturates small integers.
static rh_type wide_type(const rh_transfer *transfer) {
  if (!rh_is_reducing_collective(transfer->kind) || rh_type_size(transfer->type) >= 4)
    return transfer->type;
  return rh_type_precision(transfer->type) ? RH_F32 : RH_I32;
}

static staged_transfer stage(const rh_transfer *t) {
  const uint64_t all = t->count * t->communicator->key.devices->count;
  const bool is_root = t->peer == t->communicator->rank.value;
  staged_transfer p = {*t, wide_type(t), t->count, t->count, NULL, 0, false};
  if (t->kind == RH_THUNK_REDUCE_SCATTER || t->kind == RH_THUNK_ALL_TO_ALL)
    p.in_count = all;
  if (t->kind == RH_THUNK_ALL_GATHER || t->kind == RH_THUNK_ALL_TO_ALL)
    p.out_count = all;
  if (t->kind == RH_THUNK_RECV || (t->kind == RH_THUNK_BROADCAST && !is_root))
    p.in_count = 0;
  if (t->kind == RH_THUNK_SEND || (t->kind == RH_THUNK_REDUCE && !is_root))
    p.out_count = 0;
  return p;
}

static char *output_of(const staged_transfer *p) {
  return p->memory +
         (p->transfer.kind == RH_THUNK_BROADCAST ? 0 : p->in_count * rh_type_size(p->wide));
}

static void convert(rh_type to_type, void *to, rh_type from_type, const void *from,
                    uint64_t count) {
  if (to_type == from_type && count)
    memcpy(to, from, count * rh_type_size(to_type));
  for (uint64_t i = 0; to_type != from_type && i < count; i++)
    rh_element_store(to_type, to, i, rh_element_load(from_type, from, i));
}

static void divide(rh_type type, void *elements, uint64_t count, uint32_t ranks) {
  for (uint64_t i = 0; i < count; i++) {
    const rh_number sum = rh_element_load(type, elements, i);
    rh_number mean = rh_complex(rh_number_real(sum) / ranks, sum.imaginary / ranks);
    if (!rh_type_precision(type))
      mean = type == RH_U64 ? rh_unsigned((uint64_t)sum.integer / ranks)
                            : rh_integer(sum.integer / ranks);
    rh_element_store(type, elements, i, mean);
  }
}

static int post(const transfer_group *x, staged_transfer *p) {
  const rh_transfer *t = &p->transfer;
  p->memory = malloc((p->in_count + p->out_count) * rh_type_size(p->wide) + 1);
  if (!p->memory)
    return -1;
  convert(p->wide, p->memory, t->type, t->in, p->in_count);
  const rh_reduction op = t->op != RH_AVG ? t->op : t->type == RH_PRED ? RH_MIN : RH_SUM;
  const rh_mpi_call call = {t->kind, p->wide, op, t->peer, (int)t->count, p->memory, output_of(p)};
  const int error =
      x->mpi->table->post(((const rh_mpi_communicator *)t->handle)->handle, &call, &p->request);
  p->is_pending = !error;
  return error;
}

// An integer sum wraps in its own width before it is divided. A float's is rounded once, after.
static void deliver(staged_transfer *p) {
  const rh_transfer *t = &p->transfer;
  const uint32_t ranks = t->communicator->key.devices->count;
  const bool averages = t->op == RH_AVG && t->type != RH_PRED;
  if (averages && rh_type_precision(t->type))
    divide(p->wide, output_of(p), p->out_count, ranks);
  convert(t->type, t->out, p->wide, output_of(p), p->out_count);
  if (averages && !rh_type_precision(t->type))
    divide(t->type, t->out, p->out_count, ranks);
  free(p->memory);
}

static void poll_transfer(const transfer_group *x, staged_transfer *p) {
  rh_mpi_communicator *communicator = p->transfer.handle;
  bool is_done = false;
  const int error = x->mpi->table->test(p->request, &is_done);
  if (error)
    communicator->error = error;
  else if (is_done)
    deliver(p);
  p->is_pending = !error && !is_done && !communicator->is_aborted && !x->device->is_interrupted;
}

static void run(void *argument) {
  transfer_group *x = argument;
  for (size_t i = 0; i < x->count; i++) {
    rh_mpi_communicator *communicator = x->staged[i].transfer.handle;
    const int error = communicator->is_aborted ? 0 : post(x, &x->staged[i]);
    if (error)
      communicator->error = error;
  }
  for (uint64_t polls = 0, pending = x->count; pending; polls++) {
    pending = 0;
    for (size_t i = 0; i < x->count; i++) {
      if (x->staged[i].is_pending)
        poll_transfer(x, &x->staged[i]);
      pending += x->staged[i].is_pending;
    }
    if (pending && polls < YIELDING_POLLS)
      sched_yield();
    else if (pending)
      nanosleep(&(struct timespec){0, SLEEP_NANOSECONDS}, NULL);
  }
  free(x);
}

rh_status rh_mpi_transfers_create(const rh_mpi *mpi, rh_mpi_device *device,
                                  const rh_transfer *transfers, size_t count, rh_mpi_work *work) {
  for (size_t i = 0; i < count; i++)
    if (transfers[i].count > INT_MAX)
      return RH_FAIL(RH_UNIMPLEMENTED, "a count of %" PRIu64 " is past MPI's limit of %d",
                     transfers[i].count, INT_MAX);
  transfer_group *x = calloc(1, sizeof *x + count * sizeof *x->staged);
  RH_TRY(rh_allocated(x));
  *x = (transfer_group){mpi, device, count};
  for (size_t i = 0; i < count; i++)
    x->staged[i] = stage(&transfers[i]);
  *work = (rh_mpi_work){.function = run, .argument = x};
  return RH_OK;
}
