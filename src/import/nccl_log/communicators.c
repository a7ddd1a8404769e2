// Which handles are of one communicator.
#include <inttypes.h>

#include "import/nccl_log/internal.h"

typedef struct joiner {
  rh_logs *logs;
  rh_arena *arena;
  rh_map members; // by communicator and GPU
  rh_map by_identity;
  rh_map last_taker; // the twin that last took a rank, by identity and rank
  // Lists of communicators that lack one member, by size; and each GPU's place in those.
  rh_map with_gap;
} joiner;

static rh_status admit(joiner *j, rh_log_communicator *c, rh_log_handle *handle,
                       uint32_t position) {
  handle->communicator = c;
  handle->position = position;
  c->group.role = RH_MAX_OF(c->group.role, handle->role);
  c->found++;
  RH_TRY(rh_map_put(&j->members, j->arena, rh_key_of(c, (uintptr_t)handle->gpu), c));
  return rh_map_put(&c->handles, j->arena, (rh_key){position}, handle);
}

static rh_status add_communicator(joiner *j, const rh_log_handle *handle, rh_log_communicator **c) {
  const rh_log_line *made = &handle->made;
  RH_TRY(RH_NEW(j->arena, *c, 1));
  (*c)->size = made->size;
  (*c)->path = handle->process->path;
  // The address is what a search of the log finds.
  const rh_short_string name = made->id && !made->parent
                                   ? rh_format("commId 0x%" PRIx64, made->id)
                                   : rh_format("comm 0x%" PRIx64, made->communicator);
  RH_TRY(rh_arena_keep(j->arena, name.text, &(*c)->group.name));
  return RH_PUSH(j->arena, j->logs->communicators, *c);
}

// Where several communicators look alike, the first GPU with each rank joins the first, and so on.
// That is right for the rows and the columns of a mesh.
static rh_status join_by_identity(joiner *j, rh_log_handle *handle) {
  rh_log_communicator **link;
  RH_TRY(RH_ENSURE(&j->by_identity, j->arena, handle->identity, link));
  const uint32_t position =
      rh_log_handle_is_bare(handle) ? (*link ? (*link)->found : 0) : handle->made.position;
  const rh_key seat = rh_key_with(handle->identity, position);
  rh_log_communicator *taker = rh_map_get(&j->last_taker, seat);
  if (taker) {
    taker->group.is_guessed = true;
    link = &taker->twin;
  }
  if (!*link)
    RH_TRY(add_communicator(j, handle, link));
  (*link)->group.is_guessed |= taker || rh_log_handle_is_bare(handle);
  RH_TRY(rh_map_put(&j->last_taker, j->arena, seat, *link));
  return admit(j, *link, handle, position);
}

// The first of that size that lacks one member, and has none on this GPU; or NULL. What a GPU has
// passed over once is of no use to it later.
static rh_status find_gap(joiner *j, const rh_log_handle *handle, rh_log_communicator **found) {
  rh_log_communicator ***place;
  RH_TRY(RH_ENSURE(&j->with_gap, j->arena, rh_key_of(handle->gpu, handle->made.size), place));
  if (!*place)
    RH_TRY(RH_ENSURE(&j->with_gap, j->arena, rh_key_of(NULL, handle->made.size), *place));
  while ((*found = **place)) {
    if ((*found)->found == (*found)->size)
      **place = (*found)->next_with_gap;
    else if (rh_map_get(&j->members, rh_key_of(*found, (uintptr_t)handle->gpu)))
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
    while (rh_log_handle_at(c, gap))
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

rh_status rh_logs_find_communicators(rh_logs *logs) {
  joiner j = {logs, logs->trace->arena};
  rh_map bare_gpus = {0};
  for (size_t i = 0; i < logs->handles.count; i++) {
    rh_log_handle *handle = logs->handles.items[i];
    RH_TRY(rh_log_handle_is_bare(handle)
               ? rh_map_put(&bare_gpus, j.arena, rh_key_of(handle->gpu, 0), logs)
               : join_by_identity(&j, handle));
  }
  for (size_t i = logs->communicators.count; i-- > 0;) {
    rh_log_communicator *c = logs->communicators.items[i], **list;
    if (c->found + 1 != c->size)
      continue;
    RH_TRY(RH_ENSURE(&j.with_gap, j.arena, rh_key_of(NULL, c->size), list));
    c->next_with_gap = *list;
    *list = c;
  }
  for (size_t i = 0; i < logs->handles.count; i++)
    if (rh_log_handle_is_bare(logs->handles.items[i]))
      RH_TRY(join_bare(&j, logs->handles.items[i], bare_gpus.count));
  return RH_OK;
}
