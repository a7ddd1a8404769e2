#include "runtime/job/conditions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"
#include "runtime/job/graph.h"

#define LARGEST_FACTOR 1e9

static const char *const assumption_names[RH_ASSUMPTION_COUNT] = {
    "send_buffering", "kernel_overlap",  "first_use_blocks_host",
    "launch_queue",   "runtime_connect", "abort_waits_for_device"};

static bool is_switch(size_t assumption) {
  return assumption != RH_SEND_BUFFERING && assumption != RH_LAUNCH_QUEUE;
}

rh_assumptions rh_default_assumptions(void) {
  return (rh_assumptions){{[RH_KERNEL_OVERLAP] = true,
                           [RH_FIRST_USE_BLOCKS_HOST] = true,
                           [RH_LAUNCH_QUEUE] = RH_UNLIMITED,
                           [RH_RUNTIME_CONNECT] = true}};
}

const char *rh_assumption_name(rh_assumption assumption) {
  return assumption_names[assumption];
}

rh_short_string rh_format_assumption(const rh_assumptions *assumptions, rh_assumption assumption) {
  const uint64_t value = assumptions->values[assumption];
  if (is_switch(assumption))
    return rh_format(value ? "true" : "false");
  return value == RH_UNLIMITED ? rh_format("unlimited") : rh_format("%" PRIu64, value);
}

rh_status rh_job_assume(rh_job *job, const char *key, const char *value) {
  size_t which;
  int64_t whole = -1;
  RH_TRY(rh_choose(key, "assumption", assumption_names, RH_ASSUMPTION_COUNT, &which));
  const rh_short_string what = rh_format("'%s'", assumption_names[which]);
  if (is_switch(which) || strcasecmp(value, "unlimited") != 0) {
    const rh_integer_range span = {what.text, which == RH_LAUNCH_QUEUE,
                                   is_switch(which) ? 1 : INT64_MAX};
    const rh_status status = rh_read_whole(&job->constants, value, span, &whole);
    if (rh_failed(status) && status.code != RH_RESOURCE_EXHAUSTED)
      return RH_PREFIX(status, "%s is %s: ", what.text,
                       is_switch(which) ? "true or false" : "a number or unlimited");
    RH_TRY(status);
  }
  job->assumptions.values[which] = (uint64_t)whole;
  return RH_OK;
}

const char *rh_fault_name(rh_fault_kind kind) {
  static const char *const names[RH_FAULT_KIND_COUNT] = {"kill", "freeze", "slow_device",
                                                         "slow_link", "jitter"};
  return names[kind];
}

static rh_status read_index(const rh_job *job, const rh_fault_spec *spec, const char *key,
                            const char *text, uint32_t *index) {
  int64_t whole = 0;
  if (!text)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s needs %s", rh_fault_name(spec->kind), key);
  RH_TRY(rh_read_whole(&job->constants, text, (rh_integer_range){key, 0, INT32_MAX}, &whole));
  *index = (uint32_t)whole;
  return RH_OK;
}

static rh_status read_device(const rh_job *job, const rh_fault_spec *spec, rh_device_id *device) {
  uint32_t id = 0;
  RH_TRY(read_index(job, spec, "'device'", spec->device, &id));
  device->value = (int32_t)id;
  return rh_device_list_find(job->assignment.devices, *device) < 0
             ? RH_FAIL_AT(spec->device, "the job has no device %u", id)
             : RH_OK;
}

// Few jobs have a fault that needs the names of thunks, so they are indexed only then.
static rh_status index_thunk_names(rh_job *job) {
  for (; job->indexed_thunks < job->thunks.count; job->indexed_thunks++) {
    rh_thunk *thunk = job->thunks.items[job->indexed_thunks];
    const char *name = thunk->info.name;
    if (name)
      RH_TRY(rh_map_put(&job->by_name, job->arena,
                        rh_key_of_name(RH_NAMES_OF_THUNKS, name, strlen(name)), thunk));
  }
  return RH_OK;
}

static rh_status read_trigger(rh_job *job, const rh_fault_spec *spec, rh_fault *fault) {
  if (!spec->at == !spec->before)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s needs either 'at' or 'before'",
                   rh_fault_name(spec->kind));
  if (spec->at)
    return rh_read_time(&job->constants, spec->at, &fault->at);
  RH_TRY(index_thunk_names(job));
  const rh_thunk *named = rh_map_get(
      &job->by_name, rh_key_of_name(RH_NAMES_OF_THUNKS, spec->before, strlen(spec->before)));
  if (named) {
    fault->before = named->info.name;
    return RH_OK;
  }
  rh_suggester suggester = {.word = spec->before};
  for (size_t i = 0; i < job->thunks.count; i++)
    if (job->thunks.items[i]->info.name)
      rh_suggester_offer(&suggester, job->thunks.items[i]->info.name);
  return suggester.offered ? RH_FAIL_UNKNOWN(&suggester, "thunk name")
                           : RH_FAIL_AT(spec->before, "no thunk has a name; give one 'name: %s'",
                                        rh_format("%s", spec->before).text);
}

static rh_status read_amount(const rh_job *job, const rh_fault_spec *spec, double *amount) {
  const bool is_jitter = spec->kind == RH_FAULT_JITTER;
  const char *key = is_jitter ? "'compute'" : "'factor'";
  const char *text = is_jitter ? spec->compute : spec->factor;
  if (!text)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s needs %s", rh_fault_name(spec->kind), key);
  RH_TRY(rh_read_amount(&job->constants, text, key, amount));
  if (is_jitter)
    return *amount <= 1 ? RH_OK : RH_FAIL_AT(text, "%s is a fraction; write 5%% as 0.05", key);
  return *amount >= 1 / LARGEST_FACTOR && *amount <= LARGEST_FACTOR
             ? RH_OK
             : RH_FAIL_AT(text, "%s must be from 1e-9 to 1e9; 2 is twice as slow", key);
}

rh_status rh_job_add_fault(rh_job *job, const rh_fault_spec *spec) {
  rh_fault fault = {spec->kind, .line = spec->line};
  RH_TRY(rh_job_check_open(job));
  if (spec->kind >= RH_FAULT_KIND_COUNT)
    return RH_FAIL(RH_INVALID_ARGUMENT, "there is no such kind of fault");
  if (rh_fault_stops_device(spec->kind) || spec->kind == RH_FAULT_SLOW_DEVICE)
    RH_TRY(read_device(job, spec, &fault.device));
  if (spec->kind == RH_FAULT_SLOW_LINK) {
    RH_TRY(read_index(job, spec, "'node'", spec->node, &fault.node));
    RH_TRY(read_index(job, spec, "'nic'", spec->nic, &fault.nic));
  }
  RH_TRY(rh_fault_stops_device(spec->kind) ? read_trigger(job, spec, &fault)
                                           : read_amount(job, spec, &fault.amount));
  return RH_PUSH(job->arena, job->faults, fault);
}

bool rh_job_has_conditions(const rh_job *job) {
  rh_assumptions usual = rh_default_assumptions();
  // These two are left out, since they say only whether the job starts with its cliques and
  // connections made.
  usual.values[RH_FIRST_USE_BLOCKS_HOST] = job->assumptions.values[RH_FIRST_USE_BLOCKS_HOST];
  usual.values[RH_RUNTIME_CONNECT] = job->assumptions.values[RH_RUNTIME_CONNECT];
  return job->faults.count || memcmp(&usual, &job->assumptions, sizeof usual) != 0;
}

static bool concerns(rh_assumption assumption, const rh_thunk *call, const rh_thunk *first_call) {
  switch (assumption) {
  case RH_SEND_BUFFERING:
    return call->class->is_message;
  case RH_KERNEL_OVERLAP:
    return call->parent_block->program != first_call->parent_block->program ||
           call->stream != first_call->stream;
  case RH_FIRST_USE_BLOCKS_HOST:
    return !call->class->algorithms;
  case RH_RUNTIME_CONNECT:
    return call->class->algorithms != 0;
  default:
    return true;
  }
}

bool rh_job_aborts(const rh_job *job) {
  bool aborts = false;
  for (size_t i = 0; i < job->programs.count; i++)
    aborts |= job->programs.items[i]->aborts;
  return aborts;
}

bool rh_job_loses_device(const rh_job *job) {
  bool loses = false;
  for (size_t i = 0; i < job->faults.count; i++)
    loses |= rh_fault_stops_device(job->faults.items[i].kind);
  return loses;
}

bool rh_job_has_teardown(const rh_job *job) {
  return rh_job_loses_device(job) || rh_job_aborts(job);
}

bool rh_job_depends_on(const rh_job *job, rh_assumption assumption) {
  if (assumption == RH_ABORT_WAITS_FOR_DEVICE && !rh_job_aborts(job))
    return false;
  const rh_thunk *first_call = NULL;
  for (size_t i = 0; i < job->thunks.count; i++) {
    const rh_thunk *thunk = job->thunks.items[i];
    if (!thunk->class->communicates)
      continue;
    first_call = first_call ? first_call : thunk;
    if (concerns(assumption, thunk, first_call))
      return true;
  }
  return false;
}

static double most_iterations(const rh_thunk *thunk) {
  if (thunk->info.kind == RH_THUNK_REPEAT && thunk->amount->form == RH_FORM_CONSTANT)
    return rh_number_real(thunk->amount->constant);
  return thunk->loop == thunk->parent_block->loop ? 1 : INFINITY;
}

static double most_launches(const rh_block *block) {
  double launches = 0;
  for (const rh_thunk *thunk = block->first; thunk; thunk = thunk->next) {
    launches += thunk->class->place == RH_ON_STREAM;
    if (thunk->graph) {
      launches += 2 * (double)thunk->graph->side_streams.count;
      continue;
    }
    for (size_t i = 0; i < thunk->blocks.count; i++) {
      const double inner = most_launches(thunk->blocks.items[i]);
      launches += inner > 0 && most_iterations(thunk) > 0 ? most_iterations(thunk) * inner : 0;
    }
  }
  return launches;
}

bool rh_job_may_fill_queue(const rh_job *job, uint64_t queue) {
  double launches = 0;
  for (size_t i = 0; queue != RH_UNLIMITED && i < job->programs.count; i++)
    launches += most_launches(&job->programs.items[i]->block);
  return launches > (double)queue;
}

bool rh_job_has_contention(const rh_job *job) {
  return job->programs.count > 1 || (job->programs.count && job->programs.items[0]->locks &&
                                     job->process_count < job->assignment.devices->count);
}
