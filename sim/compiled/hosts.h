// Runs a compiled job's hosts: their syncs, sleeps and meetings. A host stops after the last of
// those, since its streams read the rest for themselves.
#ifndef RH_SIM_COMPILED_HOSTS_H
#define RH_SIM_COMPILED_HOSTS_H

#include "sim/compiled/cursor.h"

// Creates the host and the streams of a device that has code, and schedules their start.
rh_status rh_compiled_host_start(rh_compiled_run *run, const rh_compiled_device *device);

#endif
