#include "sim/compiled/simulate.h"

#include "runtime/context/context.h"
#include "sim/compiled/compile.h"
#include "sim/compiled/hosts.h"
#include "sim/compiled/record.h"
#include "sim/model/breakdown.h"

// A compiled job grows with the turns that differ, and the engine's memory does not. So it gets
// only this much.
enum {
  MOST_BYTES = 128 << 20,
  MOST_BYTES_PER_DEVICE = 16 << 10,
  TASKS_PER_TURN = 1024
};

static rh_status check_options(const rh_engine *engine, const rh_run_options *options) {
  rh_collectives *collectives = options->collectives;
  if (!collectives)
    RH_TRY(rh_registry_find(engine->context, engine->backend.platform, options->collectives_name,
                            &collectives));
  return collectives == &engine->collectives && !options->clique_id_callback.function
             ? RH_OK
             : RH_DECLINE("the caller takes part in the collectives");
}

// A compiled job follows no data, and its hosts do not compete.
static rh_status check_job(const rh_job *job) {
  for (size_t i = 0; i < job->buffers.count; i++)
    if (job->buffers.items[i]->affects_control_flow)
      return RH_DECLINE("control depends on data");
  for (size_t i = 0; i < job->buffers.count; i++)
    if (job->buffers.items[i]->is_tracked)
      return RH_DECLINE("an expectation may read undefined elements");
  for (size_t i = 0; i < job->thunks.count; i++)
    if (job->thunks.items[i]->info.kind == RH_THUNK_LOCK ||
        job->thunks.items[i]->info.kind == RH_THUNK_UNLOCK)
      return RH_DECLINE("a program has a mutex");
  if (rh_job_has_teardown(job))
    return RH_DECLINE("a clique may be aborted, or a device lost");
  if (job->programs.count > 1 && job->process_count < job->assignment.devices->count)
    return RH_DECLINE("programs may compete for a clique's lock");
  if (job->assumptions.values[RH_SEND_BUFFERING] ||
      rh_job_may_fill_queue(job, job->assumptions.values[RH_LAUNCH_QUEUE]))
    return RH_DECLINE("sends are buffered, or the launch queue may fill");
  return RH_OK;
}

static bool has_tasks(const rh_engine *engine) {
  return engine->state.event_queue.heap.count || engine->state.last_of_moment;
}

// Once the last connection is made, the rest hangs only if the timed run does.
static rh_status run_trial(rh_compiled_run *run) {
  while (run->awaits && has_tasks(run->engine)) {
    RH_TRY(rh_engine_run_plain_tasks(run->engine, TASKS_PER_TURN));
    RH_TRY(rh_engine_check_time(run->engine));
  }
  return run->awaits ? RH_DECLINE("the job may hang while it connects") : RH_OK;
}

static rh_status expect_ops(rh_compiled_run *run, double *total) {
  const rh_compiled_job *compiled = run->compiled;
  double *counts;
  RH_TRY(RH_NEW(&run->arena, counts, run->result->device_count));
  for (uint32_t d = 0; d < run->result->device_count; d++) {
    const rh_compiled_code *code =
        compiled->devices[compiled->fold ? compiled->fold->class_of[d] : d].code;
    *total += counts[d] = code ? code->ops : 0;
  }
  return rh_result_expect_ops(run->result, counts);
}

static rh_status run_timed(rh_compiled_run *run) {
  const rh_compiled_job *compiled = run->compiled;
  double ops = 0;
  RH_TRY(expect_ops(run, &ops));
  while (has_tasks(run->engine)) {
    rh_context_report_progress(compiled->job->context, (double)run->result->op_total / (ops + 1));
    RH_TRY(rh_engine_run_plain_tasks(run->engine, TASKS_PER_TURN));
    RH_TRY(rh_engine_check_time(run->engine));
  }
  return run->unfinished ? RH_DECLINE("the job hangs") : RH_OK;
}

static rh_status run_hosts(rh_compiled_run *run) {
  const rh_compiled_job *compiled = run->compiled;
  for (uint32_t d = 0; d < compiled->device_count; d++)
    if (compiled->devices[d].code)
      RH_TRY(rh_compiled_host_start(run, &compiled->devices[d]));
  if (run->is_trial)
    return run_trial(run);
  const rh_status status = run_timed(run);
  rh_compiled_add_tallies(run);
  return status;
}

// A trial stops in the middle.
static void reset(rh_compiled_job *compiled) {
  compiled->engine->state.event_queue = (rh_event_queue){0};
  for (uint32_t d = 0; d < compiled->device_count; d++)
    compiled->devices[d].model->busy = compiled->devices[d].model->computing = (rh_busy_time){0};
  for (size_t i = 0; i < compiled->cliques.count; i++) {
    rh_compiled_clique *clique = compiled->cliques.items[i];
    *clique = (rh_compiled_clique){clique->devices, clique->folded, clique->size};
  }
  for (size_t i = 0; i < compiled->routes.count; i++) {
    compiled->routes.items[i]->first = NULL;
    compiled->routes.items[i]->messages = 0;
  }
  for (size_t i = 0; i < compiled->meetings.count; i++)
    *compiled->meetings.items[i] = (rh_compiled_meeting){compiled->meetings.items[i]->size};
}

static rh_status run_pass(rh_compiled_job *compiled, bool is_trial) {
  rh_engine *engine = compiled->engine;
  rh_compiled_run run = {compiled,
                         engine,
                         rh_simulation_of(engine),
                         engine->state.setup.result,
                         &engine->state.critical_path,
                         .arena.budget = compiled->arena.budget,
                         .is_trial = is_trial,
                         .awaits = compiled->awaits};
  run.latest_node = &(rh_path_node){.references = 1};
  reset(compiled);
  run.sim->compiled_run = &run;
  const rh_status status = run_hosts(&run);
  run.sim->compiled_run = NULL;
  rh_arena_free(&run.arena);
  return status;
}

// Connecting blocks a host but moves no clock, so a trial first shows that it does not hang.
static rh_status compile_and_run(rh_compiled_job *compiled, const rh_run_options *options) {
  RH_TRY(rh_compile_job(compiled, options));
  if (compiled->awaits)
    RH_TRY(run_pass(compiled, true));
  RH_TRY(run_pass(compiled, false));
  return rh_breakdown_compute(compiled->engine);
}

rh_status rh_compiled_simulate(rh_engine *engine, const rh_job *job,
                               const rh_run_options *options) {
  RH_TRY(check_options(engine, options));
  RH_TRY(check_job(job));
  rh_budget *whole = engine->state.setup.budget;
  const uint64_t most =
      MOST_BYTES + (uint64_t)MOST_BYTES_PER_DEVICE * job->assignment.devices->count;
  rh_budget budget = {.memory = RH_MIN_OF(whole->memory / 2, most)};
  whole->memory -= budget.memory;
  const rh_fold *fold = engine->state.fold;
  rh_compiled_job compiled = {job, engine, .arena.budget = &budget, .fold = fold,
                              .device_count = fold ? (uint32_t)fold->classes.count
                                                   : job->assignment.devices->count};
  const rh_status status = compile_and_run(&compiled, options);
  rh_arena_free(&compiled.arena);
  return status;
}
