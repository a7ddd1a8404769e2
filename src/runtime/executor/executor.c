#include "runtime/executor/executor.h"

#include "base/units.h"
#include "runtime/context/context.h"
#include "runtime/job/site.h"

// After this many steps an executor lets others run, and lets its backend check the time limit.
enum {
  STEPS_PER_RESUME = 4096
};

#define DEFAULT_COLLECTIVE_TIMEOUT (1800 * RH_SECOND)

rh_status rh_check_table_version(const char *owner, uint32_t version) {
  if (version <= RH_TABLE_VERSION)
    return RH_OK;
  return RH_FAIL(RH_UNIMPLEMENTED,
                 "the table of %s has version %u, but this library knows only up to %d", owner,
                 version, RH_TABLE_VERSION);
}

static rh_status complete_options(const rh_executor_spec *spec, rh_run_options *options) {
  *options = spec->options;
  options->exclusive_lock |= spec->program->exclusive_lock;
  options->skip_collectives |= spec->program->skip_collectives;
  if (options->collective_timeout <= 0)
    options->collective_timeout = DEFAULT_COLLECTIVE_TIMEOUT;
  if (!options->collectives)
    RH_TRY(rh_registry_find(spec->process->context, spec->device->backend->platform,
                            options->collectives_name, &options->collectives));
  return rh_check_table_version(options->collectives->name, options->collectives->table->version);
}

rh_status rh_executor_create(const rh_executor_spec *spec, rh_executor **executor) {
  const rh_program *program = spec->program;
  const rh_assignment *assignment = &program->job->assignment;
  rh_logical_id id;
  RH_TRY(rh_job_seal(program->job));
  RH_TRY(rh_assignment_find(assignment, spec->device->id, &id));
  rh_executor *created;
  RH_TRY(RH_NEW(spec->process->arena, created, 1));
  *created = (rh_executor){
      .program = program,
      .run_id = spec->run_id,
      .process = spec->process,
      .arena = spec->process->arena,
      .backend = spec->device->backend->table,
      .observer = rh_registry_extension(spec->process->context, spec->device->backend).observer,
      .buffers = spec->buffers,
      .result = spec->result,
      .budget = spec->budget,
  };
  RH_TRY(complete_options(spec, &created->options));
  // What each step reads lies together.
  RH_TRY(RH_NEW(created->arena, created->variables, program->variable_count));
  RH_TRY(RH_NEW(created->arena, created->frames, program->deepest_block + 1));
  RH_TRY(RH_NEW(created->arena, created->cliques.bindings, program->slots.count));
  RH_TRY(RH_NEW(created->arena, created->streams, program->streams.count));
  rh_job_bind_device(program->job, id.replica * assignment->partitions + id.partition,
                     created->variables);
  *executor = created;
  return created->backend->create_host(spec->device, created, &created->host);
}

rh_status rh_executor_run_after(rh_executor *executor, rh_executor *earlier) {
  return RH_PUSH(executor->arena, executor->earlier, earlier);
}

const rh_cliques *rh_executor_cliques(const rh_executor *executor) {
  return &executor->cliques;
}

const rh_thunk *rh_executor_thunk(const rh_executor *executor) {
  return executor->depth ? executor->frames[executor->depth - 1].thunk : NULL;
}

rh_site rh_executor_site(const rh_executor *executor, const rh_thunk *thunk) {
  rh_site site = {0};
  if (thunk)
    rh_executor_locate(executor, thunk, &site);
  return site;
}

rh_status rh_executor_synchronize(rh_executor *executor, rh_stream *stream) {
  RH_TRY(executor->backend->synchronize(executor->host, stream, rh_begin_call(executor)));
  return rh_await_call(executor, stream ? RH_WAIT_STREAM : RH_WAIT_DEVICE,
                       stream ? stream->name : NULL);
}

static rh_status wait_for_earlier(rh_executor *executor) {
  for (; executor->progress < executor->earlier.count; executor->progress++) {
    rh_executor *earlier = executor->earlier.items[executor->progress];
    if (earlier->phase != RH_PHASE_FINISHED) {
      rh_park(executor, &earlier->followers,
              (rh_wait){RH_WAIT_PROGRAM, earlier->program->name, earlier});
      break;
    }
    rh_executor_note_taken(executor, earlier);
  }
  return RH_OK;
}

rh_status rh_executor_initialize(rh_executor *executor) {
  const rh_program *program = executor->program;
  RH_TRY(RH_NEW(executor->arena, executor->events, program->event_count));
  RH_TRY(RH_NEW(executor->arena, executor->is_recorded, program->event_count));
  RH_TRY(RH_NEW(executor->arena, executor->graph_inputs, program->graph_count));
  RH_TRY(RH_NEW(executor->arena, executor->compute_regions, program->most_compute_slices));
  for (size_t i = 0; i < program->streams.count; i++)
    RH_TRY(executor->backend->create_stream(executor->host, program->streams.items[i],
                                            &executor->streams[i]));
  for (size_t i = 0; i < program->event_count; i++)
    RH_TRY(executor->backend->create_event(executor->host, &executor->events[i]));
  executor->frames[executor->depth++] = (rh_frame){.thunk = program->block.first};
  return RH_OK;
}

static rh_status check_non_member(const rh_executor *executor, const rh_thunk *thunk) {
  bool runs = false;
  if (!thunk->when || !(thunk->when->reads & RH_BY_RANK))
    RH_TRY(rh_evaluate_condition(thunk->when, executor->variables, &runs));
  if (!runs)
    return RH_OK;
  return RH_FAIL(RH_INTERNAL,
                 "the device has no group in clique %s; add it to one, or skip the thunk with "
                 "'when: rank >= 0'",
                 thunk->clique_def->name);
}

static inline rh_status evaluate_guard(rh_executor *executor, const rh_thunk *thunk, bool *runs) {
  if (thunk->clique_def) {
    const rh_bound_clique *binding = &executor->cliques.bindings[thunk->slot];
    const bool is_skipped =
        executor->options.skip_collectives && thunk->info.kind != RH_THUNK_BARRIER;
    if (is_skipped || !binding->devices) {
      *runs = false;
      return is_skipped ? RH_OK : check_non_member(executor, thunk);
    }
    executor->variables[RH_VARIABLE_RANK] = binding->rank.value;
    executor->variables[RH_VARIABLE_RANKS] = binding->devices->count;
  }
  if (thunk->class->place == RH_ON_HOST)
    executor->host_thunk_start = executor->backend->now(executor->host);
  return thunk->when ? rh_evaluate_condition(thunk->when, executor->variables, runs) : RH_OK;
}

rh_status rh_executor_evaluate_guard(rh_executor *executor, const rh_thunk *thunk, bool *runs) {
  return evaluate_guard(executor, thunk, runs);
}

static rh_status record_host_thunk(rh_executor *executor, const rh_thunk *thunk) {
  const rh_nanoseconds start = executor->host_thunk_start;
  const rh_op op = {
      .site = rh_executor_site(executor, thunk),
      .device = executor->host->device->id,
      .ranks = thunk->clique_def ? executor->cliques.bindings[thunk->slot].devices->count : 0,
      .enqueued = start,
      .started = start,
      .arrived = start,
      .finished = executor->backend->now(executor->host),
  };
  return rh_result_add_op(executor->result, &op);
}

// Leaves `*frame` at the frame that is innermost afterwards, or at NULL if the executor is parked.
static inline rh_status step(rh_executor *executor, rh_frame **frame) {
  rh_frame *own = *frame;
  const rh_thunk *thunk = own->thunk;
  const uint32_t depth = executor->depth;
  bool runs = true;
  if (own->stage == 0)
    RH_TRY(evaluate_guard(executor, thunk, &runs));
  if (runs && executor->is_gated) {
    RH_TRY(rh_executor_ask(executor, (rh_host_action){RH_ACTION_THUNK, thunk, own->stage}));
    if (rh_is_parked(executor)) {
      *frame = NULL;
      return RH_OK;
    }
  }
  if (runs) {
    RH_TRY(thunk->class->execute(executor, thunk, own));
    if (rh_is_parked(executor) || executor->depth > depth) {
      own->stage += own->stage == 0;
      *frame = rh_is_parked(executor) ? NULL : own + 1;
      return RH_OK;
    }
    if (thunk->class->place == RH_ON_HOST)
      RH_TRY(record_host_thunk(executor, thunk));
  }
  own->thunk = thunk->next;
  own->stage = 0;
  return RH_OK;
}

rh_status rh_step_limit_failure(void) {
  return RH_FAIL_BECAUSE(RH_RESOURCE_EXHAUSTED, RH_REASON_STEP_LIMIT, "the step limit ran out");
}

static rh_status execute(rh_executor *executor) {
  const rh_host *host = executor->host;
  rh_budget *budget = executor->budget;
  rh_frame *frame = executor->depth ? &executor->frames[executor->depth - 1] : NULL;
  for (int steps = STEPS_PER_RESUME; frame; steps--) {
    if (!frame->thunk && --executor->depth == 0)
      break;
    frame -= !frame->thunk;
    if (host->should_yield || steps == 0)
      break;
    if (budget->steps == 0)
      RH_TRY(budget->renew ? budget->renew(budget) : rh_step_limit_failure());
    budget->steps--;
    if (executor->while_depth)
      budget->steps_in_while++;
    RH_TRY(step(executor, &frame));
  }
  return RH_OK;
}

// As in XLA, the locks go once the work is enqueued, not once it is done.
static rh_status unlock(rh_executor *executor) {
  // The last call may still block the host, which only another program can notice.
  if (executor->program->job->programs.count > 1)
    RH_TRY(rh_executor_ask(executor, (rh_host_action){.kind = RH_ACTION_END}));
  if (rh_is_parked(executor))
    return RH_OK;
  rh_cliques_unlock(executor);
  rh_gpu_lock_release(executor);
  return RH_OK;
}

static rh_status drain(rh_executor *executor) {
  while (!rh_is_parked(executor) && executor->progress < executor->program->streams.count)
    RH_TRY(rh_executor_synchronize(executor, executor->streams[executor->progress++]));
  return rh_is_parked(executor)
             ? RH_OK
             : rh_executor_ask(executor, (rh_host_action){.kind = RH_ACTION_FINISH});
}

static rh_status advance(rh_executor *executor) {
  static rh_status (*const phases[RH_PHASE_FINISHED])(rh_executor *) = {
      [RH_PHASE_FOLLOW] = wait_for_earlier,
      [RH_PHASE_LOCK_GPU] = rh_gpu_lock_take,
      [RH_PHASE_PREPARE] = rh_cliques_prepare,
      [RH_PHASE_ACQUIRE] = rh_cliques_acquire,
      [RH_PHASE_INITIALIZE] = rh_executor_initialize,
      [RH_PHASE_EXECUTE] = execute,
      [RH_PHASE_UNLOCK] = unlock,
      [RH_PHASE_DRAIN] = drain,
  };
  if (executor->call.code != RH_CODE_OK)
    return rh_completion_status(&executor->call);
  for (; executor->phase < RH_PHASE_FINISHED; executor->phase++, executor->progress = 0) {
    RH_TRY(phases[executor->phase](executor));
    if (rh_is_parked(executor) || (executor->phase == RH_PHASE_EXECUTE && executor->depth))
      return RH_OK;
  }
  executor->wait.kind = RH_WAIT_FINISHED;
  rh_executor_note_given(executor, executor);
  rh_wake_all(&executor->followers);
  return RH_OK;
}

rh_status rh_executor_resume(rh_executor *executor, rh_wait *wait) {
  const rh_status status = rh_is_parked(executor) ? RH_OK : advance(executor);
  *wait = executor->wait;
  if (!rh_failed(status))
    return RH_OK;
  *wait = executor->wait = (rh_wait){.kind = RH_WAIT_FINISHED};
  return rh_site_blame(status, rh_executor_site(executor, rh_executor_thunk(executor)),
                       executor->host->device->id);
}
