// An NCCL program on two GPUs, in which one stream writes a buffer and another then sums it. Its
// first argument says what orders the two. With a second argument, that ordering is slightly wrong.
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lookalike/config.h"

enum {
  RANKS = 2,
  COUNT = 8,
  BYTES = COUNT * sizeof(float)
};

// These belong to device 0, but for the arrays.
static ncclComm_t comms[RANKS];
static float *buffers[RANKS];
static float *tokens[RANKS];
static cudaStream_t summing[RANKS];
static cudaStream_t writing;
static cudaEvent_t event;
static bool is_wrong;

#define CHECK(call) check((call) == 0, #call)

static void check(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "race_guest: failed: %s\n", what);
  abort();
}

static cudaStream_t new_stream(unsigned flags) {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

static void write_on(cudaStream_t stream) {
  CHECK(cudaMemsetAsync(buffers[0], 0, BYTES, stream));
}

static void sum(float *const *data) {
  CHECK(ncclGroupStart());
  for (int i = 0; i < RANKS; i++)
    CHECK(ncclAllReduce(data[i], data[i], COUNT, ncclFloat32, ncclSum, comms[i], summing[i]));
  CHECK(ncclGroupEnd());
}

// The wrong event is recorded before the write.
static void write_and_record(void) {
  if (is_wrong)
    CHECK(cudaEventRecord(event, writing));
  write_on(writing);
  if (!is_wrong)
    CHECK(cudaEventRecord(event, writing));
}

static void by_event(void) {
  write_and_record();
  CHECK(cudaStreamWaitEvent(summing[0], event, 0));
}

static void by_event_sync(void) {
  write_and_record();
  CHECK(cudaEventSynchronize(event));
}

static void by_event_query(void) {
  write_and_record();
  while (cudaEventQuery(event) == cudaErrorNotReady)
    continue;
}

static void by_elapsed_time(void) {
  write_and_record();
  CHECK(cudaEventElapsedTime(&(float){0}, event, event));
}

static void by_stream_sync(void) {
  write_on(writing);
  CHECK(cudaStreamSynchronize(is_wrong ? summing[0] : writing));
}

static void by_stream_query(void) {
  write_on(writing);
  while (cudaStreamQuery(is_wrong ? NULL : writing) == cudaErrorNotReady)
    continue;
}

static void by_legacy_query(void) {
  write_on(is_wrong ? writing : new_stream(0));
  CHECK(cudaStreamQuery(NULL));
}

static void by_device_sync(void) {
  write_on(writing);
  CHECK(cudaStreamDestroy(writing));
  CHECK(cudaSetDevice(is_wrong));
  CHECK(cudaDeviceSynchronize());
}

static void by_free(void) {
  write_on(writing);
  CHECK(cudaFree(tokens[is_wrong]));
}

static void from_legacy(void) {
  write_on(NULL);
  if (!is_wrong)
    summing[0] = new_stream(0);
}

static void to_legacy(void) {
  cudaStream_t stream = is_wrong ? writing : new_stream(0);
  write_on(stream);
  CHECK(cudaStreamDestroy(stream));
  summing[0] = NULL;
}

static void through_legacy(void) {
  write_on(new_stream(0));
  if (!is_wrong)
    CHECK(cudaMemset(tokens[0], 0, BYTES));
  summing[0] = new_stream(0);
}

// A copy within a device does not make the host wait.
static void by_copy(void) {
  const float values[COUNT] = {0};
  CHECK(cudaMemcpy(buffers[0], is_wrong ? tokens[0] : values, BYTES, cudaMemcpyDefault));
}

static void by_peer_copy(void) {
  summing[0] = new_stream(is_wrong ? cudaStreamNonBlocking : 0);
  CHECK(cudaSetDevice(1));
  CHECK(cudaMemcpy(buffers[0], tokens[1], BYTES, cudaMemcpyDeviceToDevice));
}

static void write_from_peer(cudaStream_t stream) {
  CHECK(cudaMemcpyPeerAsync(buffers[0], 0, tokens[1], 1, BYTES, stream));
}

static void by_peer_event(void) {
  CHECK(cudaSetDevice(1));
  CHECK(cudaEventCreate(&event));
  write_from_peer(summing[1]);
  CHECK(cudaEventRecord(event, is_wrong ? NULL : summing[1]));
  CHECK(cudaStreamWaitEvent(summing[0], event, 0));
}

static void by_collective(void) {
  if (is_wrong)
    sum(tokens);
  write_from_peer(summing[1]);
  if (!is_wrong)
    sum(tokens);
}

static void post(void *semaphore) {
  CHECK(sem_post(semaphore));
}

static void by_host_function(void) {
  static sem_t reached;
  CHECK(sem_init(&reached, 0, 0));
  write_on(writing);
  CHECK(cudaLaunchHostFunc(is_wrong ? NULL : writing, post, &reached));
  CHECK(sem_wait(&reached));
}

static void await_post(void *semaphore) {
  CHECK(sem_wait(semaphore));
}

// A first sum is enqueued before the write, but held back until after it.
static void by_held_stream(void) {
  static sem_t written;
  CHECK(sem_init(&written, 0, 0));
  CHECK(cudaLaunchHostFunc(summing[0], await_post, &written));
  sum(buffers);
  write_on(writing);
  if (!is_wrong)
    CHECK(cudaStreamSynchronize(writing));
  CHECK(sem_post(&written));
}

static void *write_and_wait(void *unused) {
  write_on(writing);
  if (!is_wrong)
    CHECK(cudaStreamSynchronize(writing));
  return unused;
}

static void by_another_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, write_and_wait, NULL));
  CHECK(pthread_join(thread, NULL));
}

// The graph writes on a branch, and is launched on two streams in turn.
static void by_graph(void) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStream_t branch = new_stream(cudaStreamNonBlocking);
  CHECK(cudaStreamBeginCapture(writing, cudaStreamCaptureModeGlobal));
  CHECK(cudaEventRecord(event, writing));
  CHECK(cudaStreamWaitEvent(branch, event, 0));
  write_on(branch);
  CHECK(cudaEventRecord(event, branch));
  CHECK(cudaStreamWaitEvent(writing, event, 0));
  CHECK(cudaStreamEndCapture(writing, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphLaunch(executable, writing));
  CHECK(cudaGraphLaunch(executable, is_wrong ? branch : summing[0]));
}

// Calls on one communicator run in turn, and a destroy waits for them.
static void by_communicator(void) {
  ncclComm_t old[RANKS] = {comms[0], comms[1]};
  sum(buffers);
  summing[0] = writing;
  CHECK(ncclCommInitAll(comms, RANKS, NULL));
  for (int i = is_wrong; i < RANKS; i++)
    CHECK(ncclCommDestroy(old[i]));
}

// The sum needs only the first half of the allocation.
static void by_other_bytes(void) {
  CHECK(cudaMemsetAsync((char *)buffers[0] + BYTES - (is_wrong ? sizeof(float) : 0), 0, BYTES,
                        writing));
}

// The tokens are written on one stream, and freed on the same or on another.
static void by_freeing_stream(void) {
  CHECK(cudaMemsetAsync(tokens[0], 0, BYTES, writing));
  CHECK(cudaFreeAsync(tokens[0], is_wrong ? summing[0] : writing));
}

static void by_other_allocation(void) {
  CHECK(cudaMemsetAsync(is_wrong ? buffers[0] : tokens[0], 0, BYTES, writing));
  CHECK(cudaFreeAsync(tokens[0], writing));
}

static const struct {
  const char *name;
  void (*write)(void);
} orderings[] = {
    {"event", by_event},
    {"event-sync", by_event_sync},
    {"event-query", by_event_query},
    {"elapsed-time", by_elapsed_time},
    {"stream-sync", by_stream_sync},
    {"stream-query", by_stream_query},
    {"legacy-query", by_legacy_query},
    {"device-sync", by_device_sync},
    {"free", by_free},
    {"from-legacy", from_legacy},
    {"to-legacy", to_legacy},
    {"through-legacy", through_legacy},
    {"copy", by_copy},
    {"peer-copy", by_peer_copy},
    {"peer-event", by_peer_event},
    {"collective", by_collective},
    {"host-function", by_host_function},
    {"held-stream", by_held_stream},
    {"thread", by_another_thread},
    {"graph", by_graph},
    {"communicator", by_communicator},
    {"bytes", by_other_bytes},
    {"free-async", by_freeing_stream},
    {"allocation", by_other_allocation},
};

int main(int argc, char **argv) {
  size_t chosen = 0;
  check(argc > 1, "the argument");
  is_wrong = argc > 2;
  while (strcmp(orderings[chosen].name, argv[1]) != 0)
    check(++chosen < sizeof orderings / sizeof *orderings, "the ordering's name");
  CHECK(ncclCommInitAll(comms, RANKS, NULL));
  for (int i = RANKS; i-- > 0;) {
    CHECK(cudaSetDevice(i));
    CHECK(cudaMalloc((void **)&buffers[i], 2 * (size_t)BYTES));
    CHECK(cudaMalloc((void **)&tokens[i], BYTES));
    summing[i] = new_stream(cudaStreamNonBlocking);
  }
  writing = new_stream(cudaStreamNonBlocking);
  CHECK(cudaEventCreate(&event));
  orderings[chosen].write();
  CHECK(cudaSetDevice(0));
  sum(buffers);
  for (int i = 0; i < RANKS; i++)
    CHECK(cudaStreamSynchronize(summing[i]));
  return 0;
}
