// The invariants of engine.h that take a walk over all queues to check.
#include "mock/engine/call.h"

static uint32_t count_blocking_queues(const rh_call *launch) {
  uint32_t count = 0;
  for (const rh_call *call = launch; call; call = call->sibling) {
    count += call->is_on_stream && call->stream->queue.first->launch != launch;
    count += call->is_on_communicator && call->communicator->queue->first->launch != launch;
  }
  return count;
}

// Returns the entries of the launch queue that the host's launches hold.
static uint64_t check_host(const rh_virtual_host *host) {
  uint32_t pending = 0;
  uint32_t busy_streams = 0;
  uint64_t queue_entries = 0;
  for (size_t i = 0; i < host->streams.count; i++) {
    const rh_virtual_stream *stream = host->streams.items[i];
    busy_streams += stream->queue.first != NULL;
    for (const rh_queue_entry *entry = stream->queue.first; entry; entry = entry->next) {
      const rh_call *launch = entry->launch;
      if (launch->stream != stream)
        continue;
      RH_INVARIANT(8, launch->queues_blocking == count_blocking_queues(launch));
      pending++;
      queue_entries += launch->has_queue_entry;
    }
  }
  RH_INVARIANT(5, host->pending == pending && host->busy_streams == busy_streams);
  return queue_entries;
}

void rh_engine_check_invariants(const rh_engine *engine) {
  for (size_t i = 0; i < engine->state.hosts.count; i++) {
    const rh_virtual_device *device = rh_virtual_device_of(engine->state.hosts.items[i]);
    if (device->hosts.items[0] != engine->state.hosts.items[i])
      continue;
    uint64_t queue_entries = 0;
    for (size_t h = 0; h < device->hosts.count; h++)
      queue_entries += check_host(device->hosts.items[h]);
    RH_INVARIANT(6, device->queue_entries == queue_entries);
  }
}
