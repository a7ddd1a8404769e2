// Injects a job's faults: devices that stop, and kernels that are slow.
#ifndef RH_MOCK_EXECUTORS_FAULTS_H
#define RH_MOCK_EXECUTORS_FAULTS_H

#include "mock/executors/executor_host.h"

// The faults that may stop one device.
typedef struct rh_device_faults {
  bool has_named; // one comes before a thunk
  bool has_later; // one has a time other than 0
} rh_device_faults;

// Start with the engine and the job.
typedef struct rh_faults {
  rh_observer observer;
  rh_engine *engine;
  const rh_job *job;
  rh_map by_device;
  rh_map draws; // how many of jitter each host has had
} rh_faults;

// Without this call, none of the job's faults has an effect.
rh_status rh_faults_inject(rh_faults *faults);

// NULL if no fault may stop the device.
const rh_device_faults *rh_faults_of(const rh_faults *faults, rh_device_id device);

// Whether the fault stops a device of this process at a time.
bool rh_fault_is_timed(const rh_faults *faults, const rh_fault *fault);

// Has that fault strike at its time.
rh_status rh_faults_set_timer(rh_faults *faults, const rh_fault *fault);

// Whether the host's device is lost, or will be by `time`.
bool rh_faults_have_stopped(const rh_faults *faults, const rh_virtual_host *host,
                            rh_nanoseconds time);

// The fault that comes before this thunk on the host's device, or NULL. The thunk may be NULL.
const rh_fault *rh_faults_find_named(const rh_faults *faults, const rh_virtual_host *host,
                                     const rh_thunk *thunk);

// Loses the fault's device, unless it has finished. A timed fault has no location in `before`.
rh_status rh_faults_strike(rh_faults *faults, const rh_fault *fault, rh_site before);

// Whether it has a host that has not finished.
bool rh_device_is_running(const rh_virtual_device *device);

#endif
