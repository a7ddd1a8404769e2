#include "runtime/executor.h"

#include "base/units.h"
#include "runtime/site.h"

// After this many steps an executor lets others run, and its driver look at the clock.
enum {
  STEPS_PER_TURN = 4096
};

#define DEFAULT_COLLECTIVE_TIMEOUT (1800 * RH_SECOND)

rh_status rh_run_options_global_id(const rh_run_options *options, uint32_t ordinal,
                                   rh_device_id *device) {
  const rh_device_list *map = options->global_device_ids;
  if (map && ordinal >= map->count)
    return RH_FAIL(RH_NOT_FOUND, "local device %u has no global id", ordinal);
  *device = map ? map->ids[ordinal] : (rh_device_id){(int32_t)ordinal};
  return RH_OK;
}

static rh_status complete_options(const rh_executor_spec *spec, rh_run_options *options) {
  *options = spec->options;
  options->exclusive_lock |= spec->program->exclusive_lock;
  options->skip_collectives |= spec->program->skip_collectives;
  if (options->collective_timeout <= 0)
    options->collective_timeout = DEFAULT_COLLECTIVE_TIMEOUT;
  if (options->collectives)
    return RH_OK;
  return rh_registry_find(spec->process->context, spec->device->backend->platform,
                          options->collectives_name, &options->collectives);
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
      .buffers = spec->buffers,
      .result = spec->result,
      .budget = spec->budget,
  };
  RH_TRY(complete_options(spec, &created->options));
  RH_TRY(RH_NEW(created->arena, created->variables, program->variable_count));
  RH_TRY(RH_NEW(created->arena, created->frames, program->deepest_block + 1));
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
  rh_site site = {.thunk = thunk};
  const rh_loop *loop = thunk ? thunk->home->loop : NULL;
  for (size_t i = 0; loop && i < RH_SITE_LOOPS; i++, loop = loop->outer)
    site.iterations[i] = (uint32_t)RH_LESSER(executor->variables[loop->variable], UINT32_MAX);
  return site;
}

void rh_executor_enter(rh_executor *executor, const rh_thunk *thunk, size_t block) {
  executor->frames[executor->depth++] =
      (rh_frame){.thunk = block < thunk->blocks.count ? thunk->blocks.items[block]->first : NULL};
}

rh_status rh_executor_synchronize(rh_executor *executor, rh_stream *stream) {
  RH_TRY(executor->backend->synchronize(executor->host, stream, rh_begin_call(executor)));
  return rh_await_call(executor, stream ? RH_WAIT_STREAM : RH_WAIT_DEVICE,
                       stream ? stream->name : NULL);
}

static rh_status follow(rh_executor *executor) {
  for (; executor->progress < executor->earlier.count; executor->progress++) {
    rh_executor *earlier = executor->earlier.items[executor->progress];
    if (earlier->phase != RH_PHASE_FINISHED) {
      rh_park(executor, &earlier->followers,
              (rh_wait){RH_WAIT_PROGRAM, earlier->program->name, earlier});
      break;
    }
  }
  return RH_OK;
}

static rh_status initialize(rh_executor *executor) {
  const rh_program *program = executor->program;
  RH_TRY(RH_NEW(executor->arena, executor->streams, program->streams.count));
  RH_TRY(RH_NEW(executor->arena, executor->events, program->event_count));
  RH_TRY(RH_NEW(executor->arena, executor->is_in_flight, program->event_count));
  RH_TRY(RH_NEW(executor->arena, executor->compute_regions, program->most_compute_slices));
  for (size_t i = 0; i < program->streams.count; i++)
    RH_TRY(executor->backend->create_stream(executor->host, program->streams.items[i],
                                            &executor->streams[i]));
  for (size_t i = 0; i < program->event_count; i++)
    RH_TRY(executor->backend->create_event(executor->host, &executor->events[i]));
  executor->frames[executor->depth++] = (rh_frame){.thunk = program->block.first};
  return RH_OK;
}

// Binds `rank` and `ranks`, and decides whether the thunk runs on this device.
static rh_status admit(rh_executor *executor, const rh_thunk *thunk, bool *runs) {
  const rh_binding *binding = thunk->family ? &executor->cliques.bindings[thunk->slot] : NULL;
  const bool is_outside = binding && !binding->devices;
  *runs = false;
  if (binding && executor->options.skip_collectives && thunk->info.kind != RH_THUNK_BARRIER)
    return RH_OK;
  if (is_outside && thunk->when && thunk->when->reads & RH_BY_RANK)
    return RH_OK;
  if (binding && !is_outside) {
    executor->variables[RH_VARIABLE_RANK] = binding->rank.value;
    executor->variables[RH_VARIABLE_RANKS] = binding->devices->count;
  }
  RH_TRY(rh_evaluate_condition(thunk->when, executor->variables, runs));
  if (*runs && is_outside)
    return RH_FAIL(RH_INTERNAL,
                   "the device has no group in clique %s; add it to one, or skip the thunk with "
                   "'when: rank >= 0'",
                   thunk->family->name);
  if (thunk->class->place == RH_ON_HOST)
    executor->host_thunk_start = executor->backend->now(executor->host);
  return RH_OK;
}

static rh_status record_host_thunk(rh_executor *executor, const rh_thunk *thunk) {
  const rh_nanoseconds start = executor->host_thunk_start;
  const rh_op op = {
      .site = rh_executor_site(executor, thunk),
      .device = executor->host->device->id,
      .ranks = thunk->family ? executor->cliques.bindings[thunk->slot].devices->count : 0,
      .enqueued = start,
      .started = start,
      .arrived = start,
      .finished = executor->backend->now(executor->host),
  };
  return rh_result_add_op(executor->result, &op);
}

static rh_status step(rh_executor *executor, rh_frame *frame) {
  const rh_thunk *thunk = frame->thunk;
  const uint32_t depth = executor->depth;
  bool runs = true;
  if (frame->stage == 0)
    RH_TRY(admit(executor, thunk, &runs));
  if (runs) {
    RH_TRY(thunk->class->execute(executor, thunk, frame));
    if (rh_is_parked(executor) || executor->depth > depth) {
      frame->stage = RH_GREATER(frame->stage, 1);
      return RH_OK;
    }
    if (thunk->class->place == RH_ON_HOST)
      RH_TRY(record_host_thunk(executor, thunk));
  }
  *frame = (rh_frame){.thunk = thunk->next};
  return RH_OK;
}

static rh_status execute(rh_executor *executor) {
  for (int steps = 0; executor->depth && steps < STEPS_PER_TURN; steps++) {
    rh_frame *frame = &executor->frames[executor->depth - 1];
    if (!frame->thunk) {
      executor->depth--;
      continue;
    }
    if (rh_is_parked(executor) || executor->host->should_yield)
      break;
    if (executor->budget->steps == 0)
      return RH_FAIL(RH_RESOURCE_EXHAUSTED,
                     "the step limit ran out; if no loop is endless, raise --max-steps");
    executor->budget->steps--;
    RH_TRY(step(executor, frame));
  }
  return RH_OK;
}

// As in XLA, the locks go once the work is enqueued, not once it is done.
static rh_status unlock(rh_executor *executor) {
  rh_cliques_unlock(&executor->cliques);
  rh_gpu_lock_release(executor);
  return RH_OK;
}

static rh_status drain(rh_executor *executor) {
  while (!rh_is_parked(executor) && executor->progress < executor->program->streams.count)
    RH_TRY(rh_executor_synchronize(executor, executor->streams[executor->progress++]));
  return RH_OK;
}

static rh_status advance(rh_executor *executor) {
  static rh_status (*const phases[RH_PHASE_FINISHED])(rh_executor *) = {
      [RH_PHASE_FOLLOW] = follow,
      [RH_PHASE_LOCK_GPU] = rh_gpu_lock_take,
      [RH_PHASE_PREPARE] = rh_cliques_prepare,
      [RH_PHASE_ACQUIRE] = rh_cliques_acquire,
      [RH_PHASE_INITIALIZE] = initialize,
      [RH_PHASE_EXECUTE] = execute,
      [RH_PHASE_UNLOCK] = unlock,
      [RH_PHASE_DRAIN] = drain,
  };
  RH_TRY(rh_completion_status(&executor->call));
  for (; executor->phase < RH_PHASE_FINISHED; executor->phase++, executor->progress = 0) {
    RH_TRY(phases[executor->phase](executor));
    if (rh_is_parked(executor) || (executor->phase == RH_PHASE_EXECUTE && executor->depth))
      return RH_OK;
  }
  executor->wait.kind = RH_WAIT_FINISHED;
  rh_wake_all(&executor->followers);
  return RH_OK;
}

rh_status rh_executor_resume(rh_executor *executor, rh_wait *wait) {
  const rh_status status = rh_is_parked(executor) ? RH_OK : advance(executor);
  if (rh_failed(status))
    executor->wait = (rh_wait){.kind = RH_WAIT_FINISHED};
  *wait = executor->wait;
  const rh_thunk *thunk = rh_failed(status) ? rh_executor_thunk(executor) : NULL;
  return rh_site_blame(status, rh_executor_site(executor, thunk), executor->host->device->id);
}
