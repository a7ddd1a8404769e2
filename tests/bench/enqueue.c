// What it costs a host to enqueue a small all-reduce through the runtime, as a ratio to a bare NCCL
// loop in the same run. docs/testing.md has the method.
//
// Usage: bench_enqueue [FOLDER]    FOLDER holds libcudart and libnccl, if not the system's.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bare_loop.h"
#include "base/arena.h"
#include "base/units.h"
#include "nccl/driver.h"
#include "real/real.h"
#include "rehearse/rehearse.h"
#include "runtime/job.h"

#define BAR 1.1

enum {
  ROUNDS = 31,
  LISTEN_MILLISECONDS = 5, // a worker's
  EXIT_UNAVAILABLE = 4
};

// Out of place, since NCCL does nothing for one rank in place. The pause lets the backend collect
// the first burst's events, which the second then uses again, as in a long run.
#define SCENARIO                                                               \
  "{scenario: 1, devices: %d, processes: 1,"                                   \
  " buffers: {x: {type: f32, count: %d, init: 0}, y: {type: f32, count: %d}}," \
  " thunks: [{repeat: {times: 2, do: ["                                        \
  "   {repeat: {times: %d, do: [{all_reduce: {in: x, out: y}}]}},"             \
  "   {sync: {}}, {sleep: {time: %dms}}]}}]}"

typedef struct runtime_loop {
  int rank_count;
  rh_context *context;
  rh_job *job;
  rh_backend *backend;
  rh_cluster *cluster;

  // Of the latest round.
  int calls[MOST_RANKS];
  rh_nanoseconds span;
} runtime_loop;

// A stream's ops come in order.
static rh_status take_ops(void *state, const rh_op *ops, size_t op_count,
                          const rh_host_progress *hosts, size_t host_count) {
  (void)hosts;
  (void)host_count;
  runtime_loop *loop = state;
  for (size_t i = 0; i < op_count; i++) {
    if (!ops[i].ranks || !ops[i].stream)
      continue;
    const int call = loop->calls[ops[i].device.value]++;
    if (call == BURST)
      loop->span -= ops[i].enqueued;
    if (call == 2 * BURST - 1)
      loop->span += ops[i].enqueued;
  }
  return RH_OK;
}

static rh_status idle(void *state) {
  (void)state;
  poll(NULL, 0, LISTEN_MILLISECONDS);
  return RH_OK;
}

static rh_status outcome_of(const runtime_loop *loop) {
  const rh_result *result = rh_cluster_result(loop->cluster);
  return result->outcome == RH_OUTCOME_COMPLETED ? RH_OK
                                                 : RH_FAIL(RH_UNAVAILABLE, "%s", result->message);
}

static rh_status build_job(runtime_loop *loop) {
  char text[sizeof SCENARIO + 64];
  rh_scenario *scenario;
  snprintf(text, sizeof text, SCENARIO, loop->rank_count, ELEMENTS, ELEMENTS, BURST,
           PAUSE_MILLISECONDS);
  RH_TRY(rh_scenario_parse("enqueue", text, strlen(text), &scenario));
  const rh_status status = rh_scenario_build(scenario, loop->context, NULL, 0, &loop->job);
  rh_scenario_destroy(scenario);
  return status;
}

// All ranks are in this process, so there is nobody to announce anything to.
static rh_status runtime_loop_open(runtime_loop *loop, rh_nccl_driver *driver, int rank_count) {
  *loop = (runtime_loop){rank_count};
  RH_TRY(rh_context_create(&loop->context));
  RH_TRY(build_job(loop));
  const rh_real_setup setup = {.driver = &driver->base,
                               .link = {loop, .report = take_ops, .listen = idle},
                               .devices = loop->job->assignment.devices,
                               .ordinal_count = rank_count,
                               .clock = RH_CLOCK_GPU};
  RH_TRY(rh_real_create(loop->context, &setup, &loop->backend));
  RH_TRY(rh_cluster_create(loop->job, loop->backend, &(rh_cluster_options){.record_all = true},
                           &loop->cluster));
  return outcome_of(loop);
}

static rh_status runtime_loop_round(runtime_loop *loop, rh_nanoseconds *span) {
  memset(loop->calls, 0, sizeof loop->calls);
  loop->span = 0;
  RH_TRY(rh_real_set_epoch(loop->backend, rh_wall_time()));
  rh_cluster_start(loop->cluster, loop->job->programs.items[0], NULL);
  rh_cluster_drive(loop->cluster);
  RH_TRY(outcome_of(loop));
  for (int i = 0; i < loop->rank_count; i++)
    if (loop->calls[i] != 2 * BURST)
      return RH_FAIL(RH_INTERNAL, "rank %d finished %d calls of %d", i, loop->calls[i], 2 * BURST);
  *span = loop->span;
  return RH_OK;
}

static void runtime_loop_close(runtime_loop *loop) {
  rh_cluster_destroy(loop->cluster);
  rh_backend_destroy(loop->backend);
  rh_context_destroy(loop->context);
}

static int compare_numbers(const void *a, const void *b) {
  return RH_ORDER(*(const double *)a, *(const double *)b);
}

static void print_line(const char *what, double values[ROUNDS]) {
  qsort(values, ROUNDS, sizeof *values, compare_numbers);
  printf("  %7.3f (%.3f to %.3f) %s\n", values[ROUNDS / 2], values[ROUNDS / 4],
         values[ROUNDS - 1 - ROUNDS / 4], what);
}

// The three take turns, so that a change in the machine's speed touches all of them.
static rh_status measure(rh_nccl_driver *driver, int rank_count) {
  static bare_loop bare; // a failure can leave threads that use these
  static runtime_loop runtime;
  double costs[3][ROUNDS];
  double ratios[2][ROUNDS];
  RH_TRY(bare_loop_open(&bare, &driver->library, rank_count));
  RH_TRY(runtime_loop_open(&runtime, driver, rank_count));
  for (int round = 0; round < ROUNDS; round++) {
    rh_nanoseconds spans[3] = {0};
    RH_TRY(bare_loop_round(&bare, false, &spans[0]));
    RH_TRY(bare_loop_round(&bare, true, &spans[1]));
    RH_TRY(runtime_loop_round(&runtime, &spans[2]));
    for (int i = 0; i < 3; i++)
      costs[i][round] = (double)spans[i] / 1e3 / rank_count / (BURST - 1);
    for (int i = 0; i < 2; i++)
      ratios[i][round] = costs[2][round] / costs[i][round];
  }
  runtime_loop_close(&runtime);
  printf("%d x %s: median (and quartiles) of %d rounds; the bar is %g times\n", rank_count,
         driver->gpu_name, ROUNDS, BAR);
  print_line("us a call in the plain loop", costs[0]);
  print_line("us a call in the loop with events", costs[1]);
  print_line("us a call in the runtime", costs[2]);
  print_line("times the plain loop", ratios[0]);
  print_line("times the loop with events", ratios[1]);
  fflush(stdout);
  return RH_OK;
}

static rh_status run(const char *folder) {
  static rh_nccl_driver driver;
  RH_TRY(rh_nccl_driver_open(folder, &driver));
  printf("Enqueuing all-reduces of %zu bytes, with NCCL %d and CUDA %d\n", ELEMENTS * sizeof(float),
         driver.features.nccl_version, driver.cuda_version);
  if (driver.library.is_lookalike)
    printf("These are the look-alike's figures, which say nothing about a GPU\n");
  for (int ranks = 1; ranks <= MOST_RANKS && ranks <= driver.gpu_count; ranks++)
    RH_TRY(measure(&driver, ranks));
  return RH_OK;
}

// It leaves as a worker does: CUDA's exit handlers can wait for communicators that are still open.
int main(int count, char **words) {
  const rh_status status = run(count > 1 ? words[1] : NULL);
  fflush(stdout);
  if (rh_failed(status))
    fprintf(stderr, "bench_enqueue: %s\n", rh_status_message(status));
  _exit(rh_failed(status) ? EXIT_UNAVAILABLE : EXIT_SUCCESS);
}
