#include "bare_loop.h"

#include <pthread.h>
#include <string.h>

#include "base/units.h"

#define CUDA(...) RH_CUDA(rank->library, __VA_ARGS__)
#define NCCL(...) RH_NCCL(rank->library, __VA_ARGS__)

static rh_status equip(bare_rank *rank) {
  RH_TRY(CUDA(cudaSetDevice, rank->ordinal));
  RH_TRY(CUDA(cudaStreamCreateWithFlags, &rank->stream, cudaStreamNonBlocking));
  // In one allocation, as the backend has them.
  RH_TRY(NCCL(ncclMemAlloc, &rank->in, sizeof(float[2][ELEMENTS])));
  rank->out = (float *)rank->in + ELEMENTS;
  RH_TRY(CUDA(cudaMemsetAsync, rank->in, 0, ELEMENTS * sizeof(float), rank->stream));
  for (int i = 0; i < BURST; i++) {
    RH_TRY(CUDA(cudaEventCreate, &rank->events[i][0]));
    RH_TRY(CUDA(cudaEventCreate, &rank->events[i][1]));
  }
  return CUDA(cudaStreamSynchronize, rank->stream);
}

rh_status bare_loop_open(bare_loop *loop, const rh_nccl_library *library, int rank_count) {
  ncclUniqueId id;
  loop->rank_count = rank_count;
  for (int i = 0; i < rank_count; i++) {
    loop->ranks[i] = (bare_rank){library, .ordinal = i};
    RH_TRY(equip(&loop->ranks[i]));
  }
  RH_TRY(RH_NCCL(library, ncclGetUniqueId, &id));
  RH_TRY(rh_nccl_check(library, "ncclGroupStart", library->ncclGroupStart()));
  for (int i = 0; i < rank_count; i++) {
    RH_TRY(RH_CUDA(library, cudaSetDevice, i));
    RH_TRY(RH_NCCL(library, ncclCommInitRank, &loop->ranks[i].comm, rank_count, id, i));
  }
  return rh_nccl_check(library, "ncclGroupEnd", library->ncclGroupEnd());
}

static rh_status burst(bare_rank *rank) {
  const rh_nanoseconds start = rh_monotonic_time();
  for (int i = 0; i < BURST; i++) {
    if (rank->records_events)
      RH_TRY(CUDA(cudaEventRecord, rank->events[i][0], rank->stream));
    RH_TRY(NCCL(ncclAllReduce, rank->in, rank->out, ELEMENTS, ncclFloat32, ncclSum, rank->comm,
                rank->stream));
    if (rank->records_events)
      RH_TRY(CUDA(cudaEventRecord, rank->events[i][1], rank->stream));
  }
  rank->span = rh_monotonic_time() - start;
  return CUDA(cudaStreamSynchronize, rank->stream);
}

static void *run_rank(void *argument) {
  bare_rank *rank = argument;
  rank->status = CUDA(cudaSetDevice, rank->ordinal);
  for (int i = 0; i < 2 && !rh_failed(rank->status); i++)
    rank->status = burst(rank);
  return NULL;
}

rh_status bare_loop_round(bare_loop *loop, bool records_events, rh_nanoseconds *span) {
  pthread_t threads[MOST_RANKS];
  const int count = loop->rank_count;
  for (int i = 0; i < count; i++) {
    loop->ranks[i].records_events = records_events;
    const int error = pthread_create(&threads[i], NULL, run_rank, &loop->ranks[i]);
    if (error)
      return RH_FAIL(RH_UNAVAILABLE, "cannot start a thread: %s", strerror(error));
  }
  *span = 0;
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    RH_TRY(loop->ranks[i].status);
    *span += loop->ranks[i].span;
  }
  return RH_OK;
}
