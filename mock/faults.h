// Devices that stop, and kernels that are slow.
#ifndef RH_MOCK_FAULTS_H
#define RH_MOCK_FAULTS_H

#include "mock/world.h"
#include "runtime/watcher.h"

// Schedules those that have a time. Once, when the devices are open.
rh_status rh_faults_begin(rh_world *world);

// Whether the host goes no further than this. The action may be what loses its device.
rh_status rh_faults_stop_host(rh_virtual_host *host, const rh_host_action *action, bool *stops);

// What a kernel takes on this host's device, instead of `time`.
rh_nanoseconds rh_faults_stretch(rh_virtual_host *host, rh_thunk_kind kind, rh_nanoseconds time);

// A device of the list that was killed, or NULL.
const rh_virtual_device *rh_faults_find_killed(const rh_world *world,
                                               const rh_device_list *devices);

static inline bool rh_is_lost(const rh_device *device) {
  return ((const rh_virtual_device *)device)->loss != NULL;
}

#endif
