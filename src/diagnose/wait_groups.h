// Where the ranks of a hung job are, and for whom they wait.
#ifndef RH_DIAGNOSE_WAIT_GROUPS_H
#define RH_DIAGNOSE_WAIT_GROUPS_H

#include "diagnose/diagnosis.h"

// The ranks that are stuck in one meeting.
typedef struct rh_stuck_ranks {
  const rh_trace_call *call;
  rh_device_set ranks;
  rh_device_set awaited; // they have not begun their side of it
  bool is_near;          // it waits for a culprit, or has one
  bool is_next;          // it comes right after a culprit's last call
} rh_stuck_ranks;

// All zero is none.
typedef struct rh_waits {
  RH_VECTOR(rh_stuck_ranks *) all; // nearest to the cause first
  rh_map by_meeting;
} rh_waits;

rh_status rh_waits_gather(const rh_diagnosis *d, rh_waits *waits);

// Replaces them with one for each way in which ranks made the call of a mismatch.
rh_status rh_waits_gather_versions(const rh_diagnosis *d, rh_waits *waits);

// A stuck rank that this one waits for, a culprit if it can be. Itself if there is none.
uint32_t rh_waits_next_in_cycle(const rh_diagnosis *d, const rh_waits *waits, uint32_t rank);

// Where the rank is, if it is in a call.
const rh_trace_call *rh_present_call(const rh_trace *trace, uint32_t rank);

#endif
