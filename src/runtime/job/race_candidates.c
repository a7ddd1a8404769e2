#include "runtime/job/race_candidates.h"

#include <string.h>

#include "runtime/job/thunk.h"

// The thunks that use one buffer or communicator.
typedef struct users {
  const rh_thunk *first;
  const rh_thunk *first_grouped; // in the latest group
  bool span_streams;
  bool meet_in_group; // and one of them writes
  bool write;
  bool group_writes;
} users;

static void add_user(users *u, const rh_thunk *thunk, bool writes) {
  u->first = u->first ? u->first : thunk;
  u->span_streams |= thunk->parent_block->program != u->first->parent_block->program ||
                     thunk->stream != u->first->stream;
  u->write |= writes;
  const rh_thunk *group = thunk->class->communicates ? thunk->parent_block->group : NULL;
  if (!group)
    return;
  // The thunks of one group come in a row.
  if (!u->first_grouped || u->first_grouped->parent_block->group != group) {
    u->first_grouped = thunk;
    u->group_writes = false;
  }
  u->group_writes |= writes;
  u->meet_in_group |= u->group_writes && (thunk != u->first_grouped ||
                                          thunk->parent_block->loop != group->parent_block->loop);
}

// Two names can stand for one communicator only if they have one id, and groups of one size.
static rh_status find_users(rh_arena *scratch, rh_map *communicators, bool are_groups_even,
                            const rh_clique_def *clique_def, users **found) {
  return RH_ENSURE(communicators, scratch,
                   ((rh_key){clique_def->id, are_groups_even ? clique_def->groups->largest : 0}),
                   *found);
}

static rh_status mark_communicators(rh_job *job, rh_arena *scratch) {
  rh_map communicators = {0};
  bool are_even = true;
  for (size_t i = 0; i < job->clique_defs.count; i++)
    are_even &= job->clique_defs.items[i]->groups->is_even;
  // The second pass tells each thunk what the first has found.
  for (size_t i = 0; i < 2 * job->thunks.count; i++) {
    rh_thunk *thunk = job->thunks.items[i % job->thunks.count];
    users *u;
    if (!thunk->class->communicates)
      continue;
    RH_TRY(find_users(scratch, &communicators, are_even, thunk->clique_def, &u));
    add_user(u, thunk, false);
    thunk->shares_communicator = u->span_streams;
  }
  return RH_OK;
}

static bool is_same(const rh_expression *a, const rh_expression *b) {
  if (!a || !b || a->form != b->form)
    return a == b;
  if (a->form == RH_FORM_CONSTANT)
    return rh_yields_integers(a) && rh_yields_integers(b) &&
           a->constant.integer == b->constant.integer;
  return strcmp(a->text, b->text) == 0;
}

static bool may_overlap(const rh_thunk *thunk) {
  const rh_slice *in = thunk->in;
  const rh_slice *out = thunk->out;
  return thunk->class->communicates && in && out && in->buffer == out->buffer &&
         !(!thunk->class->is_out_of_place && is_same(in->low, out->low) &&
           is_same(in->high, out->high));
}

rh_status rh_find_race_candidates(rh_job *job, rh_arena *scratch) {
  users *buffers;
  RH_TRY(RH_NEW(scratch, buffers, job->buffers.count));
  for (size_t t = 0; t < job->thunks.count; t++) {
    const rh_thunk *thunk = job->thunks.items[t];
    for (size_t s = 0; s < rh_thunk_use_count(thunk); s++)
      add_user(&buffers[rh_thunk_use(thunk, s).buffer], thunk,
               rh_thunk_use(thunk, s).access != RH_READ);
  }
  for (size_t b = 0; b < job->buffers.count; b++) {
    rh_buffer *buffer = job->buffers.items[b];
    buffer->races_across = buffers[b].write && buffers[b].span_streams;
    buffer->races_in_group = buffers[b].meet_in_group;
    job->may_overlap |= buffer->races_in_group;
    job->may_race_across |= buffer->races_across;
  }
  if (job->may_race_across)
    RH_TRY(mark_communicators(job, scratch));
  for (size_t t = 0; t < job->thunks.count; t++) {
    rh_thunk *thunk = job->thunks.items[t];
    thunk->may_overlap = may_overlap(thunk);
    job->may_overlap |= thunk->may_overlap;
    thunk->is_watched = thunk->shares_communicator || thunk->may_overlap;
    for (size_t s = 0; s < thunk->slices.count; s++) {
      const rh_buffer *buffer = thunk->slices.items[s].buffer;
      thunk->is_tracked |= buffer->is_tracked;
      thunk->is_watched |= buffer->races_across || buffer->is_tracked ||
                           (buffer->races_in_group && thunk->parent_block->group);
    }
  }
  return RH_OK;
}
