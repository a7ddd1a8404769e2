// All-reduces as a program with no runtime enqueues them: a thread for each GPU, and a loop.
#ifndef RH_BENCH_BARE_LOOP_H
#define RH_BENCH_BARE_LOOP_H

#include "real/nccl/dynamic_symbols.h"
#include "rehearse/types.h"

// A round is two bursts, each followed by a sync, and only the second is timed. A burst fits
// into CUDA's launch queue: a longer one would measure the GPU, not the host.
enum {
  BURST = 128,
  ELEMENTS = 256,
  MOST_RANKS = 2
};

typedef struct bare_rank {
  const rh_nccl_library *library;
  int ordinal;
  ncclComm_t comm;
  cudaStream_t stream;
  void *in;
  void *out;
  cudaEvent_t events[BURST][2];

  // Of the latest round.
  bool records_events;
  rh_nanoseconds span;
  rh_status status;
} bare_rank;

typedef struct bare_loop {
  int rank_count;
  bare_rank ranks[MOST_RANKS];
} bare_loop;

rh_status bare_loop_open(bare_loop *loop, const rh_nccl_library *library, int rank_count);

// `span` is the time that the calls of a burst took, summed over the ranks.
rh_status bare_loop_round(bare_loop *loop, bool records_events, rh_nanoseconds *span);

#endif
