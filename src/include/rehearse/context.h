// The context, which stands in for global state, and the device lists that it interns.
#ifndef REHEARSE_CONTEXT_H
#define REHEARSE_CONTEXT_H

#include "rehearse/types.h"

RH_BEGIN_DECLARATIONS

// Owns the registry of collectives and every list, group, job and process made from it. It, and all
// that it owns, is used by one thread at a time.
typedef struct rh_context rh_context;

rh_status rh_context_create(rh_context **context);

// Destroy backends, clusters and results first. Accepts NULL.
void rh_context_destroy(rh_context *context);

// A run id that this context has not given before, counting from 0.
rh_run_id rh_context_next_run_id(rh_context *context);

// Devices in order. Equal lists of one context are one object, so pointers compare them, and a
// clique of a million devices costs its memory once however many devices hold its key.
typedef struct rh_device_list {
  const rh_device_id *ids;
  uint32_t count;
  uint64_t hash;
  const uint32_t *by_id; // positions in order of id; NULL if `ids` ascend without repeats
} rh_device_list;

// Copies `ids`, unless the context has the list already.
rh_status rh_device_list_intern(rh_context *context, const rh_device_id *ids, size_t count,
                                const rh_device_list **list);

// The first position of `device`, or -1.
int32_t rh_device_list_find(const rh_device_list *list, rh_device_id device);

// Whether `whole` holds every device of `part`, in any order.
bool rh_device_list_is_subset(const rh_device_list *part, const rh_device_list *whole);

RH_END_DECLARATIONS

#endif
