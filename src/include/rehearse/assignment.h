// Which device plays which replica and partition: XLA's DeviceAssignment.
#ifndef REHEARSE_ASSIGNMENT_H
#define REHEARSE_ASSIGNMENT_H

#include "rehearse/context.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_assignment {
  uint32_t replicas;
  uint32_t partitions;
  const rh_device_list *devices; // row by row, so a device's position is its flattened id
} rh_assignment;

typedef struct rh_logical_id {
  uint32_t replica;
  uint32_t partition;
} rh_logical_id;

// `table` has a row of `partitions` devices for each replica. NULL places device r * P + p.
rh_status rh_assignment_create(rh_context *context, uint32_t replicas, uint32_t partitions,
                               const rh_device_id *table, rh_assignment *assignment);

// Places device p * R + r, as XLA's default ComputationPlacer does.
rh_status rh_assignment_create_like_xla(rh_context *context, uint32_t replicas, uint32_t partitions,
                                        rh_assignment *assignment);

// RH_INTERNAL if the device is absent or appears twice.
rh_status rh_assignment_find(const rh_assignment *assignment, rh_device_id device,
                             rh_logical_id *id);

RH_END_DECLARATIONS

#endif
