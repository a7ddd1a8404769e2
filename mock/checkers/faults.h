// Devices that stop, and kernels that are slow.
#ifndef RH_MOCK_CHECKERS_FAULTS_H
#define RH_MOCK_CHECKERS_FAULTS_H

#include "mock/engine/engine.h"
#include "runtime/executor/host_observer.h"

// Schedules those that have a time. Once, when the devices are open.
rh_status rh_faults_begin(rh_engine *engine);

// Whether the host goes no further, as its device is lost or the time for that has come.
bool rh_faults_have_stopped(const rh_virtual_host *host);

// The fault that comes before this thunk on the host's device, or NULL. The thunk may be NULL.
const rh_fault *rh_faults_find_named(const rh_virtual_host *host, const rh_thunk *thunk);

// These lose the device, unless it has finished. The first is for a fault that has a time.
rh_status rh_faults_strike(rh_engine *engine, const rh_fault *fault);
rh_status rh_faults_strike_before(rh_virtual_host *host, const rh_fault *fault,
                                  const rh_thunk *thunk);

// Whether it has a host that has not finished.
bool rh_device_is_running(const rh_virtual_device *device);

// What a kernel takes on this host's device, instead of `time`.
rh_nanoseconds rh_faults_stretch(rh_virtual_host *host, rh_thunk_kind kind, rh_nanoseconds time);

// A device of the list that was killed, or NULL.
const rh_virtual_device *rh_faults_find_killed(const rh_engine *engine,
                                               const rh_device_list *devices);

static inline bool rh_is_lost(const rh_device *device) {
  return ((const rh_virtual_device *)device)->loss != NULL;
}

#endif
