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
#include "real/backend.h"
#include "real/nccl/driver.h"
#include "rehearse/rehearse.h"
#include "runtime/job/job.h"

#define BAR 1.1

enum {
  ROUNDS = 101,
  LOOKALIKE_ROUNDS = 5,    // its calls are slow, and its figures say nothing
  LISTEN_MILLISECONDS = 5, // a worker's
  EXIT_UNAVAILABLE = 4
};

// Out of place, since NCCL does nothing for one rank in place.
#define SCENARIO                                                               \
  "{scenario: 1, devices: %d, processes: 1,"                                   \
  " buffers: {x: {type: f32, count: %d, init: 0}, y: {type: f32, count: %d}}," \
  " thunks: [{repeat: {times: 2, do: ["                                        \
  "   {repeat: {times: %d, do: [{all_reduce: {in: x, out: y}}]}},"             \
  "   {sync: {stream: main}}]}}]}"

typedef struct runtime_loop {
  int rank_count;
  rh_context *context;
  rh_job *job;
  rh_backend *backend;
  rh_cluster *cluster;

  // Of the latest round.
  int stamps;
  rh_nanoseconds span;
} runtime_loop;

// The second burst lies between the two syncs, which are timed under any policy.
static rh_status take_ops(void *state, const rh_op *ops, size_t op_count,
                          const rh_host_progress *hosts, size_t host_count) {
  (void)hosts;
  (void)host_count;
  runtime_loop *loop = state;
  for (const rh_op *op = ops; op < ops + op_count; op++) {
    if (rh_thunk_get_info(op->site.thunk)->kind != RH_THUNK_SYNC)
      continue;
    loop->span += op->site.iterations[0] == 0 ? -op->finished : op->started;
    loop->stamps++;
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
  snprintf(text, sizeof text, SCENARIO, loop->rank_count, ELEMENTS, ELEMENTS, BURST);
  RH_TRY(rh_scenario_parse("enqueue", text, strlen(text), &scenario));
  const rh_status status = rh_scenario_build(scenario, loop->context, NULL, 0, &loop->job);
  rh_scenario_destroy(scenario);
  return status;
}

// All ranks are in this process, so there is nobody to announce anything to.
static rh_status runtime_loop_open(runtime_loop *loop, rh_nccl_driver *driver, int rank_count,
                                   rh_timing_policy timing) {
  *loop = (runtime_loop){rank_count};
  RH_TRY(rh_context_create(&loop->context));
  RH_TRY(build_job(loop));
  const rh_real_setup setup = {.driver = &driver->base,
                               .channel = {loop, .report = take_ops, .poll_messages = idle},
                               .devices = loop->job->assignment.devices,
                               .ordinal_count = rank_count,
                               .clock = RH_CLOCK_GPU,
                               .timing = timing};
  RH_TRY(rh_real_create(loop->context, &setup, &loop->backend));
  RH_TRY(rh_cluster_create(loop->job, loop->backend, &(rh_cluster_options){.record_all = true},
                           &loop->cluster));
  return outcome_of(loop);
}

static rh_status runtime_loop_round(runtime_loop *loop, rh_nanoseconds *span) {
  loop->span = loop->stamps = 0;
  RH_TRY(rh_real_set_epoch(loop->backend, rh_wall_time()));
  rh_cluster_start(loop->cluster, loop->job->programs.items[0], NULL);
  rh_cluster_drive(loop->cluster);
  RH_TRY(outcome_of(loop));
  if (loop->stamps != 2 * loop->rank_count)
    return RH_FAIL(RH_INTERNAL, "%d ranks gave %d times", loop->rank_count, loop->stamps);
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

static int rounds = ROUNDS;

static void print_line(const char *what, double values[ROUNDS]) {
  qsort(values, (size_t)rounds, sizeof *values, compare_numbers);
  printf("  %7.3f (%.3f to %.3f) %s\n", values[rounds / 2], values[rounds / 4],
         values[rounds - 1 - rounds / 4], what);
}

static rh_status measure_policy(rh_nccl_driver *driver, bare_loop *bare, rh_timing_policy timing) {
  static runtime_loop runtime; // a failure can leave threads that use it
  const bool has_events = timing == RH_TIME_OPS;
  double bare_costs[ROUNDS];
  double costs[ROUNDS];
  double ratios[ROUNDS];
  RH_TRY(runtime_loop_open(&runtime, driver, bare->rank_count, timing));
  // The two take turns, so that a change in the machine's speed touches both.
  for (int round = 0; round < rounds; round++) {
    rh_nanoseconds bare_span = 0;
    rh_nanoseconds span = 0;
    RH_TRY(bare_loop_round(bare, has_events, &bare_span));
    RH_TRY(runtime_loop_round(&runtime, &span));
    bare_costs[round] = (double)bare_span / 1e3 / bare->rank_count / BURST;
    costs[round] = (double)span / 1e3 / bare->rank_count / BURST;
    ratios[round] = costs[round] / bare_costs[round];
  }
  runtime_loop_close(&runtime);
  print_line(has_events ? "us a call in the loop with events" : "us a call in the plain loop",
             bare_costs);
  print_line(has_events ? "us a call under --timing op" : "us a call under --timing none", costs);
  print_line(has_events ? "times the loop with events" : "times the plain loop", ratios);
  fflush(stdout);
  return RH_OK;
}

static rh_status measure(rh_nccl_driver *driver, int rank_count) {
  static bare_loop bare; // a failure can leave threads that use it
  printf("%d x %s: median (and quartiles) of %d rounds; the bar is %g times\n", rank_count,
         driver->gpu_name, rounds, BAR);
  RH_TRY(bare_loop_open(&bare, &driver->library, rank_count));
  RH_TRY(measure_policy(driver, &bare, RH_TIME_NOTHING));
  return measure_policy(driver, &bare, RH_TIME_OPS);
}

static rh_status run(const char *folder) {
  static rh_nccl_driver driver;
  RH_TRY(rh_nccl_driver_open(folder, &driver));
  printf("Enqueuing all-reduces of %zu bytes, with NCCL %d and CUDA %d\n", ELEMENTS * sizeof(float),
         driver.features.nccl_version, driver.cuda_version);
  rounds = driver.library.is_lookalike ? LOOKALIKE_ROUNDS : ROUNDS;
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
