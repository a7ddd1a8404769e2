#include "runtime/job/memory.h"

rh_status rh_buffer_bytes(const rh_buffer *buffer, const int64_t *variables, double *bytes) {
  rh_region region = {0};
  RH_TRY(rh_buffer_region(buffer, variables, &region));
  *bytes = (double)region.count * (double)rh_type_size(buffer->type);
  return RH_OK;
}

// In `memory`, this name stands for the bytes of the device's buffers.
static const rh_loop buffers_name = {"buffers", RH_VARIABLE_LOOPS};

// `*bytes` comes in as that sum.
static rh_status evaluate_memory(const rh_job *job, const rh_expression *memory,
                                 uint32_t flattened_id, double *bytes) {
  int64_t variables[RH_VARIABLE_LOOPS + 1];
  rh_job_bind_device(job, flattened_id, variables);
  variables[buffers_name.variable] = (int64_t)RH_MIN_OF(*bytes, 0x1p62);
  return rh_evaluate_amount(memory, variables, "the memory", bytes);
}

rh_status rh_job_set_memory(rh_job *job, const char *bytes) {
  RH_TRY(rh_job_check_open(job));
  rh_scope names = rh_job_names(job);
  names.loop = &buffers_name;
  const rh_expression *memory;
  RH_TRY(rh_expression_parse(job->arena, &names, bytes, &memory));
  for (uint32_t d = 0; memory && d < (memory->reads ? job->assignment.devices->count : 1); d++)
    RH_TRY(rh_blame(evaluate_memory(job, memory, d, &(double){1}), bytes));
  job->memory = memory;
  return RH_OK;
}

static rh_status add_buffer(const rh_job *job, const rh_buffer *buffer, uint32_t flattened_id,
                            double *sum) {
  int64_t variables[RH_VARIABLE_LOOPS];
  double bytes;
  rh_job_bind_device(job, flattened_id, variables);
  RH_TRY(rh_buffer_bytes(buffer, variables, &bytes));
  *sum += bytes;
  return RH_OK;
}

static rh_status sum_buffers(const rh_job *job, double *bytes) {
  const uint32_t devices = job->assignment.devices->count;
  double common = 0;
  for (size_t i = 0; i < job->buffers.count; i++)
    if (!job->buffers.items[i]->count->reads)
      RH_TRY(add_buffer(job, job->buffers.items[i], 0, &common));
  for (uint32_t d = 0; d < devices; d++)
    bytes[d] = common;
  for (size_t i = 0; i < job->buffers.count; i++)
    for (uint32_t d = 0; job->buffers.items[i]->count->reads && d < devices; d++)
      RH_TRY(add_buffer(job, job->buffers.items[i], d, &bytes[d]));
  return RH_OK;
}

rh_status rh_job_memory_needs(const rh_job *job, double *bytes) {
  RH_TRY(sum_buffers(job, bytes));
  for (uint32_t d = 0; job->memory && d < job->assignment.devices->count; d++)
    RH_TRY(evaluate_memory(job, job->memory, d, &bytes[d]));
  return RH_OK;
}
