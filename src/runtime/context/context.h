#ifndef RH_RUNTIME_CONTEXT_CONTEXT_H
#define RH_RUNTIME_CONTEXT_CONTEXT_H

#include "base/map.h"
#include "cpu/cpu.h"
#include "rehearse/collectives.h"

typedef struct rh_registration {
  const char *platform;
  const char *name;
  int32_t priority;
  rh_collectives *collectives;
} rh_registration;

struct rh_context {
  rh_arena arena;
  rh_map device_lists; // by their ids
  rh_map overlaps;     // by a pair of lists: how many devices they share
  RH_VECTOR(rh_registration) registry;
  rh_collectives stub;
  int64_t run_count;
  rh_cpu *cpu;
};

// How many devices two lists without repeats share.
rh_status rh_device_list_overlap(rh_context *context, const rh_device_list *a,
                                 const rh_device_list *b, uint32_t *count);

// The position in `list` of its device with the `index`th smallest id.
static inline uint32_t rh_device_list_position(const rh_device_list *list, uint32_t index) {
  return list->by_id ? list->by_id[index] : index;
}

#endif
