// The real backend's table, and its devices, streams and events.
#include <assert.h>
#include <stdlib.h>

#include "base/units.h"
#include "real/commands.h"
#include "real/graphs.h"
#include "real/memory.h"
#include "real/timed_ops.h"
#include "runtime/context/context.h"
#include "runtime/executor/executor.h"

enum {
  PRIORITY = 100
};

rh_nanoseconds rh_real_now(const rh_real_backend *real) {
  return RH_MAX_OF(rh_monotonic_time() - real->epoch, 0);
}

rh_status rh_real_set_epoch(rh_backend *backend, rh_nanoseconds epoch) {
  rh_real_backend *real = (rh_real_backend *)backend;
  real->epoch = epoch - rh_wall_time() + rh_monotonic_time();
  real->result->first_start = real->result->last_end = RH_NEVER;
  for (size_t i = 0; i < real->devices.count; i++) {
    rh_real_device *device = real->devices.items[i];
    RH_TRY(RH_DRIVER(real, select, device->ordinal));
    RH_TRY(RH_DRIVER(real, record, device->stream, device->origin));
    RH_TRY(RH_DRIVER(real, synchronize, device->stream));
    device->origin_time = rh_real_now(real);
  }
  return RH_OK;
}

static void bind_job(rh_backend *backend, const rh_job *job, const struct rh_run_mode *mode,
                     const struct rh_fold *fold) {
  (void)fold;
  (void)mode;
  rh_real_backend *real = (rh_real_backend *)backend;
  if (!real->result)
    real->job = job;
}

static rh_status open_backend(rh_backend *backend, const rh_backend_setup *setup) {
  rh_real_backend *real = (rh_real_backend *)backend;
  if (real->result)
    return RH_FAIL(RH_FAILED_PRECONDITION, "a real backend serves one cluster in its life");
  real->result = setup->result;
  real->step_limit = setup->budget->steps;
  for (size_t i = 0; i < real->job->programs.count; i++) {
    const rh_program *program = real->job->programs.items[i];
    real->may_abort |= program->aborts;
    real->may_capture_beside_host |=
        real->driver->table->begin_capture && real->job->programs.count > 1 && program->graph_count;
  }
  return RH_OK;
}

static void destroy(rh_backend *backend) {
  rh_real_backend *real = (rh_real_backend *)backend;
  rh_registry_remove(real->context, &real->collectives);
  rh_registry_remove_extension(real->context, backend);
  rh_real_destroy_graphs(real);
  for (size_t i = 0; i < real->hosts.count; i++)
    rh_arena_free(&real->hosts.items[i]->arena);
  rh_status_free(real->failure);
  rh_arena_free(&real->arena);
  free(real->last_read);
  free(real);
}

static int ordinal_of(const rh_real_backend *real, rh_device_id id) {
  return (real->setup.first_ordinal + rh_device_list_find(real->setup.devices, id)) %
         real->setup.ordinal_count;
}

// Each program has its own copy of a name, so the address tells their streams apart.
static rh_key key_of_stream(const rh_device *device, const char *name) {
  return rh_key_of(name, (uintptr_t)device);
}

static rh_status open_streams(rh_real_backend *real, rh_real_device *device,
                              const rh_program *program) {
  for (size_t i = 0; i < program->streams.count; i++) {
    const char *name = program->streams.items[i];
    rh_real_stream *stream;
    RH_TRY(RH_ENSURE(&real->streams, &real->arena, key_of_stream(&device->base, name), stream));
    RH_TRY(RH_PUSH(&real->arena, device->streams, stream));
    RH_TRY(RH_DRIVER(real, create_stream, &stream->handle));
    if (program->graph_count && real->driver->table->begin_capture)
      RH_TRY(RH_DRIVER(real, create_stream, &stream->capture_handle));
  }
  return RH_OK;
}

static rh_status set_up_device(rh_real_backend *real, rh_real_device *device,
                               rh_memory_layout *layout) {
  RH_TRY(RH_DRIVER(real, select, device->ordinal));
  RH_TRY(RH_DRIVER(real, create_stream, &device->stream));
  RH_TRY(RH_DRIVER(real, create_event, &device->origin));
  RH_TRY(RH_DRIVER(real, load_kernels, device->kernels));
  RH_TRY(rh_memory_layout_begin(layout, real, device));
  for (size_t i = 0; i < real->job->programs.count; i++) {
    const rh_program *program = real->job->programs.items[i];
    const size_t first_stream = device->streams.count;
    bool runs = false;
    // Starting the program reports a fault in its condition.
    rh_status_free(rh_evaluate_condition(program->where, layout->variables, &runs));
    if (!runs)
      continue;
    RH_TRY(open_streams(real, device, program));
    RH_TRY(rh_memory_layout_add(layout, program, first_stream));
  }
  return rh_memory_layout_allocate(layout);
}

// Allocating memory or loading a kernel can wait for a kernel that spins, and so cause a hang that
// no scenario wrote. All of that is done here, before the first launch.
static rh_status open_device(rh_backend *backend, rh_device_id id, rh_device **device) {
  rh_real_backend *real = (rh_real_backend *)backend;
  rh_real_device *opened;
  rh_memory_layout layout = {0};
  RH_TRY(RH_NEW(&real->arena, opened, 1));
  *opened = (rh_real_device){.base = {backend, id},
                             .ordinal = ordinal_of(real, id),
                             .staging_lock = PTHREAD_MUTEX_INITIALIZER};
  const rh_status status = set_up_device(real, opened, &layout);
  rh_arena_free(&layout.arena);
  RH_TRY(status);
  *device = &opened->base;
  return RH_PUSH(&real->arena, real->devices, opened);
}

static rh_status enable_all_pairs(rh_real_backend *real, const rh_device_list *devices) {
  for (uint32_t i = 0; i < devices->count; i++) {
    RH_TRY(RH_DRIVER(real, select, ordinal_of(real, devices->ids[i])));
    for (uint32_t peer = 0; peer < devices->count; peer++)
      if (peer != i && !RH_DRIVER(real, enable_peer_access, ordinal_of(real, devices->ids[peer])))
        return RH_FAIL(RH_UNAVAILABLE, "no peer access");
  }
  return RH_OK;
}

// Enabling peer access may wait for a kernel that waits for another host, so the lock is released.
static bool enable_peer_access(rh_backend *backend, const rh_device_list *devices) {
  rh_real_backend *real = (rh_real_backend *)backend;
  real->selection_epoch++;
  return rh_succeeds(RH_UNLOCKED(real, enable_all_pairs(real, devices)));
}

// A program that runs again gets its old streams, and so reuses their events.
static rh_status create_stream(rh_host *host, const char *name, rh_stream **stream) {
  rh_real_backend *real = rh_real_of(host);
  rh_real_host *own = (rh_real_host *)host;
  rh_real_stream *found = rh_map_get(&real->streams, key_of_stream(host->device, name));
  assert(found);
  found->base = (rh_stream){host, name};
  *stream = &found->base;
  if (own->streams.count == 0)
    rh_real_inherit_graphs(own);
  return RH_PUSH(&real->arena, own->streams, found);
}

static rh_status create_event(rh_host *host, rh_event **event) {
  rh_real_backend *real = rh_real_of(host);
  rh_real_event *created;
  RH_TRY(RH_NEW(&real->arena, created, 1));
  created->base.host = host;
  *event = &created->base;
  RH_TRY(rh_real_select(real, (rh_real_host *)host));
  return RH_UNLOCKED(real, RH_DRIVER(real, create_event, &created->handle));
}

static rh_status record(rh_stream *stream, rh_event *event) {
  rh_real_backend *real = rh_real_of(stream->host);
  RH_TRY(rh_real_select(real, (rh_real_host *)stream->host));
  return RH_UNLOCKED(real, RH_DRIVER(real, record, rh_stream_handle((rh_real_stream *)stream),
                                     ((rh_real_event *)event)->handle));
}

// cudaDeviceSynchronize would fail, and ruin the capture, if another host were capturing a graph.
static rh_status wait_for_all_streams(rh_real_backend *real, rh_real_host *host) {
  const rh_real_device *device = (const rh_real_device *)host->base.device;
  if (!host->drain_event) {
    RH_TRY(RH_DRIVER(real, create_stream, &host->drain_stream));
    RH_TRY(RH_DRIVER(real, create_event, &host->drain_event));
  }
  for (size_t i = 0; i < device->streams.count; i++) {
    RH_TRY(RH_DRIVER(real, record, device->streams.items[i]->handle, host->drain_event));
    RH_TRY(RH_DRIVER(real, wait, host->drain_stream, host->drain_event));
  }
  return RH_DRIVER(real, synchronize, host->drain_stream);
}

static rh_status synchronize(rh_host *host, rh_stream *stream, rh_completion *done) {
  rh_real_backend *real = rh_real_of(host);
  rh_real_host *own = (rh_real_host *)host;
  void *handle = stream ? ((rh_real_stream *)stream)->handle : NULL;
  RH_TRY(rh_real_select(real, own));
  if (host->executor->phase == RH_PHASE_DRAIN && host->executor->progress == 1)
    RH_TRY(rh_spans_close(real, own));
  RH_TRY(RH_UNLOCKED(real, !stream && real->may_capture_beside_host
                               ? wait_for_all_streams(real, own)
                               : RH_DRIVER(real, synchronize, handle)));
  rh_completion_finish(done, RH_OK);
  return RH_OK;
}

static rh_status barrier(rh_host *host, const rh_clique_key *key, rh_completion *done) {
  RH_TRY(rh_rendezvous_join(rh_real_of(host), &(rh_real_rendezvous){.key = ~rh_clique_key_hash(key),
                                                                    .ranks = 1,
                                                                    .total = key->devices->count}));
  rh_completion_finish(done, RH_OK);
  return RH_OK;
}

static rh_nanoseconds now(const rh_host *host) {
  return rh_real_now(rh_real_of(host));
}

static const rh_backend_table table = {
    .destroy = destroy,
    .open = open_backend,
    .close = rh_real_join_hosts,
    .open_device = open_device,
    .enable_peer_access = enable_peer_access,
    .allocate = rh_real_allocate,
    .write = rh_real_write_memory,
    .read = rh_real_read_memory,
    .create_host = rh_real_create_host,
    .create_stream = create_stream,
    .create_event = create_event,
    .launch = rh_real_launch_kernel,
    .record = record,
    .wait = rh_real_enqueue_wait,
    .synchronize = synchronize,
    .sleep = rh_real_sleep,
    .barrier = barrier,
    .now = now,
    .wake = rh_real_wake,
    .drive = rh_real_drive,
    .version = RH_TABLE_VERSION,
    .begin_graph = rh_real_begin_graph,
    .end_graph = rh_real_end_graph,
};

rh_status rh_real_create(rh_context *context, const rh_real_setup *setup, rh_backend **backend) {
  const char *name = setup->driver->name;
  rh_real_backend *real = calloc(1, sizeof *real);
  RH_TRY(rh_allocated(real));
  *real = (rh_real_backend){
      .backend = {&table, name, setup->clock, .holds_values = true},
      .collectives = {&real->collectives_table, name, .backend = &real->backend},
      .collectives_table = rh_real_collectives(setup->driver),
      .context = context,
      .setup = *setup,
      .driver = setup->driver,
      .selection_epoch = 1,
      // It is held for far less time than a sleep and a wake-up take.
      .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
      .state_changed = PTHREAD_COND_INITIALIZER,
      .health_lock = PTHREAD_MUTEX_INITIALIZER,
  };
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    for (rh_reduction op = 0; op < RH_REDUCTION_COUNT; op++)
      real->can_reduce[type][op] = RH_DRIVER(real, can_reduce, type, op);
  *backend = &real->backend;
  RH_TRY(
      rh_registry_add_extension(context, (rh_backend_extension){*backend, .bind_job = bind_job}));
  return rh_registry_add(context, name, name, PRIORITY, &real->collectives);
}
