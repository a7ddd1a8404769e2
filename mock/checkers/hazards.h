// The races and undefined reads of a run, as data. Each pair of locations gives one hazard, for all
// the devices on which it occurs.
#ifndef RH_MOCK_CHECKERS_HAZARDS_H
#define RH_MOCK_CHECKERS_HAZARDS_H

#include "mock/engine/engine.h"
#include "runtime/result/finding.h"

// A read or a write of the elements from `low` up to `high` of a buffer.
typedef struct rh_memory_access {
  const rh_call *call; // NULL for a host's read, and once the call has been enqueued
  rh_site site;
  uint64_t low;
  uint64_t high;
  uint32_t buffer;
  bool writes;
  bool is_with_itself;   // it belongs to a message from a rank to itself
  const void *operation; // the same for a call's input and output
  const char *stream;    // NULL for a host's read
} rh_memory_access;

typedef enum rh_hazard_kind {
  RH_HAZARD_UNORDERED,      // nothing orders the two; the earlier site has no iterations
  RH_HAZARD_IN_GROUP,       // the two run at once, in one launch
  RH_HAZARD_OVERLAP,        // they are one call's input and output, and not in place
  RH_HAZARD_UNDEFINED_READ, // both are one read by a host, of an element that nothing wrote
} rh_hazard_kind;

// The fields before `devices` describe the hazard on the lowest of its devices.
typedef struct rh_hazard {
  rh_hazard_kind kind;
  rh_device_id device;
  const char *buffer;
  rh_memory_access earlier;
  rh_memory_access later;
  rh_rank rank;               // of an overlap
  bool can_be_in_place;       // likewise
  rh_undefined_origin origin; // of an undefined read
  rh_device_set devices;
} rh_hazard;

// Start with `{arena}`.
typedef struct rh_hazards {
  rh_arena *arena;
  RH_VECTOR(rh_hazard *) all; // in the order found
  size_t reported;            // how many of them have become findings
  rh_map by_locations;
  uint32_t counts[RH_FINDING_KIND_COUNT];
} rh_hazards;

static inline rh_finding_kind rh_hazard_finding_kind(const rh_hazard *hazard) {
  return hazard->kind == RH_HAZARD_UNDEFINED_READ ? RH_FINDING_UNDEFINED_READ : RH_FINDING_RACE;
}

// Adds a hazard on one device. Past a limit for each kind of finding, new pairs are dropped.
rh_status rh_hazards_add(rh_hazards *hazards, const rh_hazard *found);

#endif
