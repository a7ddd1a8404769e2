// Builds the trace's ranks and groups from the processes' handles.
#include <stdlib.h>
#include <string.h>

#include "import/nccl_log/internal.h"

static int compare_handles(const void *a, const void *b) {
  const rh_log_handle *x = *(rh_log_handle *const *)a, *y = *(rh_log_handle *const *)b;
  const int orders[] = {strverscmp(x->process->host, y->process->host),
                        RH_ORDER(x->init.device, y->init.device),
                        RH_ORDER(x->init.bus, y->init.bus)};
  for (size_t i = 0; i < RH_LENGTH(orders); i++)
    if (orders[i])
      return orders[i];
  return RH_ORDER(x->order, y->order);
}

// Whether the communicator has every rank, in order, so that a gap in it is a known rank.
static bool is_world(const rh_trace *trace, const rh_log_communicator *c) {
  for (uint32_t i = 0; c->size == trace->rank_count && i < c->size; i++)
    if (rh_log_handle_at(c, i) && rh_log_handle_at(c, i)->gpu->rank != i)
      return false;
  return c->size == trace->rank_count;
}

static rh_status list_members(rh_trace *trace, rh_log_communicator *c) {
  rh_trace_group *group = &c->group;
  const bool names_gaps = is_world(trace, c);
  RH_TRY(RH_NEW(trace->arena, c->positions, c->size));
  for (uint32_t i = 0; i < c->size; i++) {
    rh_log_handle *handle = rh_log_handle_at(c, i);
    c->positions[i] = handle || names_gaps ? (uint32_t)group->members.count : UINT32_MAX;
    if (handle)
      handle->position = c->positions[i];
    if (handle || names_gaps)
      RH_TRY(RH_PUSH(trace->arena, group->members,
                     (rh_trace_member){handle ? (uint32_t)handle->gpu->rank : i}));
  }
  group->unnamed = c->size - (uint32_t)group->members.count;
  return RH_PUSH(trace->arena, trace->groups, group);
}

// Whether there are several files, and each has whole communicators.
static bool are_files_apart(const rh_logs *logs) {
  for (size_t i = 0; i < logs->handles.count; i++) {
    const rh_log_handle *handle = logs->handles.items[i];
    const rh_log_communicator *c = handle->communicator;
    if (!c || c->found < c->size || handle->process->path != c->path)
      return false;
  }
  for (size_t i = 1; i < logs->communicators.count; i++)
    if (logs->communicators.items[i]->path != logs->communicators.items[0]->path)
      return true;
  return false;
}

rh_status rh_logs_join(rh_logs *logs) {
  RH_TRY(rh_logs_find_processes(logs));
  RH_TRY(rh_logs_find_attempts(logs));
  RH_TRY(rh_logs_find_handles(logs));
  if (logs->handles.count)
    qsort(logs->handles.items, logs->handles.count, sizeof *logs->handles.items, compare_handles);
  for (size_t i = 0; i < logs->handles.count; i++)
    logs->largest = RH_MAX_OF(logs->largest, logs->handles.items[i]->init.size);
  RH_TRY(rh_logs_find_gpus(logs));
  RH_TRY(rh_logs_find_communicators(logs));
  for (size_t i = 0; i < logs->communicators.count; i++)
    RH_TRY(rh_trace_admit_unseen(logs->trace, logs->communicators.items[i]->size -
                                                  logs->communicators.items[i]->found));
  if (logs->is_past_limit || logs->gpus.count > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the job is past the limit of %d ranks", RH_MAX_DEVICES);
  RH_TRY(rh_logs_number_gpus(logs));
  for (size_t i = 0; i < logs->communicators.count; i++)
    RH_TRY(list_members(logs->trace, logs->communicators.items[i]));
  if (!are_files_apart(logs))
    return RH_OK;
  logs->trace->is_mixed = true;
  return rh_trace_note(logs->trace,
                       "the files share no communicator, so they may be of different jobs");
}
