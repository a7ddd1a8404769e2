// An NCCL program with a process for each of four GPUs, which it forks, or which mpirun starts. Its
// argument says how rank 2 misbehaves.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "lookalike/config.h"

enum {
  RANKS = 4,
  ODD_RANK = 2,
  COUNT = 4,
  LATENESS_MS = 400 // several times what it takes to prove a deadlock
};

static const char *behaviour;
static int rank;

#define CHECK(call) insist((call) == 0, #call)

static void insist(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "process_guest: failed: %s\n", what);
  abort();
}

static bool is(const char *name) {
  return strcmp(behaviour, name) == 0;
}

static bool is_odd(const char *name) {
  return rank == ODD_RANK && is(name);
}

// Ranks that see only their own device have 7 to 4.
static void choose_device(void) {
  const char own[] = {(char)('7' - rank), '\0'};
  int count;
  const bool sees_one = is("visible") || is("never-join");
  if (sees_one)
    CHECK(setenv("CUDA_VISIBLE_DEVICES", own, 1));
  CHECK(cudaGetDeviceCount(&count));
  insist(count == (sees_one ? 1 : 8), "the number of GPUs");
  CHECK(cudaSetDevice(sees_one || is("same-gpu") ? 0 : rank));
}

static void misbehave(cudaStream_t stream, int *buffer) {
  cudaStream_t other;
  if (is_odd("late"))
    poll(NULL, 0, LATENESS_MS);
  if (is_odd("leave") || is_odd("fail"))
    exit(is("fail") ? 5 : 0);
  if (is_odd("crash"))
    raise(SIGKILL);
  if (is_odd("stay")) {
    CHECK(close(creat("staying", 0600)));
    pause();
  }
  if (is_odd("race")) {
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CHECK(cudaMemsetAsync(buffer + 1, 0, sizeof(int), other));
  }
  if (is_odd("bad-handle"))
    cudaStreamSynchronize((cudaStream_t)((char *)stream + 8));
  if (is_odd("bad-address"))
    cudaMemcpy(buffer, MAP_FAILED, sizeof(int), cudaMemcpyHostToDevice);
}

static void run_rank(ncclUniqueId id) {
  int values[COUNT] = {rank + 1};
  int *buffer;
  ncclComm_t comm;
  ncclComm_t pair;
  cudaStream_t stream;
  if (is_odd("late"))
    poll(NULL, 0, LATENESS_MS);
  if (is_odd("never-join") || is_odd("fail-early"))
    exit(is("fail-early") ? 5 : 0);
  choose_device();
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMalloc((void **)&buffer, sizeof values));
  CHECK(cudaMemcpy(buffer, values, sizeof values, cudaMemcpyHostToDevice));
  const ncclResult_t joined = ncclCommInitRank(&comm, RANKS, id, rank);
  if (is("same-gpu")) {
    insist(joined == ncclInvalidUsage && strstr(ncclGetLastError(NULL), "same GPU"), "the refusal");
    return;
  }
  CHECK(joined);
  CHECK(ncclCommSplit(comm, rank / 2, 0, &pair, NULL));
  CHECK(ncclAllReduce(buffer, buffer, COUNT, ncclInt32, ncclMax, pair, stream));
  CHECK(ncclBcast(buffer + 1, 1, ncclInt32, 0, comm, stream));
  CHECK(cudaStreamSynchronize(stream));
  misbehave(stream, buffer);
  if (!is_odd("skip"))
    CHECK(ncclAllReduce(buffer, buffer, is_odd("mismatch") ? 1 : COUNT, ncclInt32, ncclSum, comm,
                        stream));
  if (is("late") && rank == 0) // it exits before its call has met the others
    return;
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaMemcpy(values, buffer, sizeof values, cudaMemcpyDeviceToHost));
  insist(is_odd("skip") || values[0] == 2 + 2 + 4 + 4, "the sum");
  CHECK(ncclCommDestroy(pair));
  CHECK(ncclCommDestroy(comm));
}

int main(int argc, char **argv) {
  ncclUniqueId id;
  behaviour = argc > 1 ? argv[1] : "";
  CHECK(ncclGetUniqueId(&id));
#ifdef WITH_MPI
  CHECK(MPI_Init(NULL, NULL));
  CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  CHECK(MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD));
  run_rank(id);
  CHECK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK(MPI_Finalize());
#else
  for (rank = 0; rank < RANKS; rank++) {
    if (fork() == 0) {
      run_rank(id);
      return 0;
    }
  }
  // Under `exec` the parent need not notice a failure.
  int failures = 0;
  for (int ending; wait(&ending) > 0;)
    failures += ending != 0;
  printf("%d failed\n", failures);
#endif
  return 0;
}
