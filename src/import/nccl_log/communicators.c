// Finds which handles belong to one communicator.
#include <inttypes.h>

#include "import/nccl_log/internal.h"

typedef struct joiner {
  rh_logs *logs;
  rh_arena *arena;
  rh_map members; // by communicator and GPU
  rh_map by_identity;
  rh_map last_holder; // the communicator that last got a rank, by identity and rank
  // Lists of communicators that lack one member, by size; and each GPU's place in those.
  rh_map with_gap;
  rh_map have_several_gaps; // the sizes whose lists have more than one
} joiner;

static rh_status add_member(joiner *j, rh_log_communicator *c, rh_log_handle *handle,
                            uint32_t position) {
  handle->communicator = c;
  handle->position = position;
  c->group.role = RH_MAX_OF(c->group.role, handle->role);
  c->found++;
  RH_TRY(rh_map_put(&j->members, j->arena, rh_key_of(c, (uintptr_t)handle->gpu), c));
  return rh_map_put(&c->handles, j->arena, (rh_key){position}, handle);
}

static rh_status add_communicator(joiner *j, const rh_log_handle *handle, rh_log_communicator **c) {
  const rh_log_line *init = &handle->init;
  RH_TRY(RH_NEW(j->arena, *c, 1));
  (*c)->size = init->size;
  (*c)->path = handle->process->path;
  // The address is what a search of the log finds.
  const rh_short_string name = init->id && !init->parent
                                   ? rh_format("commId 0x%" PRIx64, init->id)
                                   : rh_format("comm 0x%" PRIx64, init->communicator);
  RH_TRY(rh_arena_copy_string(j->arena, name.text, &(*c)->group.name));
  return RH_PUSH(j->arena, j->logs->communicators, *c);
}

// Where several communicators look alike, the first GPU with each rank joins the first, and so on.
// That is right for the rows and the columns of a mesh.
static rh_status join_by_identity(joiner *j, rh_log_handle *handle) {
  rh_log_communicator **link;
  RH_TRY(RH_ENSURE(&j->by_identity, j->arena, handle->identity, link));
  const uint32_t position =
      rh_log_handle_lacks_init(handle) ? (*link ? (*link)->found : 0) : handle->init.position;
  const rh_key slot = rh_key_with(handle->identity, position);
  rh_log_communicator *holder = rh_map_get(&j->last_holder, slot);
  if (holder) {
    holder->group.is_guessed = true;
    link = &holder->next_same_identity;
  }
  if (!*link)
    RH_TRY(add_communicator(j, handle, link));
  (*link)->group.is_guessed |= holder || rh_log_handle_lacks_init(handle);
  RH_TRY(rh_map_put(&j->last_holder, j->arena, slot, *link));
  return add_member(j, *link, handle, position);
}

// Finds the first communicator of that size that lacks one member and has none on this GPU, or
// NULL. A GPU cannot join one that it has passed over, so its search resumes where it stopped.
static rh_status find_gap(joiner *j, const rh_log_handle *handle, rh_log_communicator **found) {
  rh_log_communicator ***place;
  RH_TRY(RH_ENSURE(&j->with_gap, j->arena, rh_key_of(handle->gpu, handle->init.size), place));
  if (!*place)
    RH_TRY(RH_ENSURE(&j->with_gap, j->arena, rh_key_of(NULL, handle->init.size), *place));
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

// A handle with no init line fills the one gap that a torn line left, or else belongs to a
// communicator of all GPUs.
static rh_status join_without_init(joiner *j, rh_log_handle *handle, size_t gpus_without_init) {
  rh_log_communicator *c;
  RH_TRY(find_gap(j, handle, &c));
  if (c) {
    // Nothing says which of several communicators of one size the handle is of.
    handle->process->is_damaged |= rh_map_get(&j->have_several_gaps, (rh_key){c->size}) != NULL;
    uint32_t gap = 0;
    while (rh_log_handle_at(c, gap))
      gap++;
    return add_member(j, c, handle, gap);
  }
  uint64_t ordinal;
  if (handle->init.size < gpus_without_init)
    return RH_OK;
  RH_TRY(rh_logs_count(j->logs, rh_key_of(handle->gpu, handle->init.size), &ordinal));
  handle->identity = (rh_key){ordinal, handle->init.size};
  return join_by_identity(j, handle);
}

rh_status rh_logs_find_communicators(rh_logs *logs) {
  joiner j = {logs, logs->trace->arena};
  rh_map gpus_without_init = {0};
  for (size_t i = 0; i < logs->handles.count; i++) {
    rh_log_handle *handle = logs->handles.items[i];
    RH_TRY(rh_log_handle_lacks_init(handle)
               ? rh_map_put(&gpus_without_init, j.arena, rh_key_of(handle->gpu, 0), logs)
               : join_by_identity(&j, handle));
  }
  for (size_t i = logs->communicators.count; i-- > 0;) {
    rh_log_communicator *c = logs->communicators.items[i], **list;
    if (c->found + 1 != c->size)
      continue;
    RH_TRY(RH_ENSURE(&j.with_gap, j.arena, rh_key_of(NULL, c->size), list));
    if (*list)
      RH_TRY(rh_map_put(&j.have_several_gaps, j.arena, (rh_key){c->size}, c));
    c->next_with_gap = *list;
    *list = c;
  }
  for (size_t i = 0; i < logs->handles.count; i++)
    if (rh_log_handle_lacks_init(logs->handles.items[i]))
      RH_TRY(join_without_init(&j, logs->handles.items[i], gpus_without_init.count));
  return RH_OK;
}
