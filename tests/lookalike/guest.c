// An NCCL program for `rehearse exec` to run, on all the GPUs it finds. Its argument says how it
// behaves, or misbehaves.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lookalike/config.h"

enum {
  MOST_RANKS = 8,
  COUNT = 4,
  LATENESS_MS = 400 // several times what it takes to prove a deadlock
};

typedef struct rank {
  int index;
  ncclComm_t comm;
  cudaStream_t stream;
  void *buffer;
  pthread_t thread;
} rank;

static const char *behaviour;
static int rank_count;
static rank ranks[MOST_RANKS];
static ncclUniqueId id;
static pthread_barrier_t barrier;

#define CHECK(call) insist((call) == 0, #call)

static void insist(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "guest: failed: %s\n", what);
  abort();
}

static bool is(const char *name) {
  return strcmp(behaviour, name) == 0;
}

static void join(rank *r) {
  const int values[COUNT] = {r->index + 1};
  CHECK(cudaSetDevice(r->index));
  CHECK(cudaStreamCreate(&r->stream));
  CHECK(cudaMalloc(&r->buffer, sizeof values));
  CHECK(cudaMemcpy(r->buffer, values, sizeof values, cudaMemcpyHostToDevice));
  CHECK(ncclCommInitRank(&r->comm, rank_count, id, r->index));
}

static void all_reduce(const rank *r, size_t count) {
  CHECK(ncclAllReduce(r->buffer, r->buffer, count, ncclInt32, ncclSum, r->comm, r->stream));
}

static void check_sum(const rank *r) {
  int sum;
  CHECK(cudaMemcpy(&sum, r->buffer, sizeof sum, cudaMemcpyDeviceToHost));
  insist(sum == rank_count * (rank_count + 1) / 2, "the sum");
}

// In each way that a thread can be late.
static void dawdle(void) {
  struct timespec until;
  sem_t never;
  poll(NULL, 0, LATENESS_MS);
  for (const clock_t start = clock(); (clock() - start) * 1000 < LATENESS_MS * CLOCKS_PER_SEC;)
    continue;
  sem_init(&never, 0, 0);
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec++;
  sem_timedwait(&never, &until);
}

// The ranks connect, so that their later collectives do not block the host.
static void warm_up(const rank *r) {
  CHECK(ncclBcast((int *)r->buffer + 1, 1, ncclInt32, 0, r->comm, r->stream));
}

static void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  CHECK(cudaEventRecord(event, first));
  CHECK(cudaStreamWaitEvent(second, event, 0));
}

// The sum is on a branch, and a second graph has nothing that a scenario keeps.
static void run_graph(const rank *r, bool is_last) {
  rank branch = *r;
  cudaGraph_t graphs[2];
  cudaGraphExec_t executables[2];
  CHECK(cudaStreamCreate(&branch.stream));
  for (int i = 0; i < 2; i++) {
    CHECK(cudaStreamBeginCapture(r->stream, cudaStreamCaptureModeThreadLocal));
    if (i == 0) {
      order(r->stream, branch.stream);
      all_reduce(&branch, COUNT);
      order(branch.stream, r->stream);
    }
    CHECK(cudaStreamEndCapture(r->stream, &graphs[i]));
    CHECK(cudaGraphInstantiate(&executables[i], graphs[i], 0));
  }
  if (is("graph-freed"))
    CHECK(cudaFree(r->buffer));
  for (int i = 0; i < 2; i++) {
    if (!(is_last && is("graph-skip")))
      CHECK(cudaGraphLaunch(executables[i], r->stream));
    CHECK(cudaGraphDestroy(graphs[i]));
    if (!is("graph-kept"))
      CHECK(cudaGraphExecDestroy(executables[i]));
  }
  if (is_last && is("graph-skip"))
    return;
  CHECK(cudaStreamSynchronize(r->stream));
  check_sum(r);
  CHECK(ncclCommDestroy(r->comm));
}

static void *run_rank(void *argument) {
  rank *r = argument;
  const bool is_last = r->index == rank_count - 1;
  join(r);
  if (strncmp(behaviour, "graph", 5) == 0) {
    run_graph(r, is_last);
    return NULL;
  }
  if (strncmp(behaviour, "skip", 4) == 0)
    warm_up(r);
  if (is("first-call") && r->index > 0)
    pthread_barrier_wait(&barrier);
  if (is_last &&
      (is("skip") || is("skip-and-exit-thread") || is("skip-and-poll") || is("skip-and-mismatch")))
    return NULL;
  if (is_last && is("late"))
    dawdle();
  if (is("split-alone") && !is_last)
    CHECK(ncclCommSplit(r->comm, 0, 0, &(ncclComm_t){NULL}, NULL));
  if (is("send-send")) {
    CHECK(ncclSend(r->buffer, 1, ncclInt32, (r->index + 1) % rank_count, r->comm, r->stream));
    CHECK(ncclRecv(r->buffer, 1, ncclInt32, (r->index + rank_count - 1) % rank_count, r->comm,
                   r->stream));
  }
  all_reduce(r, r->index == 1 && (is("mismatch") || is("skip-and-mismatch")) ? 2 : COUNT);
  if (is("first-call") && r->index == 0)
    pthread_barrier_wait(&barrier);
  while (is("skip-and-poll") && cudaStreamQuery(r->stream) == cudaErrorNotReady)
    poll(NULL, 0, 1);
  CHECK(cudaStreamSynchronize(r->stream));
  check_sum(r);
  CHECK(ncclCommDestroy(r->comm));
  return NULL;
}

static void use_a_thread_each(void) {
  CHECK(pthread_barrier_init(&barrier, NULL, (unsigned)rank_count));
  for (int i = 0; i < rank_count; i++)
    CHECK(pthread_create(&ranks[i].thread, NULL, run_rank, &ranks[i]));
  if (is("skip-and-exit-thread"))
    pthread_exit(NULL);
  for (int i = 0; i < rank_count; i++)
    CHECK(pthread_join(ranks[i].thread, NULL));
}

static void join_all(void) {
  CHECK(ncclGroupStart());
  for (int i = 0; i < rank_count; i++)
    join(&ranks[i]);
  CHECK(ncclGroupEnd());
  CHECK(ncclGroupStart());
  for (int i = 0; i < rank_count; i++)
    warm_up(&ranks[i]);
  CHECK(ncclGroupEnd());
}

static void init_with_no_group(void) {
  for (int i = 0; i < rank_count; i++)
    join(&ranks[i]);
}

static void poll_init_alone(void) {
  ncclConfig_t config = config_with(0);
  ncclResult_t result = ncclCommInitRankConfig(&ranks[0].comm, rank_count, id, 0, &config);
  while (result == ncclInProgress && poll(NULL, 0, 1) == 0)
    CHECK(ncclCommGetAsyncError(ranks[0].comm, &result));
}

static void free_too_soon(void) {
  join_all();
  all_reduce(&ranks[0], COUNT);
  CHECK(cudaFree(ranks[0].buffer));
}

// Only the last rank's stream is waited for, so nothing but the order of the calls says that the
// first rank's work is done.
static void abort_when_done(void) {
  join_all();
  for (int i = 0; i < rank_count; i++)
    all_reduce(&ranks[i], COUNT);
  CHECK(ncclCommAbort(ranks[0].comm));
  CHECK(cudaStreamSynchronize(ranks[rank_count - 1].stream));
  check_sum(&ranks[0]);
}

// Device 1's call waits for an event that comes after device 0's.
static void wait_for_own_effect(void) {
  cudaEvent_t event;
  join_all();
  CHECK(cudaSetDevice(0));
  CHECK(cudaEventCreate(&event));
  all_reduce(&ranks[0], COUNT);
  CHECK(cudaEventRecord(event, ranks[0].stream));
  CHECK(cudaStreamWaitEvent(ranks[1].stream, event, 0));
  for (int i = 1; i < rank_count; i++)
    all_reduce(&ranks[i], COUNT);
  CHECK(cudaEventSynchronize(event));
}

// Device 0's sum waits for its peers, and device 1's for the end of the graph that holds that sum.
static void wait_for_own_graph(void) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  join_all();
  CHECK(cudaStreamBeginCapture(ranks[0].stream, cudaStreamCaptureModeGlobal));
  all_reduce(&ranks[0], COUNT);
  CHECK(cudaStreamEndCapture(ranks[0].stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphLaunch(executable, ranks[0].stream));
  CHECK(cudaGraphUpload(executable, ranks[1].stream));
  for (int i = 1; i < rank_count; i++)
    all_reduce(&ranks[i], COUNT);
  CHECK(cudaStreamSynchronize(ranks[1].stream));
}

static sem_t *semaphore;

static void post(int signal) {
  (void)signal;
  sem_post(semaphore);
}

static void *wait_for_sum(void *unused) {
  CHECK(cudaStreamSynchronize(ranks[0].stream));
  return unused;
}

// Every thread waits, until a child process posts a shared semaphore or sends a signal.
static void wait_for_a_child(void) {
  const bool signals = is("signalled");
  semaphore = mmap(NULL, sizeof *semaphore, PROT_READ | PROT_WRITE,
                   MAP_ANONYMOUS | (signals ? MAP_PRIVATE : MAP_SHARED), -1, 0);
  CHECK(sem_init(semaphore, !signals, 0));
  if (signals)
    signal(SIGUSR1, post);
  if (fork() == 0) {
    poll(NULL, 0, 2 * LATENESS_MS);
    _exit(signals ? kill(getppid(), SIGUSR1) : sem_post(semaphore));
  }
  join_all();
  all_reduce(&ranks[0], COUNT);
  CHECK(pthread_create(&ranks[0].thread, NULL, wait_for_sum, NULL));
  while (sem_wait(semaphore) != 0)
    continue;
  for (int i = 1; i < rank_count; i++)
    all_reduce(&ranks[i], COUNT);
  CHECK(pthread_join(ranks[0].thread, NULL));
}

// Every kind of call that the scenario has a spelling for.
static void call_everything(void) {
  void *wide[MOST_RANKS] = {NULL};
  cudaEvent_t event;
  join_all();
  CHECK(ncclGroupStart());
  for (int i = 0; i < rank_count; i++) {
    CHECK(cudaSetDevice(i));
    CHECK(cudaMalloc(&wide[i], sizeof(int) * 2 * MOST_RANKS));
    CHECK(ncclAlltoAll(wide[i], (int *)wide[i] + MOST_RANKS, 1, ncclInt32, ranks[i].comm, NULL));
  }
  CHECK(ncclGroupEnd());
  for (int i = 0; i < rank_count; i++) {
    const rank *r = &ranks[i];
    CHECK(cudaSetDevice(i));
    int *half = (int *)wide[i] + MOST_RANKS;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaStreamWaitEvent(r->stream, event, 0));
    CHECK(cudaEventSynchronize(event));
    CHECK(ncclAllGather(half + i, half, 1, ncclInt32, r->comm, r->stream));
    CHECK(ncclReduceScatter(half, r->buffer, 1, ncclFloat32, ncclAvg, r->comm, NULL));
    CHECK(ncclAlltoAll(half, wide[i], 1, ncclInt32, r->comm, r->stream));
    CHECK(ncclReduce(r->buffer, i ? NULL : half, 1, ncclInt32, ncclMax, 0, r->comm, r->stream));
    CHECK(ncclBroadcast(i ? NULL : half, r->buffer, 1, ncclInt32, 0, r->comm, r->stream));
    CHECK(ncclGather(half, half, 1, ncclInt32, 0, r->comm, r->stream));
    CHECK(ncclGroupStart());
    CHECK(ncclSend(NULL, 0, ncclInt8, (i + 1) % rank_count, r->comm, r->stream));
    CHECK(ncclRecv(NULL, 0, ncclInt8, (i + rank_count - 1) % rank_count, r->comm, r->stream));
    CHECK(ncclGroupEnd());
    CHECK(cudaEventRecord(event, r->stream));
    CHECK(cudaStreamWaitEvent(NULL, event, 0));
    if (i == rank_count - 1)
      CHECK(cudaEventSynchronize(event));
  }
}

// Rank 0 alone calls on two communicators, and gives both up.
static void abort_two(void) {
  ncclComm_t others[MOST_RANKS];
  join_all();
  CHECK(setenv("NCCL_RUNTIME_CONNECT", "0", 1));
  CHECK(ncclCommInitAll(others, rank_count, NULL));
  rank second = {.comm = others[0]};
  CHECK(cudaSetDevice(0));
  CHECK(cudaStreamCreate(&second.stream));
  CHECK(cudaMalloc(&second.buffer, COUNT * sizeof(int)));
  all_reduce(&ranks[0], COUNT);
  all_reduce(&second, COUNT);
  if (is("abort-in-a-group"))
    CHECK(ncclGroupStart());
  CHECK(ncclCommAbort(ranks[0].comm));
  CHECK(ncclCommAbort(second.comm));
  if (is("abort-in-a-group"))
    CHECK(ncclGroupEnd());
}

// It would pass if the send returned before the receive was called.
static void send_with_no_group(void) {
  join_all();
  CHECK(ncclSend(ranks[0].buffer, 1, ncclInt32, 1, ranks[0].comm, ranks[0].stream));
  CHECK(ncclRecv(ranks[1].buffer, 1, ncclInt32, 0, ranks[1].comm, ranks[1].stream));
}

static void *send_to_two(void *unused) {
  CHECK(ncclGroupStart());
  for (int peer = 1; peer <= 2; peer++)
    CHECK(ncclSend(ranks[0].buffer, 1, ncclInt32, peer, ranks[0].comm, ranks[0].stream));
  CHECK(ncclGroupEnd());
  return unused;
}

// Device 0's first sends wait for rank 2, and meanwhile a second thread sums on another
// communicator. Rank 1 has made its receive before that sum.
static void connect_beside_other_calls(void) {
  ncclComm_t pair[2];
  cudaStream_t streams[2];
  join_all();
  CHECK(ncclCommInitAll(pair, 2, NULL));
  for (int i = 0; i < 2; i++) {
    CHECK(cudaSetDevice(i));
    CHECK(cudaStreamCreate(&streams[i]));
  }
  CHECK(pthread_create(&ranks[0].thread, NULL, send_to_two, NULL));
  CHECK(ncclRecv(ranks[1].buffer, 1, ncclInt32, 0, ranks[1].comm, ranks[1].stream));
  CHECK(ncclGroupStart());
  for (int i = 0; i < 2; i++)
    CHECK(ncclBcast((int *)ranks[i].buffer + 2, 1, ncclInt32, 0, pair[i], streams[i]));
  CHECK(ncclGroupEnd());
  CHECK(ncclRecv(ranks[2].buffer, 1, ncclInt32, 0, ranks[2].comm, ranks[2].stream));
  CHECK(pthread_join(ranks[0].thread, NULL));
}

static void ask_for_device(void *device) {
  CHECK(cudaGetDevice(device));
}

static void misuse(void) {
  int pageable[COUNT] = {0};
  join_all();
  CHECK(ncclGroupStart());
  for (const rank *r = ranks; r < ranks + rank_count; r++) {
    if (is("in-place"))
      CHECK(ncclAlltoAll(r->buffer, r->buffer, 1, ncclInt8, r->comm, r->stream));
    if (is("overlap"))
      CHECK(ncclGather(r->buffer, r->buffer, 1, ncclInt8, 1, r->comm, r->stream));
    if (is("exchange")) {
      CHECK(ncclSend(r->buffer, 4, ncclInt8, (int)(r - ranks) ^ 1, r->comm, r->stream));
      CHECK(ncclRecv((char *)r->buffer + 3, 4, ncclInt8, (int)(r - ranks) ^ 1, r->comm, r->stream));
    }
    if (is("pageable"))
      CHECK(ncclAllReduce(pageable, r->buffer, 1, ncclInt8, ncclSum, r->comm, r->stream));
  }
  CHECK(ncclGroupEnd());
  if (is("reuse"))
    ncclCommInitRank(&ranks[0].comm, 1, id, 0);
  if (is("callback"))
    CHECK(cudaLaunchHostFunc(NULL, ask_for_device, pageable));
  CHECK(cudaDeviceSynchronize());
}

static void sync_before_polling(void) {
  ncclResult_t result;
  CHECK(setenv("NCCL_COMM_BLOCKING", "0", 1));
  CHECK(ncclGroupStart());
  for (int i = 0; i < rank_count; i++)
    join(&ranks[i]);
  insist(ncclGroupEnd() == ncclInProgress, "the init is in progress");
  CHECK(ncclCommGetAsyncError(ranks[0].comm, &result));
  CHECK(ncclGroupStart());
  for (int i = 0; i < rank_count; i++)
    all_reduce(&ranks[i], COUNT);
  insist(ncclGroupEnd() == ncclInProgress, "the sum is in progress");
  if (is("too-soon"))
    ncclCommFinalize(ranks[0].comm);
  if (!is("unpolled"))
    CHECK(ncclCommGetAsyncError(ranks[0].comm, &result));
  CHECK(cudaStreamSynchronize(ranks[1].stream));
}

static void leave_midway(void) {
  join_all();
  if (!is("vanish"))
    all_reduce(&ranks[0], COUNT);
  if (is("crash"))
    abort();
  if (!is("leave"))
    _exit(0);
}

static void overrun(void) {
  join_all();
  all_reduce(&ranks[0], COUNT + 1);
}

// The call never looks at its arguments.
static void launch_kernel(void) {
  void (*launch)(void);
  const void *symbol = dlsym(RTLD_DEFAULT, is("kernel")  ? "cudaLaunchKernel"
                                           : is("array") ? "cudaMallocArray"
                                                         : "ncclDevCommCreate");
  memcpy(&launch, &symbol, sizeof launch);
  launch();
}

static void count_devices(void) {
  int count;
  cudaGetDeviceCount(&count);
}

static void join_from_a_child(void) {
  if (fork() == 0)
    join(&ranks[1]);
  wait(NULL);
}

static const struct {
  const char *name;
  void (*run)(void);
} single_threaded[] = {
    {"ungrouped-init", init_with_no_group},
    {"poll-init", poll_init_alone},
    {"free", free_too_soon},
    {"abort-when-done", abort_when_done},
    {"event", wait_for_own_effect},
    {"everything", call_everything},
    {"overrun", overrun},
    {"cuda-only", count_devices},
    {"kernel", launch_kernel},
    {"array", launch_kernel},
    {"device-api", launch_kernel},
    {"abort-in-turn", abort_two},
    {"abort-in-a-group", abort_two},
    {"ungrouped-send", send_with_no_group},
    {"overtake", connect_beside_other_calls},
    {"in-place", misuse},
    {"overlap", misuse},
    {"exchange", misuse},
    {"pageable", misuse},
    {"callback", misuse},
    {"unpolled", sync_before_polling},
    {"too-soon", sync_before_polling},
    {"reuse", misuse},
    {"polled", sync_before_polling},
    {"fork", join_from_a_child},
    {"crash", leave_midway},
    {"leave", leave_midway},
    {"vanish", leave_midway},
    {"vanish-midway", leave_midway},
    {"own-graph", wait_for_own_graph},
    {"posted", wait_for_a_child},
    {"signalled", wait_for_a_child},
};

int main(int argc, char **argv) {
  void (*run)(void) = use_a_thread_each;
  behaviour = argc > 1 ? argv[1] : "";
  CHECK(cudaGetDeviceCount(&rank_count));
  insist(rank_count > 1 && rank_count <= MOST_RANKS, "the number of GPUs");
  CHECK(ncclGetUniqueId(&id));
  for (int i = 0; i < rank_count; i++)
    ranks[i].index = i;
  for (size_t i = 0; i < sizeof single_threaded / sizeof *single_threaded; i++)
    if (is(single_threaded[i].name))
      run = single_threaded[i].run;
  run();
  printf("OK on %d GPUs\n", rank_count);
  return is("fail") ? 3 : 0;
}
