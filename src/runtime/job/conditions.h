// A job's faults and assumptions, and which of them can affect it.
#ifndef RH_RUNTIME_JOB_CONDITIONS_H
#define RH_RUNTIME_JOB_CONDITIONS_H

#include "base/text.h"
#include "rehearse/conditions.h"

typedef struct rh_fault {
  rh_fault_kind kind;
  rh_device_id device;
  rh_nanoseconds at; // unless `before` is set
  const char *before;
  uint32_t node;
  uint32_t nic;
  double amount; // the factor, or jitter's fraction
  uint32_t line;
} rh_fault;

static inline bool rh_fault_stops_device(rh_fault_kind kind) {
  return kind == RH_FAULT_KILL || kind == RH_FAULT_FREEZE;
}

const char *rh_fault_name(rh_fault_kind kind);

// Writes the value in the form that rh_job_assume reads.
rh_short_string rh_format_assumption(const rh_assumptions *assumptions, rh_assumption assumption);

// Whether it has faults, or assumes anything but the defaults, which real backends cannot honour.
bool rh_job_has_conditions(const rh_job *job);

// False only if the assumption can make no difference to whether the job hangs.
bool rh_job_depends_on(const rh_job *job, rh_assumption assumption);

// False only if no launch can find a launch queue of that size full.
bool rh_job_may_fill_queue(const rh_job *job, uint64_t queue);

bool rh_job_aborts(const rh_job *job);
bool rh_job_loses_device(const rh_job *job);

// Whether it aborts a communicator or loses a device, so that timing can make a difference.
bool rh_job_has_teardown(const rh_job *job);

// Whether the order in which hosts act can make a difference.
bool rh_job_has_contention(const rh_job *job);

#endif
