#include "sim/plan/simulate.h"

#include "runtime/context/context.h"
#include "sim/model/breakdown.h"
#include "sim/plan/compile.h"
#include "sim/plan/hosts.h"
#include "sim/plan/record.h"

// A plan grows with the turns that differ, and the engine's memory does not. So a plan gets only
// this much.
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

// A plan follows no data, and its hosts do not compete.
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
static rh_status run_trial(rh_plan_run *run) {
  while (run->awaits && has_tasks(run->engine)) {
    RH_TRY(rh_engine_run_plain_tasks(run->engine, TASKS_PER_TURN));
    RH_TRY(rh_engine_check_time(run->engine));
  }
  return run->awaits ? RH_DECLINE("the job may hang while it connects") : RH_OK;
}

static rh_status expect_ops(rh_plan_run *run, double *total) {
  const rh_job_plan *plan = run->plan;
  double *counts;
  RH_TRY(RH_NEW(&run->arena, counts, run->result->device_count));
  for (uint32_t d = 0; d < run->result->device_count; d++) {
    const rh_plan_code *code = plan->devices[plan->fold ? plan->fold->class_of[d] : d].code;
    *total += counts[d] = code ? code->ops : 0;
  }
  return rh_result_expect_ops(run->result, counts);
}

static rh_status run_timed(rh_plan_run *run) {
  const rh_job_plan *plan = run->plan;
  double ops = 0;
  RH_TRY(expect_ops(run, &ops));
  while (has_tasks(run->engine)) {
    rh_context_report_progress(plan->job->context, (double)run->result->op_total / (ops + 1));
    RH_TRY(rh_engine_run_plain_tasks(run->engine, TASKS_PER_TURN));
    RH_TRY(rh_engine_check_time(run->engine));
  }
  return run->unfinished ? RH_DECLINE("the job hangs") : RH_OK;
}

static rh_status run_hosts(rh_plan_run *run) {
  const rh_job_plan *plan = run->plan;
  for (uint32_t d = 0; d < plan->device_count; d++)
    if (plan->devices[d].code)
      RH_TRY(rh_plan_host_start(run, &plan->devices[d]));
  if (run->is_trial)
    return run_trial(run);
  const rh_status status = run_timed(run);
  rh_plan_add_tallies(run);
  return status;
}

// A trial stops in the middle.
static void reset(rh_job_plan *plan) {
  plan->engine->state.event_queue = (rh_event_queue){0};
  for (uint32_t d = 0; d < plan->device_count; d++)
    plan->devices[d].model->busy = plan->devices[d].model->computing = (rh_busy_time){0};
  for (size_t i = 0; i < plan->cliques.count; i++) {
    rh_plan_clique *clique = plan->cliques.items[i];
    *clique = (rh_plan_clique){clique->devices, clique->folded, clique->size};
  }
  for (size_t i = 0; i < plan->routes.count; i++) {
    plan->routes.items[i]->first = NULL;
    plan->routes.items[i]->messages = 0;
  }
  for (size_t i = 0; i < plan->meetings.count; i++)
    *plan->meetings.items[i] = (rh_plan_meeting){plan->meetings.items[i]->size};
}

static rh_status run_pass(rh_job_plan *plan, bool is_trial) {
  rh_engine *engine = plan->engine;
  rh_plan_run run = {plan,
                     engine,
                     rh_simulation_of(engine),
                     engine->state.setup.result,
                     &engine->state.critical_path,
                     .arena.budget = plan->arena.budget,
                     .is_trial = is_trial,
                     .awaits = plan->awaits};
  run.latest_node = &(rh_path_node){.references = 1};
  reset(plan);
  run.sim->plan_run = &run;
  const rh_status status = run_hosts(&run);
  run.sim->plan_run = NULL;
  rh_arena_free(&run.arena);
  return status;
}

// Connecting blocks a host but moves no clock, so a trial first shows that it does not hang.
static rh_status compile_and_run(rh_job_plan *plan, const rh_run_options *options) {
  RH_TRY(rh_plan_compile(plan, options));
  if (plan->awaits)
    RH_TRY(run_pass(plan, true));
  RH_TRY(run_pass(plan, false));
  return rh_breakdown_compute(plan->engine);
}

rh_status rh_plan_simulate(rh_engine *engine, const rh_job *job, const rh_run_options *options) {
  RH_TRY(check_options(engine, options));
  RH_TRY(check_job(job));
  rh_budget *whole = engine->state.setup.budget;
  const uint64_t most =
      MOST_BYTES + (uint64_t)MOST_BYTES_PER_DEVICE * job->assignment.devices->count;
  rh_budget budget = {.memory = RH_MIN_OF(whole->memory / 2, most)};
  whole->memory -= budget.memory;
  const rh_fold *fold = engine->state.fold;
  rh_job_plan plan = {job, engine, .arena.budget = &budget, .fold = fold,
                      .device_count =
                          fold ? (uint32_t)fold->classes.count : job->assignment.devices->count};
  const rh_status status = compile_and_run(&plan, options);
  rh_arena_free(&plan.arena);
  return status;
}
