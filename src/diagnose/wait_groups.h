// Groups the ranks of a hung job by the call that they are in. Unlike the engine's groups, these
// also hold calls that could end and did not.
#ifndef RH_DIAGNOSE_WAIT_GROUPS_H
#define RH_DIAGNOSE_WAIT_GROUPS_H

#include "diagnose/diagnosis.h"

// The ranks that are stuck in one match.
typedef struct rh_stuck_ranks {
  const rh_trace_event *call;
  rh_device_set ranks;
  rh_device_set awaited; // they have not started their side of it
  bool is_near;          // it waits for a culprit, or has one
  bool is_next;          // it comes right after a culprit's last call
} rh_stuck_ranks;

// All zero is none.
typedef struct rh_waits {
  RH_VECTOR(rh_stuck_ranks *) all; // nearest to the cause first
  rh_map by_match;
} rh_waits;

rh_status rh_waits_gather(const rh_diagnosis *d, rh_waits *waits);

// Replaces them with one for each way in which ranks made the call of a mismatch.
rh_status rh_waits_gather_versions(const rh_diagnosis *d, rh_waits *waits);

// Returns a stuck rank that this one waits for, a culprit if it can be, or else the rank itself.
uint32_t rh_waits_next_in_cycle(const rh_diagnosis *d, const rh_waits *waits, uint32_t rank);

// Returns the call that the rank is in, or NULL.
const rh_trace_event *rh_current_call(const rh_diagnosis *d, uint32_t rank);

#endif
