// From each process's handles to communicators, GPUs and global ranks.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "traces/logs.h"

// What tells one GPU from another, if there is no bus id or processes share one.
typedef enum keying {
  BY_HOST,
  BY_PROCESS,
  BY_HANDLE,
  KEYINGS
} keying;

typedef struct joiner {
  rh_logs *logs;
  rh_trace *trace;
  rh_map gpus_by_key;
  RH_VECTOR(rh_log_gpu *) gpus; // by host and device
  rh_map by_identity;
  rh_map last_taker; // the twin that last took a rank, by identity and rank
  rh_map with_gap; // lists of communicators that lack one member, by size; and each GPU's place in
                   // those
  RH_VECTOR(rh_log_communicator *) communicators;
  uint32_t largest;
} joiner;

static bool is_bare(const rh_log_handle *handle) {
  return handle->made.event == RH_LOG_CALL;
}

static int compare_handles(const void *a, const void *b) {
  const rh_log_handle *x = *(rh_log_handle *const *)a, *y = *(rh_log_handle *const *)b;
  const int orders[] = {strverscmp(x->process->host, y->process->host),
                        RH_ORDER(x->made.device, y->made.device),
                        RH_ORDER(x->made.bus, y->made.bus)};
  for (size_t i = 0; i < RH_LENGTH(orders); i++)
    if (orders[i])
      return orders[i];
  return RH_ORDER(x->order, y->order);
}

static rh_key key_of_gpu(const rh_log_handle *handle, keying way) {
  const rh_log_line *made = &handle->made;
  if (way == BY_HANDLE)
    return rh_key_of(handle, 0);
  const rh_key owner = way == BY_HOST ? rh_key_of_text(handle->process->host)
                                      : rh_key_of(handle->process, made->device);
  return rh_key_with(owner, is_bare(handle) ? ~(uint64_t)made->device : made->bus);
}

// A handle whose making is not logged is on its process's only GPU, or else on the current one.
static const rh_log_handle *stand_in_for(const rh_logs *logs, const rh_log_handle *handle) {
  if (!is_bare(handle) || !handle->process->first_made)
    return handle;
  const rh_log_handle *found =
      rh_map_get(&logs->last_made, rh_key_of(handle->process, handle->made.device));
  return found ? found : handle->process->first_made;
}

// The coarsest keying that gives the ranks of a communicator different GPUs, and enough of them.
static rh_status choose_keying(joiner *j, keying *chosen) {
  bool has_only_bare = true;
  *chosen = BY_HOST;
  rh_map seen = {0};
  for (size_t i = 0; i < j->logs->handles.count; i++) {
    rh_log_handle *handle = j->logs->handles.items[i];
    const rh_key key = rh_key_with(handle->identity, key_of_gpu(handle, BY_HOST).low);
    has_only_bare &= is_bare(handle);
    if (!is_bare(handle) && rh_map_get(&seen, key))
      *chosen = BY_PROCESS;
    RH_TRY(rh_map_put(&seen, j->trace->arena, key, handle));
  }
  for (keying way = KEYINGS; has_only_bare && way-- > 0;) {
    seen = (rh_map){0};
    for (size_t i = 0; i < j->logs->handles.count; i++)
      RH_TRY(rh_map_put(&seen, j->trace->arena, key_of_gpu(j->logs->handles.items[i], way), j));
    *chosen = seen.count == j->largest ? way : *chosen;
  }
  return RH_OK;
}

static rh_status find_gpus(joiner *j) {
  keying way;
  RH_TRY(choose_keying(j, &way));
  for (size_t i = 0; i < j->logs->handles.count; i++) {
    rh_log_handle *handle = j->logs->handles.items[i];
    RH_TRY(RH_ENSURE(&j->gpus_by_key, j->trace->arena,
                     key_of_gpu(stand_in_for(j->logs, handle), way), handle->gpu));
    if (!handle->gpu->first) {
      *handle->gpu = (rh_log_gpu){handle, -1};
      RH_TRY(RH_PUSH(j->trace->arena, j->gpus, handle->gpu));
    }
  }
  return RH_OK;
}

static rh_log_handle *handle_at(const rh_log_communicator *c, uint32_t position) {
  return rh_map_get(&c->handles, (rh_key){position});
}

static rh_status admit(joiner *j, rh_log_communicator *c, rh_log_handle *handle,
                       uint32_t position) {
  handle->communicator = c;
  handle->position = position;
  c->group.role = RH_GREATER(c->group.role, handle->role);
  c->found++;
  RH_TRY(rh_map_put(&j->gpus_by_key, j->trace->arena, rh_key_of(c, (uintptr_t)handle->gpu), c));
  return rh_map_put(&c->handles, j->trace->arena, (rh_key){position}, handle);
}

static rh_status add_communicator(joiner *j, const rh_log_handle *handle, rh_log_communicator **c) {
  const rh_log_line *made = &handle->made;
  RH_TRY(RH_NEW(j->trace->arena, *c, 1));
  (*c)->size = made->size;
  (*c)->path = handle->process->path;
  // The address is what a search of the log finds.
  const rh_phrase name = made->id && !made->parent
                             ? rh_phrase_of("commId 0x%" PRIx64, made->id)
                             : rh_phrase_of("comm 0x%" PRIx64, made->communicator);
  RH_TRY(rh_arena_keep(j->trace->arena, name.text, &(*c)->group.name));
  return RH_PUSH(j->trace->arena, j->communicators, *c);
}

// Where several communicators look alike, the first GPU with each rank joins the first, and so on.
// That is right for the rows and the columns of a mesh.
static rh_status join_by_identity(joiner *j, rh_log_handle *handle) {
  rh_log_communicator **link;
  RH_TRY(RH_ENSURE(&j->by_identity, j->trace->arena, handle->identity, link));
  const uint32_t position = is_bare(handle) ? (*link ? (*link)->found : 0) : handle->made.position;
  const rh_key seat = rh_key_with(handle->identity, position);
  rh_log_communicator *taker = rh_map_get(&j->last_taker, seat);
  if (taker) {
    taker->group.is_guessed = true;
    link = &taker->twin;
  }
  if (!*link)
    RH_TRY(add_communicator(j, handle, link));
  (*link)->group.is_guessed |= taker || is_bare(handle);
  RH_TRY(rh_map_put(&j->last_taker, j->trace->arena, seat, *link));
  return admit(j, *link, handle, position);
}

// The first of that size that lacks one member, and has none on this GPU; or NULL. What a GPU has
// passed over once is of no use to it later.
static rh_status find_gap(joiner *j, const rh_log_handle *handle, rh_log_communicator **found) {
  rh_log_communicator ***place;
  RH_TRY(
      RH_ENSURE(&j->with_gap, j->trace->arena, rh_key_of(handle->gpu, handle->made.size), place));
  if (!*place)
    RH_TRY(RH_ENSURE(&j->with_gap, j->trace->arena, rh_key_of(NULL, handle->made.size), *place));
  while ((*found = **place)) {
    if ((*found)->found == (*found)->size)
      **place = (*found)->next_with_gap;
    else if (rh_map_get(&j->gpus_by_key, rh_key_of(*found, (uintptr_t)handle->gpu)))
      *place = &(*found)->next_with_gap;
    else
      break;
  }
  return RH_OK;
}

// It fills the one gap that a torn line left, or else is of a communicator of all GPUs.
static rh_status join_bare(joiner *j, rh_log_handle *handle, size_t bare_gpus) {
  rh_log_communicator *c;
  RH_TRY(find_gap(j, handle, &c));
  if (c) {
    uint32_t gap = 0;
    while (handle_at(c, gap))
      gap++;
    return admit(j, c, handle, gap);
  }
  uint64_t turn;
  if (handle->made.size < bare_gpus)
    return RH_OK;
  RH_TRY(rh_logs_count(j->logs, rh_key_of(handle->gpu, handle->made.size), &turn));
  handle->identity = (rh_key){turn, handle->made.size};
  return join_by_identity(j, handle);
}

static rh_status find_communicators(joiner *j) {
  rh_map bare_gpus = {0};
  for (size_t i = 0; i < j->logs->handles.count; i++) {
    rh_log_handle *handle = j->logs->handles.items[i];
    RH_TRY(is_bare(handle) ? rh_map_put(&bare_gpus, j->trace->arena, rh_key_of(handle->gpu, 0), j)
                           : join_by_identity(j, handle));
  }
  for (size_t i = j->communicators.count; i-- > 0;) {
    rh_log_communicator *c = j->communicators.items[i], **list;
    if (c->found + 1 != c->size)
      continue;
    RH_TRY(RH_ENSURE(&j->with_gap, j->trace->arena, rh_key_of(NULL, c->size), list));
    c->next_with_gap = *list;
    *list = c;
  }
  for (size_t i = 0; i < j->logs->handles.count; i++)
    if (is_bare(j->logs->handles.items[i]))
      RH_TRY(join_bare(j, j->logs->handles.items[i], bare_gpus.count));
  return RH_OK;
}

// A GPU's global rank is its rank in the first communicator of all GPUs that it made.
static rh_status number_gpus(joiner *j) {
  rh_trace *trace = j->trace;
  trace->rank_count = (uint32_t)RH_GREATER(j->largest, j->gpus.count);
  RH_TRY(RH_NEW(trace->arena, trace->ranks, trace->rank_count));
  bool is_guessed = false;
  for (size_t i = 0; i < j->logs->handles.count; i++) {
    const rh_log_handle *handle = j->logs->handles.items[i];
    if (!handle->communicator || handle->made.size != trace->rank_count || handle->gpu->rank >= 0 ||
        trace->ranks[handle->position].path)
      continue;
    handle->gpu->rank = handle->position;
    trace->ranks[handle->position].path = handle->process->path;
    is_guessed |= handle->communicator->group.is_guessed;
  }
  uint32_t next = 0;
  for (size_t i = 0; i < j->gpus.count; i++) {
    rh_log_gpu *gpu = j->gpus.items[i];
    while (gpu->rank < 0 && trace->ranks[next].path)
      next++;
    is_guessed |= gpu->rank < 0;
    gpu->rank = gpu->rank < 0 ? next : gpu->rank;
    trace->ranks[gpu->rank].path = gpu->first->process->path;
    trace->ranks[gpu->rank].host = gpu->first->process->host;
  }
  return is_guessed
             ? rh_trace_note(trace, "no init line gives some GPUs' global ranks, so they are "
                                    "numbered by host and device")
             : RH_OK;
}

// Whether it has every rank, in order, so that a gap in it is a known rank.
static bool is_world(const rh_trace *trace, const rh_log_communicator *c) {
  for (uint32_t i = 0; c->size == trace->rank_count && i < c->size; i++)
    if (handle_at(c, i) && handle_at(c, i)->gpu->rank != i)
      return false;
  return c->size == trace->rank_count;
}

static rh_status list_members(rh_trace *trace, rh_log_communicator *c) {
  rh_trace_group *group = &c->group;
  const bool names_gaps = is_world(trace, c);
  RH_TRY(RH_NEW(trace->arena, c->positions, c->size));
  for (uint32_t i = 0; i < c->size; i++) {
    rh_log_handle *handle = handle_at(c, i);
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
static bool are_files_apart(const joiner *j) {
  for (size_t i = 0; i < j->logs->handles.count; i++) {
    const rh_log_handle *handle = j->logs->handles.items[i];
    const rh_log_communicator *c = handle->communicator;
    if (!c || c->found < c->size || handle->process->path != c->path)
      return false;
  }
  for (size_t i = 1; i < j->communicators.count; i++)
    if (j->communicators.items[i]->path != j->communicators.items[0]->path)
      return true;
  return false;
}

rh_status rh_logs_join(rh_logs *logs) {
  joiner j = {logs, logs->trace};
  if (logs->handles.count)
    qsort(logs->handles.items, logs->handles.count, sizeof *logs->handles.items, compare_handles);
  for (size_t i = 0; i < logs->handles.count; i++)
    j.largest = RH_GREATER(j.largest, logs->handles.items[i]->made.size);
  RH_TRY(find_gpus(&j));
  RH_TRY(find_communicators(&j));
  for (size_t i = 0; i < j.communicators.count; i++)
    RH_TRY(rh_trace_admit_unseen(j.trace,
                                 j.communicators.items[i]->size - j.communicators.items[i]->found));
  if (logs->is_past_limit || j.gpus.count > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the job is past the limit of %d ranks", RH_MAX_DEVICES);
  RH_TRY(number_gpus(&j));
  for (size_t i = 0; i < j.communicators.count; i++)
    RH_TRY(list_members(logs->trace, j.communicators.items[i]));
  logs->trace->is_mixed = are_files_apart(&j);
  return logs->trace->is_mixed
             ? rh_trace_note(logs->trace,
                             "the files share no communicator, so they may be of different jobs")
             : RH_OK;
}
