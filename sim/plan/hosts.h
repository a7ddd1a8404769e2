// Runs a plan's hosts: their syncs, sleeps and meetings. A host stops after the last of those,
// since its streams read the rest for themselves.
#ifndef RH_SIM_PLAN_HOSTS_H
#define RH_SIM_PLAN_HOSTS_H

#include "sim/plan/cursor.h"

// Creates the host and the streams of a device that has code, and schedules their start.
rh_status rh_plan_host_start(rh_plan_run *run, const rh_plan_device *device);

#endif
