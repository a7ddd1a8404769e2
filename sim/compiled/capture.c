#include "sim/compiled/capture.h"

#include "mock/engine/host_thread.h"
#include "sim/compiled/peers.h"

static rh_compiler *compiler_of(const rh_host *host) {
  return (rh_compiler *)rh_engine_of(host);
}

static uint16_t index_of(const rh_stream *stream) {
  return (uint16_t)((const rh_virtual_stream *)stream)->index;
}

// Most thunks do the same work each time, and on each device.
static rh_status find_work(rh_compiler *c, rh_compiled_work work, rh_compiled_terms terms,
                           rh_compiled_work **found) {
  work.thunk_index = work.thunk->info.index;
  rh_compiled_work **latest = &c->latest_work[work.thunk_index];
  terms.signature.kind = rh_kind_to_match(terms.signature.kind);
  if (*latest && memcmp((*latest)->terms, &terms, offsetof(rh_compiled_terms, label)) == 0)
    work.terms = (*latest)->terms;
  else
    RH_TRY(rh_compiled_intern_terms(c->compiled, terms, &work.terms));
  if (!*latest || memcmp(*latest, &work, offsetof(rh_compiled_work, tally)) != 0)
    RH_TRY(rh_compiled_intern_work(c->compiled, &work, latest));
  *found = *latest;
  return RH_OK;
}

static rh_status find_call_work(rh_compiler *c, const rh_call *call, rh_compiled_work **found) {
  const rh_thunk *thunk = call->op.site.thunk;
  const rh_thunk *group = call->communicator ? thunk->parent_block->group : NULL;
  rh_compiled_work work = {thunk, .stream = call->op.stream, .ranks = call->op.ranks};
  for (const rh_loop *loop = thunk->parent_block->loop;
       group && loop != group->parent_block->loop && work.ended_loops < RH_SITE_LOOPS;
       loop = loop->outer, work.ended_loops++)
    work.iterations[work.ended_loops] = call->op.site.iterations[work.ended_loops];
  rh_compiled_terms terms = {call->signature, .bytes = call->op.bytes, .label = thunk->info.label};
  if (call->signature.kind != RH_THUNK_WAIT) {
    terms.duration = call->duration;
    terms.share = call->communicator ? (rh_gpu_share){0} : call->share;
  }
  return find_work(c, work, terms, found);
}

static rh_status emit_call(rh_compiler *c, const rh_call *call) {
  rh_compiled_member *member = (rh_compiled_member *)call->communicator;
  const rh_thunk_kind kind = call->signature.kind;
  rh_step step = {kind == RH_THUNK_SEND   ? RH_STEP_SEND
                  : kind == RH_THUNK_RECV ? RH_STEP_RECEIVE
                                          : RH_STEP_COLLECTIVE,
                  .stream = index_of(&call->stream->base), .queue = member->queue};
  uint32_t *user = &c->queue_streams.items[member->queue];
  c->device.code.shares_queues |= *user && *user != step.stream + 1U;
  *user = step.stream + 1U;
  RH_TRY(rh_peers_find_port(c, member, kind, call->signature.method.algorithm, call->peer,
                            &step.index));
  RH_TRY(find_call_work(c, call, &step.work));
  return rh_emit(c, step);
}

static rh_status emit_launch(rh_compiler *c, const rh_call *launch) {
  rh_step step = {RH_STEP_CALLS, .stream = index_of(&launch->stream->base)};
  if (!c->device.host.is_in_graph)
    step.host_time = c->engine.model.launch_time(&c->engine, launch);
  if (!launch->communicator) {
    const bool waits = launch->signature.kind == RH_THUNK_WAIT;
    step.kind = waits ? RH_STEP_WAIT : RH_STEP_KERNEL;
    step.index = waits ? c->device.event : 0;
    RH_TRY(find_call_work(c, launch, &step.work));
    return rh_emit(c, step);
  }
  for (const rh_call *call = launch; call; call = call->sibling) {
    step.index++;
    step.spans_streams |= call->stream != launch->stream;
  }
  c->device.code.most_calls = RH_MAX_OF(c->device.code.most_calls, step.index);
  rh_simulation *sim = rh_simulation_of(c->compiled->engine);
  uint32_t channels = 0;
  if (sim->shares_gpus)
    RH_TRY(rh_count_channels(&sim->channel_counter, launch, &channels));
  step.channels = channels;
  RH_TRY(rh_emit(c, step));
  for (const rh_call *call = launch; call; call = call->sibling)
    RH_TRY(emit_call(c, call));
  return RH_OK;
}

static rh_status take_launch(rh_engine *engine, rh_call *launch) {
  rh_compiler *c = (rh_compiler *)engine;
  bool is_watched = launch->is_watched;
  for (const rh_call *call = launch->sibling; call; call = call->sibling)
    is_watched |= call->is_watched;
  if (is_watched)
    RH_NOTIFY(engine, launch_enqueued, launch);
  if (c->device.hazards.all.count)
    return RH_DECLINE("the job has a race");
  RH_TRY(emit_launch(c, launch));
  rh_launch_free(engine, launch);
  return RH_OK;
}

rh_status rh_capture_end_op(rh_compiler *c, const rh_thunk *thunk, const char *stream) {
  const rh_bound_clique *bindings = c->device.executor->cliques.bindings;
  const uint32_t ranks = thunk->clique_def ? bindings[thunk->slot].devices->count : 0;
  rh_step step = {RH_STEP_END_OP};
  RH_TRY(find_work(c, (rh_compiled_work){thunk, .stream = stream, .ranks = ranks},
                   (rh_compiled_terms){.label = thunk->info.label}, &step.work));
  return rh_emit(c, step);
}

static rh_status emit_delay(rh_compiler *c) {
  const rh_nanoseconds time = c->device.host.clock.time;
  c->device.host.clock.time = 0;
  return rh_emit(c, (rh_step){RH_STEP_DELAY, .host_time = time});
}

static rh_status launch_call(rh_communicator *communicator, rh_stream *stream,
                             const rh_operation *operation) {
  rh_compiler *c = compiler_of(stream->host);
  if (!rh_is_dropped(operation))
    return rh_launch_call(communicator, stream, operation);
  RH_TRY(rh_emit(c, (rh_step){RH_STEP_BEGIN_OP}));
  rh_host_drop_call(&c->device.host);
  RH_TRY(emit_delay(c));
  return rh_capture_end_op(c, operation->site.thunk, stream->name);
}

static rh_status begin_group(rh_collectives *collectives, rh_host *host) {
  return rh_virtual_collectives.begin_group(collectives, host);
}

static rh_status end_group(rh_collectives *collectives, rh_host *host) {
  return rh_virtual_collectives.end_group(collectives, host);
}

static rh_status connect_captured(rh_executor *executor, rh_communicator *communicator,
                                  const rh_operation *operation) {
  uint32_t port;
  return rh_is_dropped(operation)
             ? RH_OK
             : rh_peers_find_port(compiler_of(executor->host), (rh_compiled_member *)communicator,
                                  operation->kind, operation->method.algorithm, operation->peer,
                                  &port);
}

static rh_status create_host(rh_device *device, rh_executor *executor, rh_host **host) {
  static const rh_host_callbacks none = {0};
  rh_virtual_host *own = &((rh_compiler *)device->backend)->device.host;
  RH_TRY(rh_host_init(own, (rh_virtual_device *)device, &none));
  own->base.executor = executor;
  *host = &own->base;
  return RH_OK;
}

static rh_status record(rh_stream *stream, rh_event *event) {
  RH_TRY(rh_record_event(stream, event));
  return rh_emit(compiler_of(stream->host),
                 (rh_step){RH_STEP_RECORD, .stream = index_of(stream),
                           .index = ((rh_virtual_event *)event)->number - 1});
}

static rh_status wait(rh_stream *stream, rh_event *event, const rh_site *site) {
  compiler_of(stream->host)->device.event = ((rh_virtual_event *)event)->number - 1;
  return rh_launch_wait(stream, event, site);
}

static rh_status synchronize(rh_host *host, rh_stream *stream, rh_completion *done) {
  rh_compiler *c = compiler_of(host);
  RH_NOTIFY(&c->engine, synchronized, &c->device.host, (rh_virtual_stream *)stream);
  rh_completion_finish(done, RH_OK);
  return rh_emit(c, stream ? (rh_step){RH_STEP_SYNC_STREAM, .stream = index_of(stream)}
                           : (rh_step){RH_STEP_SYNC_DEVICE});
}

static rh_status sleep_for(rh_host *host, rh_nanoseconds time, rh_completion *done) {
  rh_compiler *c = compiler_of(host);
  rh_step step = {RH_STEP_SLEEP, .host_time = time};
  rh_completion_finish(done, RH_OK);
  RH_TRY(find_work(c, (rh_compiled_work){c->device.thunk}, (rh_compiled_terms){0}, &step.work));
  return rh_emit(c, step);
}

static rh_status barrier(rh_host *host, const rh_clique_key *key, rh_completion *done) {
  rh_completion_finish(done, RH_OK);
  return rh_peers_barrier(compiler_of(host), key);
}

static rh_nanoseconds now(const rh_host *host) {
  return ((const rh_virtual_host *)host)->clock.time;
}

static rh_status begin_graph(rh_stream *stream, const rh_site *site, bool may_replay,
                             bool *has_launched) {
  RH_TRY(rh_begin_graph(stream, site, may_replay, has_launched));
  return emit_delay(compiler_of(stream->host));
}

static const rh_backend_table backend_table = {
    .create_host = create_host,
    .create_stream = rh_stream_create,
    .create_event = rh_event_create,
    .launch = rh_launch_kernel,
    .record = record,
    .wait = wait,
    .synchronize = synchronize,
    .sleep = sleep_for,
    .barrier = barrier,
    .now = now,
    .version = RH_TABLE_VERSION,
    .begin_graph = begin_graph,
    .end_graph = rh_end_graph,
};

static const rh_collectives_table collectives_table = {
    .begin_group = begin_group,
    .end_group = end_group,
    .launch = launch_call,
    .version = RH_TABLE_VERSION,
};

rh_status rh_capture_begin(rh_compiler *c, rh_device_id id, rh_program *program,
                           const rh_region *buffers) {
  static const rh_host_observer observer = {.connect = connect_captured};
  const rh_job *job = c->compiled->job;
  rh_engine *engine = &c->engine;
  rh_arena *arena = &engine->state.arena;
  rh_backend_setup setup = c->compiled->engine->state.setup;
  setup.budget = c->arena.budget;
  engine->backend.table = &backend_table;
  engine->collectives.table = &collectives_table;
  RH_TRY(rh_engine_open(engine, &setup, job->assumptions));
  engine->state.connections.are_lazy = false;
  engine->state.take_launch = take_launch;
  memset(&c->device, 0, sizeof c->device);
  c->device.process = (rh_process){job->context, arena};
  c->device.hazards.arena = arena;
  c->device.faults = (rh_faults){.engine = engine, .job = job};
  if (!setup.skips_races)
    RH_TRY(rh_race_detector_watch_job(&c->device.races, engine, &c->device.hazards, job));
  RH_TRY(rh_faults_inject(&c->device.faults));
  rh_virtual_device *device;
  RH_TRY(rh_engine_open_device(engine, id, &device));
  const rh_executor_spec spec = {.program = program,
                                 .process = &c->device.process,
                                 .device = &device->base,
                                 .buffers = buffers,
                                 .options = {.collectives = &engine->collectives,
                                             .skip_collectives = c->options->skip_collectives}};
  RH_TRY(rh_executor_create(&spec, &c->device.executor));
  c->device.executor->observer = &observer;
  return RH_OK;
}
