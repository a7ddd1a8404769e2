#include "rehearse/assignment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/context/context.h"

static rh_status check_size(uint32_t replicas, uint32_t partitions) {
  const uint64_t count = (uint64_t)replicas * partitions;
  if (count > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%" PRIu64 " devices are past the device limit of %d",
                   count, RH_MAX_DEVICES);
  return RH_OK;
}

static rh_status place(rh_context *context, rh_assignment *assignment, uint32_t replica_stride,
                       uint32_t partition_stride) {
  const size_t count = (size_t)assignment->replicas * assignment->partitions;
  rh_device_id *table = calloc(RH_MAX_OF(count, 1), sizeof *table);
  RH_TRY(rh_allocated(table));
  for (size_t i = 0; i < count; i++)
    table[i].value = (int32_t)(i / assignment->partitions * replica_stride +
                               i % assignment->partitions * partition_stride);
  const rh_status status = rh_device_list_intern(context, table, count, &assignment->devices);
  free(table);
  return status;
}

rh_status rh_assignment_create(rh_context *context, uint32_t replicas, uint32_t partitions,
                               const rh_device_id *table, rh_assignment *assignment) {
  RH_TRY(check_size(replicas, partitions));
  *assignment = (rh_assignment){.replicas = replicas, .partitions = partitions};
  if (!table)
    return place(context, assignment, partitions, 1);
  return rh_device_list_intern(context, table, (size_t)replicas * partitions, &assignment->devices);
}

rh_status rh_assignment_create_like_xla(rh_context *context, uint32_t replicas, uint32_t partitions,
                                        rh_assignment *assignment) {
  RH_TRY(check_size(replicas, partitions));
  *assignment = (rh_assignment){.replicas = replicas, .partitions = partitions};
  return place(context, assignment, 1, replicas);
}

static bool appears_twice(const rh_device_list *list, rh_device_id device) {
  if (!list->by_id)
    return false;
  uint32_t past = 0; // ends as the number of ids that are at most `device`
  for (uint32_t high = list->count; past < high;) {
    const uint32_t middle = past + (high - past) / 2;
    if (list->ids[list->by_id[middle]].value <= device.value)
      past = middle + 1;
    else
      high = middle;
  }
  return past >= 2 && list->ids[list->by_id[past - 2]].value == device.value;
}

rh_status rh_assignment_find(const rh_assignment *assignment, rh_device_id device,
                             rh_logical_id *id) {
  const int32_t position = rh_device_list_find(assignment->devices, device);
  if (position < 0)
    return RH_FAIL(RH_INTERNAL, "device %d is not in the assignment", device.value);
  if (appears_twice(assignment->devices, device))
    return RH_FAIL(RH_INTERNAL, "device %d appears twice in the assignment", device.value);
  *id = (rh_logical_id){(uint32_t)position / assignment->partitions,
                        (uint32_t)position % assignment->partitions};
  return RH_OK;
}
