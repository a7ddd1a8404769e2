// Sends a job to a worker as the scenario's own text, so that no node needs the file.
#ifndef RH_WORKERS_JOB_MESSAGE_H
#define RH_WORKERS_JOB_MESSAGE_H

#include "rehearse/scenario.h"
#include "workers/protocol.h"

// A JOB message, which the caller frees. NULL if memory has run out.
rh_message *rh_job_config_pack(rh_job_config config, const rh_scenario *scenario,
                               const rh_setting *settings, size_t setting_count);

rh_status rh_job_config_build(const rh_message *message, rh_context *context, rh_job **job);

// Returns the job's devices by ascending id. Each worker takes an equal, consecutive part.
const rh_device_list *rh_devices_in_order(const rh_job *job);

#endif
