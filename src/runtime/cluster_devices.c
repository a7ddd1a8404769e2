// A cluster's devices: their buffers, and the processes that they belong to.
#include <string.h>

#include "base/units.h"
#include "runtime/cluster.h"
#include "runtime/context/context.h"
#include "runtime/job/fill.h"

static rh_status check_memory(const rh_cluster *cluster) {
  double bytes = 0;
  for (size_t i = 0; i < cluster->job->buffers.count; i++)
    if (rh_has_payload(cluster->job->buffers.items[i], cluster->payload_policy))
      bytes += cluster->job->buffers.items[i]->total_bytes;
  bytes *= (double)cluster->local->count / cluster->job->assignment.devices->count;
  if (bytes <= (double)cluster->budget.memory)
    return RH_OK;
  return RH_FAIL_BECAUSE(
      RH_RESOURCE_EXHAUSTED,
      cluster->backend->holds_values ? RH_REASON_VALUES_TOO_LARGE : RH_REASON_MEMORY_LIMIT,
      "the buffers need %s, past the memory limit of %s", rh_format_size(bytes).text,
      rh_format_size((double)cluster->memory_limit).text);
}

static rh_status set_up_buffer(const rh_cluster *cluster, rh_device *device,
                               const rh_buffer *buffer, const int64_t *variables,
                               rh_region *region) {
  const rh_backend_table *table = cluster->backend->table;
  const rh_fill init = {buffer->init, variables, RH_VARIABLE_LOOPS};
  RH_TRY(rh_buffer_region(buffer, variables, region));
  if (!rh_has_payload(buffer, cluster->payload_policy))
    return buffer->init ? rh_fill_check(&init, buffer->type, region) : RH_OK;
  RH_TRY(table->allocate(device, region->count * rh_type_size(buffer->type), &region->address));
  return buffer->init ? table->write(device, &init, buffer->type, region) : RH_OK;
}

static rh_status open_devices(rh_cluster *cluster) {
  const rh_job *job = cluster->job;
  const rh_device_list *ids = job->assignment.devices;
  rh_region *regions = NULL;
  RH_TRY(RH_NEW(&cluster->arena, cluster->devices, cluster->device_count));
  for (uint32_t i = 0; i < cluster->device_count; i++) {
    const uint32_t d = rh_cluster_flatten(cluster, i);
    rh_cluster_device *device = &cluster->devices[i];
    int64_t variables[RH_VARIABLE_LOOPS];
    rh_job_bind_device(job, d, variables);
    if (rh_device_list_find(cluster->local, ids->ids[d]) < 0)
      continue;
    RH_TRY(cluster->backend->table->open_device(cluster->backend, ids->ids[d], &device->device));
    if (!regions)
      RH_TRY(RH_NEW(&cluster->arena, regions, job->buffers.count));
    for (size_t b = 0; b < job->buffers.count; b++) {
      const rh_buffer *buffer = job->buffers.items[b];
      const rh_status status =
          set_up_buffer(cluster, device->device, buffer, variables, &regions[b]);
      if (rh_failed(status))
        return RH_PREFIX(status, "device %d, buffer %s: ", ids->ids[d].value, buffer->name);
    }
    // Simulated devices have no addresses, so most can share one table.
    const bool is_same =
        i > 0 && device[-1].device &&
        memcmp(regions, device[-1].buffers, job->buffers.count * sizeof *regions) == 0;
    device->buffers = is_same ? device[-1].buffers : regions;
    regions = is_same ? regions : NULL;
  }
  return RH_OK;
}

// Processes take the devices in order of their ids. In a folded run each has one, since ranks
// that wait for their whole clique have waited for those of their process too.
static uint32_t index_in_process(const rh_cluster *cluster, uint32_t order) {
  return cluster->fold ? order : rh_device_list_position(cluster->job->assignment.devices, order);
}

static rh_status set_up_processes(rh_cluster *cluster) {
  const rh_job *job = cluster->job;
  const rh_device_list *all = job->assignment.devices;
  const uint32_t share = cluster->device_count / cluster->process_count;
  rh_device_id *ids;
  RH_TRY(RH_NEW(&cluster->arena, ids, share));
  RH_TRY(RH_NEW(&cluster->arena, cluster->processes, cluster->process_count));
  for (uint32_t p = 0; p < cluster->process_count; p++) {
    const rh_device_list *locals;
    cluster->processes[p] = (rh_process){.context = job->context, .arena = &cluster->arena};
    for (uint32_t i = 0; i < share; i++)
      ids[i] = all->ids[rh_cluster_flatten(cluster, index_in_process(cluster, p * share + i))];
    RH_TRY(rh_device_list_intern(job->context, ids, share, &locals));
    for (uint32_t i = 0; i < share; i++) {
      rh_cluster_device *device = &cluster->devices[index_in_process(cluster, p * share + i)];
      device->process = &cluster->processes[p];
      device->local_devices = locals;
    }
  }
  return RH_OK;
}

rh_status rh_cluster_set_up_devices(rh_cluster *cluster) {
  RH_TRY(check_memory(cluster));
  RH_TRY(open_devices(cluster));
  return set_up_processes(cluster);
}

rh_status rh_cluster_write_inits(const rh_cluster *cluster) {
  for (uint32_t d = 0; d < cluster->job->assignment.devices->count; d++) {
    const rh_cluster_device *device = &cluster->devices[d];
    int64_t variables[RH_VARIABLE_LOOPS];
    rh_job_bind_device(cluster->job, d, variables);
    for (size_t b = 0; device->device && b < cluster->job->buffers.count; b++) {
      const rh_buffer *buffer = cluster->job->buffers.items[b];
      if (buffer->init && rh_has_payload(buffer, cluster->payload_policy))
        RH_TRY(cluster->backend->table->write(
            device->device, &(rh_fill){buffer->init, variables, RH_VARIABLE_LOOPS}, buffer->type,
            &device->buffers[b]));
    }
  }
  return RH_OK;
}

rh_status rh_cluster_view(const rh_cluster *cluster, uint32_t flattened_id, const rh_region *region,
                          const void **contents) {
  const rh_type type = cluster->job->buffers.items[region->use.buffer]->type;
  const rh_cluster_device *device = &cluster->devices[flattened_id];
  const char *first = device->buffers[region->use.buffer].address;
  return cluster->backend->table->read(device->device, first + region->offset * rh_type_size(type),
                                       region->count * rh_type_size(type), contents);
}

rh_status rh_cluster_read(rh_cluster *cluster, const char *buffer, rh_device_id device,
                          const void **contents, uint64_t *count) {
  const rh_buffer *found;
  RH_TRY(rh_job_find_buffer(cluster->job, buffer, strlen(buffer), &found));
  const int32_t position = rh_device_list_find(cluster->job->assignment.devices, device);
  if (rh_device_list_find(cluster->local, device) < 0)
    return RH_FAIL(RH_NOT_FOUND, "the cluster has no device %d", device.value);
  if (!cluster->processes || !rh_has_payload(found, cluster->payload_policy))
    return RH_FAIL(RH_UNAVAILABLE, "the backend holds no values for %s", buffer);
  const rh_region *region = &cluster->devices[position].buffers[found->index];
  *count = region->count;
  return rh_cluster_view(cluster, (uint32_t)position, region, contents);
}
