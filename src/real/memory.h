// A device's memory. All of it is one allocation on the device and one that is pinned, whose sizes
// are worked out from the job.
#ifndef RH_REAL_MEMORY_H
#define RH_REAL_MEMORY_H

#include "real/fill_code.h"
#include "real/internal.h"

// Start with all zero, and free the arena at the end.
typedef struct rh_memory_layout {
  rh_arena arena;
  rh_real_backend *real;
  rh_real_device *device;
  int64_t variables[RH_MAX_VARIABLES];
  rh_region *buffers; // with no addresses
  rh_fill_code code;
} rh_memory_layout;

rh_status rh_memory_layout_begin(rh_memory_layout *layout, rh_real_backend *real,
                                 rh_real_device *device);

// Call it for each program that the device runs. Its streams are the device's from `first_stream`
// on.
rh_status rh_memory_layout_add(rh_memory_layout *layout, const rh_program *program,
                               size_t first_stream);

rh_status rh_memory_layout_allocate(rh_memory_layout *layout);

// Rounds a size up to cudaMalloc's alignment. Even an empty allocation has its own address.
static inline uint64_t rh_allocation_size(uint64_t bytes) {
  const uint64_t alignment = 256;
  return (RH_MAX_OF(bytes, 1) + alignment - 1) / alignment * alignment;
}

// From scratch.c. Sets the sizes of the scratch memory of the program's streams.
rh_status rh_scratch_plan(rh_memory_layout *layout, const rh_program *program,
                          rh_real_stream *const *streams);

rh_status rh_scratch_take(rh_bump_allocator *scratch, uint64_t bytes, char **address);

// Entries of the backend table.
rh_status rh_real_allocate(rh_device *device, uint64_t bytes, void **address);
rh_status rh_real_write_memory(rh_device *device, const rh_fill *fill, rh_type type,
                               const rh_region *region);
rh_status rh_real_read_memory(rh_device *device, const void *address, uint64_t bytes,
                              const void **contents);

#endif
