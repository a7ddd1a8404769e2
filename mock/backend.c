#include "mock/backend.h"

#include <stdlib.h>

#include "base/element.h"
#include "cpu/copy.h"
#include "cpu/loops/streaming_store.h"
#include "mock/engine/barrier.h"
#include "runtime/context/context.h"

// XLA's priorities.
enum {
  OWN_PRIORITY = 100,
  STUB_PRIORITY = 1
};

// The payload comes after the checkers, since moving it may overwrite a ragged call's tables.
static rh_status attach_all(rh_virtual_backend *own, const rh_backend_setup *setup) {
  rh_engine *engine = &own->engine;
  rh_virtual_run *run = &own->run;
  const rh_job *job = own->run.job;
  const rh_run_mode *mode = own->run.mode;
  const bool checks = job && !(mode && mode->asks_only_if_it_hangs);
  engine->state.keeps_all_operands = mode && mode->is_reference;
  run->hazards.arena = &engine->state.arena;
  run->throttle = (rh_throttle){engine, mode, own->fixed_window};
  if (checks && !setup->skips_races)
    RH_TRY(rh_race_detector_watch_job(&run->races, engine, &run->hazards, job));
  if (checks)
    rh_uninitialized_attach(&run->uninitialized, engine, job);
  rh_payload_attach(&run->payload, engine);
  run->payload.rounding.job = checks && job->may_round && !run->fold ? job : NULL;
  run->payload.rounding.rounds_each_step = mode && mode->is_reference && mode->rounds_each_step;
  rh_mismatch_reporter_attach(&run->mismatches, engine);
  if (!job)
    return RH_OK;
  // A real backend runs a job without its faults, so its reference run does too.
  run->faults = (rh_faults){.engine = engine, .job = job};
  if (!(mode && mode->is_reference))
    RH_TRY(rh_faults_inject(&run->faults));
  rh_scheduler_attach(&run->scheduler, &run->faults, mode);
  return RH_OK;
}

static void close_backend(rh_backend *backend) {
  rh_virtual_backend *own = (rh_virtual_backend *)backend;
  own->throttle_count += own->run.throttle.throttle_count;
  own->run = (rh_virtual_run){0};
  rh_engine_close(&own->engine);
}

static void bind_job(rh_backend *backend, const rh_job *job, const rh_run_mode *mode,
                     const rh_fold *fold) {
  rh_virtual_run *run = &((rh_virtual_backend *)backend)->run;
  if (!run->is_open)
    *run = (rh_virtual_run){job, mode, fold};
}

static rh_status color(const rh_backend *backend, rh_fold *fold) {
  const rh_engine *engine = (const rh_engine *)backend;
  return engine->model.color ? engine->model.color(engine, fold) : RH_OK;
}

static rh_status open_backend(rh_backend *backend, const rh_backend_setup *setup) {
  rh_virtual_backend *own = (rh_virtual_backend *)backend;
  if (own->run.is_open)
    return RH_FAIL(RH_FAILED_PRECONDITION, "the %s backend is in use; destroy its cluster first",
                   backend->platform);
  own->run.is_open = true;
  rh_status status = rh_engine_open(&own->engine, setup,
                                    own->run.mode  ? own->run.mode->assumptions
                                    : own->run.job ? own->run.job->assumptions
                                                   : rh_default_assumptions());
  own->engine.state.fold = own->run.fold;
  own->engine.state.connections.are_lazy &= own->run.job && !own->starts_connected;
  own->starts_connected = own->needs_warm_run = false;
  if (!rh_failed(status))
    status = attach_all(own, setup);
  if (rh_failed(status))
    close_backend(backend);
  return status;
}

static rh_status run_compiled(rh_backend *backend, const rh_job *job, const rh_fold *fold,
                              const rh_backend_setup *setup, const rh_run_options *options) {
  rh_virtual_backend *own = (rh_virtual_backend *)backend;
  rh_engine *engine = &own->engine;
  if (own->avoids_compiling || own->run.is_open)
    return RH_FAIL(RH_UNIMPLEMENTED, "the backend compiles no job");
  bind_job(backend, job, NULL, fold);
  rh_status status = rh_engine_open(engine, setup, job->assumptions);
  engine->state.fold = fold;
  if (!rh_failed(status))
    status = engine->model.run_compiled(engine, job, options);
  own->compiled_count += !rh_failed(status);
  close_backend(backend);
  return status;
}

static void destroy(rh_backend *backend) {
  rh_engine *engine = (rh_engine *)backend;
  rh_registry_remove(engine->context, &engine->collectives);
  rh_registry_remove_extension(engine->context, backend);
  close_backend(backend);
  free(backend);
}

static rh_status open_device(rh_backend *backend, rh_device_id id, rh_device **device) {
  rh_virtual_device *opened;
  // Filling the buffers of many devices can take longer than the run.
  RH_TRY(rh_engine_check_time((rh_engine *)backend));
  RH_TRY(rh_engine_open_device((rh_engine *)backend, id, &opened));
  *device = &opened->base;
  return RH_OK;
}

static bool enable_peer_access(rh_backend *backend, const rh_device_list *devices) {
  const rh_engine *engine = (rh_engine *)backend;
  return engine->model.share_memory(engine, devices);
}

static rh_cpu *cpu_of(const rh_device *device) {
  return ((const rh_engine *)device->backend)->context->cpu;
}

// A large buffer starts on a line, so that stores can bypass the cache. And each starts at another
// place in its page, or the strips of one reduction would all compete for a few of the cache's
// sets.
static char *place_buffer(rh_virtual_backend *own, uint64_t bytes) {
  rh_engine *engine = &own->engine;
  enum {
    LARGE = 1 << 20,
    PAGE = 4096,
    STEP = 5 * RH_CACHE_LINE
  };
  if (bytes < LARGE)
    return rh_arena_allocate(&engine->state.arena, bytes, 1);
  char *memory = rh_arena_allocate(&engine->state.arena, bytes / PAGE + 2, PAGE);
  return memory ? memory + (own->large_buffer_count++ * STEP - (uintptr_t)memory) % PAGE : NULL;
}

static rh_status allocate(rh_device *device, uint64_t bytes, void **address) {
  RH_TRY(rh_allocated(*address = place_buffer((rh_virtual_backend *)device->backend, bytes)));
  rh_repeat_element(cpu_of(device), *address, &(uint8_t){RH_UNDEFINED_BYTE}, 1, bytes);
  return RH_OK;
}

static rh_status write_memory(rh_device *device, const rh_fill *fill, rh_type type,
                              const rh_region *region) {
  rh_virtual_run *run = rh_virtual_run_of(device);
  rh_uninitialized_define(&run->uninitialized, device, region->use.buffer);
  return rh_roundings_write(&run->payload.rounding, device, fill, type, region);
}

static rh_status read_memory(rh_device *device, const void *address, uint64_t bytes,
                             const void **contents) {
  (void)device;
  (void)bytes;
  *contents = address;
  return RH_OK;
}

static rh_status resume(rh_engine *engine, rh_task *task) {
  rh_virtual_host *host = &RH_CONTAINER(task, rh_executor_host, resume)->base;
  rh_throttle *throttle = &((rh_virtual_backend *)engine)->run.throttle;
  rh_wait wait;
  if (host->is_finished)
    return RH_OK; // its device was lost
  bool is_admitted;
  RH_TRY(rh_throttle_admit(throttle, host, &is_admitted));
  if (!is_admitted)
    return RH_OK;
  engine->state.running = host;
  const rh_status status = rh_executor_resume(host->base.executor, &wait);
  engine->state.running = NULL;
  RH_TRY(status);
  if (wait.kind == RH_WAIT_FINISHED)
    rh_host_finish(host);
  return rh_throttle_end_turn(throttle, host);
}

static rh_throttle *throttle_of(const rh_virtual_host *host) {
  return &((rh_virtual_backend *)host->engine)->run.throttle;
}

static void on_launched(rh_virtual_host *host) {
  rh_throttle_note_launch(throttle_of(host), host);
}

static rh_status on_retired(rh_virtual_host *host) {
  return rh_throttle_reconsider(throttle_of(host), host);
}

static rh_status create_host(rh_device *device, rh_executor *executor, rh_host **host) {
  static const rh_host_callbacks callbacks = {on_launched,
                                              on_retired,
                                              rh_executor_host_must_connect,
                                              rh_executor_host_recheck,
                                              rh_executor_host_catch_up,
                                              rh_executor_host_refresh,
                                              rh_executor_host_visit_awaited,
                                              rh_executor_host_may_arrive,
                                              rh_executor_host_next_stream_for};
  static const rh_host_callbacks none = {0};
  rh_engine *engine = (rh_engine *)device->backend;
  rh_throttled_host *memory;
  RH_TRY(RH_NEW(&engine->state.arena, memory, 1));
  rh_executor_host *created = &memory->base;
  RH_TRY(rh_host_init(&created->base, (rh_virtual_device *)device, executor ? &callbacks : &none));
  *host = &created->base.base;
  if (!executor) {
    rh_host_finish(&created->base); // the caller uses the table directly, so no drive waits for it
    return RH_OK;
  }
  created->base.base.executor = executor;
  created->base.name = executor->program->name;
  created->base.may_abort = executor->program->aborts;
  created->resume.run = resume;
  created->faults = rh_faults_of(&rh_virtual_run_of(device)->faults, device->id);
  return rh_engine_schedule(engine, &created->resume, created->base.clock.time);
}

static rh_status sleep_for(rh_host *host, rh_nanoseconds time, rh_completion *done) {
  rh_virtual_host *sleeper = (rh_virtual_host *)host;
  rh_scheduled_host *scheduled = rh_scheduled(sleeper);
  if (scheduled)
    scheduled->slept = rh_time_after(scheduled->slept, time);
  const rh_thunk *thunk = host->executor ? rh_executor_thunk(host->executor) : NULL;
  return rh_host_sleep(sleeper, rh_executor_site(host->executor, thunk), time, done);
}

static rh_nanoseconds now(const rh_host *host) {
  return rh_engine_stamp(rh_engine_of(host), ((const rh_virtual_host *)host)->clock.time);
}

static void wake(rh_host *host) {
  rh_engine_state *state = &rh_engine_of(host)->state;
  rh_virtual_host *woken = (rh_virtual_host *)host;
  if (!woken->is_connecting)
    rh_caused_time_advance(&state->critical_path, &woken->clock,
                           state->running ? state->running->clock : (rh_caused_time){state->now});
  if (!rh_failed(state->failure))
    state->failure = rh_throttle_schedule_turn(throttle_of(woken), woken);
}

static const rh_backend_table table = {
    .destroy = destroy,
    .open = open_backend,
    .close = close_backend,
    .open_device = open_device,
    .enable_peer_access = enable_peer_access,
    .allocate = allocate,
    .write = write_memory,
    .read = read_memory,
    .create_host = create_host,
    .create_stream = rh_stream_create,
    .create_event = rh_event_create,
    .launch = rh_launch_kernel,
    .record = rh_record_event,
    .wait = rh_launch_wait,
    .synchronize = rh_host_synchronize,
    .sleep = sleep_for,
    .barrier = rh_barrier_enter,
    .now = now,
    .wake = wake,
    .drive = rh_virtual_backend_drive,
    .version = RH_TABLE_VERSION,
    .begin_graph = rh_begin_graph,
    .end_graph = rh_end_graph,
};

rh_status rh_virtual_backend_create(rh_context *context, const rh_timing_model *model,
                                    rh_backend **backend) {
  rh_virtual_backend *own = calloc(1, sizeof *own);
  RH_TRY(rh_allocated(own));
  rh_engine *engine = &own->engine;
  rh_engine_init(engine, context, model);
  engine->backend.table = &table;
  engine->backend.reads_in_place = true;
  rh_status status =
      rh_registry_add(context, model->name, model->name, OWN_PRIORITY, &engine->collectives);
  if (!rh_failed(status))
    status =
        rh_registry_add(context, model->name, "stub", STUB_PRIORITY, rh_collectives_stub(context));
  if (!rh_failed(status))
    status = rh_registry_add_extension(
        context, (rh_backend_extension){&engine->backend, .is_virtual = true,
                                        &rh_virtual_host_observer, bind_job, color,
                                        .run_compiled = model->run_compiled ? run_compiled : NULL});
  if (rh_failed(status))
    destroy(&engine->backend);
  else
    *backend = &engine->backend;
  return status;
}
