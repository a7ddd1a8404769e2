// Devices, memory, streams and events.
#include <stdlib.h>

#include "base/element.h"
#include "base/units.h"
#include "real/launch.h"

enum {
  PRIORITY = 100
};

rh_nanoseconds rh_real_now(const rh_real_backend *real) {
  return RH_GREATER(rh_host_time() - real->epoch, 0);
}

rh_status rh_real_relock(rh_real_backend *real, rh_status status) {
  pthread_mutex_lock(&real->lock);
  return real->is_stopping && !rh_failed(status) ? RH_STOPPED : status;
}

rh_status rh_real_set_epoch(rh_backend *backend, rh_nanoseconds epoch) {
  rh_real_backend *real = (rh_real_backend *)backend;
  real->epoch = epoch - rh_wall_time() + rh_host_time();
  for (size_t i = 0; i < real->devices.count; i++) {
    rh_real_device *device = real->devices.items[i];
    RH_TRY(RH_DRIVER(real, select, device->ordinal));
    RH_TRY(RH_DRIVER(real, record, device->stream, device->origin));
    RH_TRY(RH_DRIVER(real, synchronize, device->stream));
    device->origin_time = rh_real_now(real);
  }
  return RH_OK;
}

static rh_status open_backend(rh_backend *backend, const rh_backend_setup *setup) {
  rh_real_backend *real = (rh_real_backend *)backend;
  if (real->result)
    return RH_FAIL(RH_FAILED_PRECONDITION, "a real backend serves one cluster in its life");
  real->result = setup->result;
  return RH_OK;
}

static void destroy(rh_backend *backend) {
  rh_real_backend *real = (rh_real_backend *)backend;
  rh_registry_remove(real->context, &real->collectives);
  for (size_t i = 0; i < real->hosts.count; i++)
    rh_arena_free(&real->hosts.items[i]->arena);
  rh_status_free(real->failure);
  rh_arena_free(&real->arena);
  free(real->readout);
  free(real);
}

static int ordinal_of(const rh_real_backend *real, rh_device_id id) {
  return (real->setup.first_ordinal + rh_device_list_find(real->setup.devices, id)) %
         real->setup.ordinal_count;
}

static rh_status open_device(rh_backend *backend, rh_device_id id, rh_device **device) {
  rh_real_backend *real = (rh_real_backend *)backend;
  rh_real_device *opened;
  RH_TRY(RH_NEW(&real->arena, opened, 1));
  *opened = (rh_real_device){.base = {backend, id}, .ordinal = ordinal_of(real, id)};
  RH_TRY(RH_DRIVER(real, select, opened->ordinal));
  RH_TRY(RH_DRIVER(real, create_stream, &opened->stream));
  RH_TRY(RH_DRIVER(real, create_event, &opened->origin));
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

// Called on a host's thread, whose own device is selected again by its next call. It may wait for a
// kernel that another host has yet to release, so it lets go of the lock.
static bool enable_peer_access(rh_backend *backend, const rh_device_list *devices) {
  rh_real_backend *real = (rh_real_backend *)backend;
  const rh_status status = RH_UNLOCKED(real, enable_all_pairs(real, devices));
  const bool is_enabled = !rh_failed(status);
  rh_status_free(status);
  return is_enabled;
}

static rh_status allocate(rh_device *base, uint64_t bytes, void **address) {
  rh_real_backend *real = (rh_real_backend *)base->backend;
  const rh_real_device *device = (rh_real_device *)base;
  RH_TRY(RH_DRIVER(real, select, device->ordinal));
  RH_TRY(RH_DRIVER(real, allocate, RH_GREATER(bytes, 1), false, address));
  RH_TRY(RH_DRIVER(real, set, device->stream, *address, RH_UNDEFINED_BYTE, bytes));
  return RH_DRIVER(real, synchronize, device->stream);
}

static rh_status copy_now(rh_real_backend *real, const rh_real_device *device, void *to,
                          const void *from, uint64_t bytes) {
  RH_TRY(RH_DRIVER(real, select, device->ordinal));
  RH_TRY(RH_DRIVER(real, copy, device->stream, to, from, bytes));
  return RH_DRIVER(real, synchronize, device->stream);
}

static rh_status write_memory(rh_device *device, const rh_fill *fill, rh_type type,
                              const rh_region *region) {
  const uint64_t bytes = region->count * rh_type_size(type);
  void *values = malloc(RH_GREATER(bytes, 1));
  RH_TRY(rh_allocated(values));
  rh_status status = rh_fill_write(fill, type, region, values);
  if (!rh_failed(status))
    status = copy_now((rh_real_backend *)device->backend, (rh_real_device *)device, region->address,
                      values, bytes);
  free(values);
  return status;
}

// Keeps the lock, which is what makes one readout enough.
static rh_status read_memory(rh_device *device, const void *address, uint64_t bytes,
                             const void **contents) {
  rh_real_backend *real = (rh_real_backend *)device->backend;
  free(real->readout);
  RH_TRY(rh_allocated(*contents = real->readout = malloc(RH_GREATER(bytes, 1))));
  return copy_now(real, (rh_real_device *)device, real->readout, address, bytes);
}

static rh_status select_device(const rh_host *host) {
  return RH_DRIVER(rh_real_of(host), select, ((const rh_real_device *)host->device)->ordinal);
}

// A program that runs again gets its old streams, with the scratch memory and events that they have
// gathered. So a warm-up keeps allocation out of the times of the next pass.
static rh_status create_stream(rh_host *host, const char *name, rh_stream **stream) {
  rh_real_backend *real = rh_real_of(host);
  rh_real_stream *created;
  // Each program has its own copy of a name, so the address tells their streams apart.
  RH_TRY(
      RH_ENSURE(&real->streams, &real->arena, rh_key_of(name, (uintptr_t)host->device), created));
  created->base = (rh_stream){host, name};
  RH_TRY(select_device(host));
  if (!created->handle)
    RH_TRY(RH_UNLOCKED(real, RH_DRIVER(real, create_stream, &created->handle)));
  *stream = &created->base;
  return RH_PUSH(&real->arena, ((rh_real_host *)host)->streams, created);
}

static rh_status create_event(rh_host *host, rh_event **event) {
  rh_real_backend *real = rh_real_of(host);
  rh_real_event *created;
  RH_TRY(RH_NEW(&real->arena, created, 1));
  created->base.host = host;
  *event = &created->base;
  RH_TRY(select_device(host));
  return RH_UNLOCKED(real, RH_DRIVER(real, create_event, &created->handle));
}

static rh_status record(rh_stream *stream, rh_event *event) {
  rh_real_backend *real = rh_real_of(stream->host);
  return RH_UNLOCKED(real, RH_DRIVER(real, record, ((rh_real_stream *)stream)->handle,
                                     ((rh_real_event *)event)->handle));
}

static rh_status synchronize(rh_host *host, rh_stream *stream, rh_completion *done) {
  rh_real_backend *real = rh_real_of(host);
  RH_TRY(select_device(host));
  RH_TRY(RH_UNLOCKED(
      real, RH_DRIVER(real, synchronize, stream ? ((rh_real_stream *)stream)->handle : NULL)));
  rh_completion_finish(done, RH_OK);
  return RH_OK;
}

static rh_status barrier(rh_host *host, const rh_clique_key *key, rh_completion *done) {
  RH_TRY(rh_real_gather(
      rh_real_of(host),
      &(rh_gathering){.key = ~rh_clique_key_hash(key), .ranks = 1, .total = key->devices->count}));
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
    .allocate = allocate,
    .write = write_memory,
    .read = read_memory,
    .create_host = rh_real_create_host,
    .create_stream = create_stream,
    .create_event = create_event,
    .launch = rh_real_launch_kernel,
    .record = record,
    .wait = rh_real_launch_wait,
    .synchronize = synchronize,
    .sleep = rh_real_sleep,
    .barrier = barrier,
    .now = now,
    .wake = rh_real_wake,
    .drive = rh_real_drive,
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
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .news = PTHREAD_COND_INITIALIZER,
      .health_lock = PTHREAD_MUTEX_INITIALIZER,
  };
  *backend = &real->backend;
  return rh_registry_add(context, name, name, PRIORITY, &real->collectives);
}
