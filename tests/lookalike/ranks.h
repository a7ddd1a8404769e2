// Four ranks of one communicator, for suites that call the look-alike from one thread. Work runs
// as soon as it can, so a test never has to wait.
#ifndef TESTS_LOOKALIKE_RANKS_H
#define TESTS_LOOKALIKE_RANKS_H

#include <stdlib.h>

#include "lookalike/config.h"
#include "support/check.h"

enum {
  RANKS = 4,
  ROOM = 8
};

typedef struct rank {
  int index;
  ncclComm_t comm;
  cudaStream_t stream;
  int *in;  // element i starts as 10 * (index + 1) + i
  int *out; // starts as 0
} rank;

static rank ranks[RANKS];

#define ranks_test(test) cmocka_unit_test_setup(test, make_ranks)
#define assert_success(call) assert_int_equal(call, 0)

// The elements that the buffer starts with.
#define assert_ints(buffer, ...) \
  assert_memory_equal(buffer, ((const int[]){__VA_ARGS__}), sizeof((const int[]){__VA_ARGS__}))

static inline int *new_ints(void) {
  void *address;
  assert_success(cudaMallocManaged(&address, ROOM * sizeof(int), 1));
  memset(address, 0, ROOM * sizeof(int));
  return address;
}

static inline int make_ranks(void **state) {
  ncclComm_t comms[RANKS];
  // One thread makes the ranks' calls in turn, so none may wait to connect.
  assert_success(setenv("NCCL_RUNTIME_CONNECT", "0", 1));
  assert_success(setenv("REHEARSE_FIRST_USE_BLOCKS_HOST", "0", 1));
  assert_success(ncclCommInitAll(comms, RANKS, NULL));
  for (int index = 0; index < RANKS; index++) {
    assert_success(cudaSetDevice(index));
    ranks[index] = (rank){index, comms[index], NULL, new_ints(), new_ints()};
    assert_success(cudaStreamCreate(&ranks[index].stream));
    for (int i = 0; i < ROOM; i++)
      ranks[index].in[i] = 10 * (index + 1) + i;
  }
  return (int)cudaSetDevice(0);
}

static inline ncclResult_t sum_first(const rank *r, ncclComm_t comm) {
  return ncclAllReduce(r->in, r->out, 1, ncclInt32, ncclSum, comm, r->stream);
}

// Rank 0's stream is busy from `hold` until `release`.
static inline void hold(void) {
  assert_success(sum_first(&ranks[0], ranks[0].comm));
  assert_int_equal(cudaStreamQuery(ranks[0].stream), cudaErrorNotReady);
}

static inline void release(void) {
  for (const rank *r = ranks + 1; r < ranks + RANKS; r++)
    assert_success(sum_first(r, r->comm));
}

static inline ncclResult_t state_of(ncclComm_t comm) {
  ncclResult_t error;
  assert_success(ncclCommGetAsyncError(comm, &error));
  return error;
}

#endif
