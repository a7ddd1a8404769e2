// Two ranks that call the look-alike as an adapter does. The argument says how they behave.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mock/lookalike/protocol/own_calls.h"

static const int devices[] = {0, 1};
static const char *behaviour;
static int rank;
static int *values;

#define CHECK(call) insist((call) == 0, #call)

static void insist(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "rank_guest: failed: %s\n", what);
  abort();
}

static bool is(const char *name) {
  return strcmp(behaviour, name) == 0;
}

static void compute(uint64_t gate) {
  values[1] = values[0] * (int)gate;
}

// Rank 1 receives the second message first, which it can only if rank 0 runs ahead. The third
// message is computed from the answer to the first.
static void run_ahead(void) {
  ncclComm_t comms[2];
  cudaStream_t streams[2];
  cudaEvent_t answered;
  CHECK(rh_on_gate(compute));
  CHECK(cudaEventCreate(&answered));
  for (int i = 0; i < 2; i++) {
    CHECK(rh_comm_join(&comms[i], "side", devices, 2));
    CHECK(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
  }
  if (rank == 1) {
    values[0] = 7;
    CHECK(ncclRecv(values + 2, 1, ncclInt32, 0, comms[1], streams[0]));
    CHECK(ncclSend(values, 1, ncclInt32, 0, comms[0], streams[0]));
    CHECK(ncclRecv(values + 1, 1, ncclInt32, 0, comms[0], streams[0]));
  } else {
    CHECK(ncclRecv(values, 1, ncclInt32, 1, comms[0], streams[0]));
    CHECK(cudaEventRecord(answered, streams[0]));
    insist(rh_await_event(answered) == cudaErrorNotReady, "the release");
    CHECK(rh_hold_stream(streams[0], 3));
    CHECK(ncclSend(values + 1, 1, ncclInt32, 1, comms[0], streams[0]));
    CHECK(ncclSend(values + 2, 1, ncclInt32, 1, comms[1], streams[1]));
  }
  CHECK(cudaDeviceSynchronize());
  insist(values[1] == 21, "the computed value");
}

static void run_rank(void) {
  ncclComm_t comm;
  CHECK(rh_attach(rank, 2));
  CHECK(cudaMalloc((void **)&values, 3 * sizeof *values));
  rh_annotate(NULL, "train.py:3");
  CHECK(rh_comm_create(&comm, "dp", devices, 2));
  if (is("run-ahead"))
    run_ahead();
  rh_annotate(NULL, "train.py:5");
  if (rank == 1 && (is("race") || is("error") || is("refusal")))
    rh_report(is("race")    ? RH_REPORT_RACE
              : is("error") ? RH_REPORT_ERROR
                            : RH_REPORT_INCONCLUSIVE,
              "its own words");
  if (rank == 1 && is("error"))
    exit(1);
  if (rank == 0 || !is("skip-barrier"))
    CHECK(rh_host_barrier("store", devices, 2));
  rh_annotate(NULL, rank ? "train.py:9" : "train.py:7");
  if (!is("skip-barrier") && (rank == 0 || !is("skip")))
    CHECK(ncclAllReduce(values, values, is("mismatch") && rank ? 2 : 1, ncclInt32, ncclSum, comm,
                        NULL));
  CHECK(cudaDeviceSynchronize());
  CHECK(rh_free(values));
}

int main(int argc, char **argv) {
  behaviour = argc > 1 ? argv[1] : "";
  for (rank = 0; rank < 2; rank++) {
    if (fork() == 0) {
      run_rank();
      return 0;
    }
  }
  while (wait(NULL) > 0)
    continue;
  return 0;
}
