// The device half of the backend table.
#include "mock/engine/engine.h"

#include <stdlib.h>

#include "base/element.h"
#include "base/units.h"
#include "cpu/copy.h"
#include "cpu/loops/streaming_store.h"
#include "mock/engine/barrier.h"
#include "mock/engine/call.h"
#include "mock/engine/host_blocking.h"
#include "mock/engine/host_thread.h"
#include "mock/payload/rounding.h"
#include "runtime/context/context.h"

// XLA's priorities.
enum {
  OWN_PRIORITY = 100,
  STUB_PRIORITY = 1
};

rh_virtual_device *rh_engine_device(const rh_engine *engine, rh_device_id id) {
  return rh_map_get(&engine->state.devices, rh_key_of(NULL, (uint64_t)id.value));
}

static rh_status open_engine(rh_backend *backend, const rh_backend_setup *setup) {
  rh_engine *engine = (rh_engine *)backend;
  if (engine->is_open)
    return RH_FAIL(RH_FAILED_PRECONDITION, "the %s backend is in use; destroy its cluster first",
                   backend->platform);
  engine->is_open = true;
  engine->state = (rh_engine_state){.setup = *setup,
                                    .arena.budget = setup->budget,
                                    .event_queue.seed = setup->seed,
                                    .epoch = rh_host_time()};
  const rh_run_mode *run_mode = setup->run_mode;
  rh_engine_state *state = &engine->state;
  state->assumed = run_mode     ? run_mode->assumptions
                   : setup->job ? setup->job->assumptions
                                : rh_default_assumptions();
  state->connections.are_lazy = setup->job && !engine->starts_connected &&
                                (state->assumed.values[RH_RUNTIME_CONNECT] ||
                                 state->assumed.values[RH_FIRST_USE_BLOCKS_HOST]);
  engine->starts_connected = engine->needs_warm_run = false;
  state->follows_holes = setup->job && !(run_mode && run_mode->asks_only_if_it_hangs);
  state->follows_rounding = state->follows_holes && setup->job->may_round;
  state->is_reference = run_mode && run_mode->is_reference;
  state->finds_races = state->follows_holes && !setup->skips_races;
  const rh_status status = engine->model.open ? engine->model.open(engine) : RH_OK;
  if (rh_failed(status))
    backend->table->close(backend);
  return status;
}

static void close_engine(rh_backend *backend) {
  rh_engine *engine = (rh_engine *)backend;
  rh_status_free(engine->state.failure);
  rh_arena_free(&engine->state.arena);
  engine->state = (rh_engine_state){0};
  engine->is_open = false;
}

static void destroy(rh_backend *backend) {
  rh_engine *engine = (rh_engine *)backend;
  rh_registry_remove(engine->context, &engine->collectives);
  close_engine(backend);
  free(engine);
}

static rh_status open_device(rh_backend *backend, rh_device_id id, rh_device **device) {
  rh_engine *engine = (rh_engine *)backend;
  rh_engine_state *state = &engine->state;
  rh_virtual_device *opened;
  // Filling the buffers of many devices can take longer than the run.
  RH_TRY(rh_engine_check_time(engine));
  RH_TRY(RH_ENSURE(&state->devices, &state->arena, rh_key_of(NULL, (uint64_t)id.value), opened));
  opened->base = (rh_device){backend, id};
  *device = &opened->base;
  return engine->model.open_device && !opened->model ? engine->model.open_device(engine, opened)
                                                     : RH_OK;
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
static char *place_buffer(rh_engine *engine, uint64_t bytes) {
  enum {
    LARGE = 1 << 20,
    PAGE = 4096,
    STEP = 5 * RH_LINE
  };
  if (bytes < LARGE)
    return rh_arena_allocate(&engine->state.arena, bytes, 1);
  char *memory = rh_arena_allocate(&engine->state.arena, bytes / PAGE + 2, PAGE);
  return memory ? memory + (engine->large_buffer_count++ * STEP - (uintptr_t)memory) % PAGE : NULL;
}

static rh_status allocate(rh_device *device, uint64_t bytes, void **address) {
  RH_TRY(rh_allocated(*address = place_buffer((rh_engine *)device->backend, bytes)));
  rh_repeat_element(cpu_of(device), *address, &(uint8_t){RH_UNDEFINED_BYTE}, 1, bytes);
  return RH_OK;
}

static rh_status write_memory(rh_device *device, const rh_fill *fill, rh_type type,
                              const rh_region *region) {
  rh_interval_map *const *holes = ((rh_virtual_device *)device)->holes;
  if (holes && holes[region->use.buffer])
    holes[region->use.buffer]->count = 0;
  return rh_roundings_write(device, fill, type, region);
}

static rh_status read_memory(rh_device *device, const void *address, uint64_t bytes,
                             const void **contents) {
  (void)device;
  (void)bytes;
  *contents = address;
  return RH_OK;
}

static rh_status create_stream(rh_host *host, const char *name, rh_stream **stream) {
  rh_arena *arena = &rh_engine_of(host)->state.arena;
  rh_virtual_stream *created;
  RH_TRY(RH_NEW(arena, created, 1));
  created->base = (rh_stream){host, name};
  created->device = host->device->id;
  created->index = (uint32_t)((rh_virtual_host *)host)->streams.count;
  created->model = ((rh_virtual_device *)host->device)->model;
  *stream = &created->base;
  return RH_PUSH(arena, ((rh_virtual_host *)host)->streams, created);
}

static rh_status create_event(rh_host *host, rh_event **event) {
  rh_virtual_event *created;
  RH_TRY(RH_NEW(&rh_engine_of(host)->state.arena, created, 1));
  created->base.host = host;
  *event = &created->base;
  return RH_OK;
}

static const rh_backend_table table = {
    .destroy = destroy,
    .open = open_engine,
    .close = close_engine,
    .open_device = open_device,
    .enable_peer_access = enable_peer_access,
    .allocate = allocate,
    .write = write_memory,
    .read = read_memory,
    .create_host = rh_host_create,
    .create_stream = create_stream,
    .create_event = create_event,
    .launch = rh_launch_kernel,
    .record = rh_record_event,
    .wait = rh_launch_wait,
    .synchronize = rh_host_synchronize,
    .sleep = rh_host_sleep,
    .barrier = rh_barrier_enter,
    .now = rh_host_now,
    .wake = rh_host_wake,
    .drive = rh_engine_drive,
    .begin_graph = rh_begin_graph,
    .end_graph = rh_end_graph,
};

rh_status rh_engine_create(rh_context *context, const rh_timing_model *model,
                           rh_backend **backend) {
  rh_engine *engine = calloc(1, sizeof *engine);
  RH_TRY(rh_allocated(engine));
  *engine = (rh_engine){
      .backend = {&table, model->name, model->clock, model->holds_values, &rh_virtual_watcher},
      .collectives = {&rh_virtual_collectives, model->name, .backend = &engine->backend},
      .context = context,
      .model = *model,
  };
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    engine->type_sizes[type] = (uint8_t)rh_type_size(type);
  rh_status status =
      rh_registry_add(context, model->name, model->name, OWN_PRIORITY, &engine->collectives);
  if (!rh_failed(status))
    status =
        rh_registry_add(context, model->name, "stub", STUB_PRIORITY, rh_collectives_stub(context));
  if (rh_failed(status))
    destroy(&engine->backend);
  else
    *backend = &engine->backend;
  return status;
}
