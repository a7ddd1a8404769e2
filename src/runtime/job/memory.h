// How much memory a job needs on each device.
#ifndef RH_RUNTIME_JOB_MEMORY_H
#define RH_RUNTIME_JOB_MEMORY_H

#include "runtime/job/job.h"

// `variables` are those of rh_job_bind_device.
rh_status rh_buffer_bytes(const rh_buffer *buffer, const int64_t *variables, double *bytes);

// Sets `bytes[d]` for each flattened id: to the job's own figure, or else the sum of the buffers.
rh_status rh_job_memory_needs(const rh_job *job, double *bytes);

#endif
