#include "import/torch_profiler/profile/groups.h"

#include <stdlib.h>

#include "runtime/thunks/classes.h"
#include "trace/to_scenario/cliques.h"

typedef RH_VECTOR(rh_trace_member) member_list;

typedef struct finder {
  rh_profile *profile;
  rh_arena *scratch;
  member_list members; // of the hint at hand
  rh_map by_hint;
  rh_map by_members;
  rh_map lists;         // by group and rank
  uint32_t groups_used; // by the rank at hand, so far
} finder;

static rh_status add_member(finder *f, uint64_t rank) {
  return RH_PUSH(f->scratch, f->members, (rh_trace_member){(uint32_t)RH_MIN_OF(rank, RH_NONE)});
}

static rh_status list_strided(finder *f, uint32_t first, uint32_t stride, uint32_t size) {
  f->members.count = 0;
  if (size > f->profile->trace.rank_count)
    return RH_OK;
  RH_TRY(rh_trace_admit_unseen(&f->profile->trace, size));
  for (uint32_t i = 0; i < size; i++)
    RH_TRY(add_member(f, first + (uint64_t)i * stride));
  return RH_OK;
}

// Returns 0 unless the members so far rise in equal steps.
static uint32_t listed_stride(const member_list *list) {
  const uint32_t stride = list->count > 1 ? list->items[1].rank - list->items[0].rank : 0;
  for (size_t i = 2; i < list->count; i++)
    if (list->items[i].rank - list->items[i - 1].rank != stride)
      return 0;
  return stride;
}

static bool says_nothing(const rh_group_hint *hint) {
  return hint->size == RH_NONE && !strpbrk(hint->ranks, "0123456789");
}

// Leaves the list empty if the hint does not settle it.
static rh_status list_members(finder *f, const rh_group_hint *hint) {
  const uint32_t world = f->profile->trace.rank_count;
  const char *cut = strstr(hint->ranks, "...");
  f->members.count = 0;
  char *end;
  for (const char *at = hint->ranks; (at = strpbrk(at, "0123456789")) && (!cut || at < cut);
       at = end)
    RH_TRY(add_member(f, strtoull(at, &end, 10)));
  if (!cut && f->members.count && (hint->size == RH_NONE || hint->size == f->members.count))
    return RH_OK;
  if (hint->size == world || says_nothing(hint))
    return list_strided(f, 0, 1, world);
  if (hint->first_rank != RH_NONE && hint->rank_stride != RH_NONE && hint->rank_stride)
    return list_strided(f, hint->first_rank, hint->rank_stride, hint->size);
  const uint32_t stride = cut ? listed_stride(&f->members) : 0;
  const char *last = cut ? strpbrk(cut, "0123456789") : NULL;
  if (stride && (!last || strtoull(last, NULL, 10) ==
                              f->members.items[0].rank + (uint64_t)stride * (hint->size - 1)))
    return list_strided(f, f->members.items[0].rank, stride, hint->size);
  f->members.count = 0;
  return RH_OK;
}

// A group of one moves no data, and so does not count.
static rh_status are_members_sound(const finder *f, bool *are_sound) {
  rh_arena arena = {0};
  rh_device_set set = {0};
  const rh_status status = RH_NEW(&arena, set.items, f->members.count);
  for (size_t i = 0; !rh_failed(status) && i < f->members.count; i++)
    if (f->members.items[i].rank < f->profile->trace.rank_count)
      set.items[set.count++].value = (int32_t)f->members.items[i].rank;
  rh_device_set_sort(&set);
  *are_sound = set.count == f->members.count && set.count > 1;
  rh_arena_free(&arena);
  return status;
}

static rh_status fill_group(finder *f, const rh_group_hint *hint, rh_profile_group *group) {
  rh_trace *trace = &f->profile->trace;
  rh_trace_group *base = &group->base;
  RH_TRY(RH_NEW(trace->arena, base->members.items, f->members.count));
  for (size_t i = 0; i < f->members.count; i++) {
    base->members.items[base->members.count++] = f->members.items[i];
    base->present += f->profile->ranks[f->members.items[i].rank] != NULL;
  }
  RH_TRY(RH_NEW(trace->arena, group->lists, base->present));
  rh_call_list *list = group->lists;
  for (const rh_trace_member *m = f->members.items; m < f->members.items + f->members.count; m++) {
    if (!f->profile->ranks[m->rank])
      continue;
    *list = (rh_call_list){m->rank, (uint32_t)(m - f->members.items)};
    RH_TRY(rh_map_put(&f->lists, f->scratch, rh_key_of(group, m->rank), list++));
  }
  base->name = hint->name;
  base->description = strcmp(hint->description, "undefined") != 0 ? hint->description : "";
  base->is_guessed = says_nothing(hint) && trace->rank_count > 2;
  return RH_PUSH(trace->arena, trace->groups, base);
}

// Finds the group of the listed members. Groups of one name can differ, and nameless ones be alike.
static rh_status group_of_members(finder *f, const rh_group_hint *hint, uint64_t detail,
                                  rh_profile_group **group) {
  uint64_t hash = rh_mix((uintptr_t)hint->name + rh_mix(detail));
  for (size_t i = 0; i < f->members.count; i++)
    hash = rh_mix(hash + f->members.items[i].rank + 1);
  const rh_key key = {hash, f->members.count};
  if ((*group = rh_map_get(&f->by_members, key)))
    return RH_OK;
  RH_TRY(RH_NEW(f->profile->trace.arena, *group, 1));
  RH_TRY(rh_map_put(&f->by_members, f->scratch, key, *group));
  return fill_group(f, hint, *group);
}

static rh_status group_of_collective(finder *f, const rh_group_hint *hint,
                                     rh_profile_group **group) {
  struct resolution {
    bool is_done;
    rh_profile_group *group;
  } * known;
  RH_TRY(RH_ENSURE(&f->by_hint, f->scratch, rh_key_of(hint, 0), known));
  if (!known->is_done) {
    bool is_sound;
    RH_TRY(list_members(f, hint));
    RH_TRY(are_members_sound(f, &is_sound));
    if (is_sound)
      RH_TRY(group_of_members(f, hint, hint->stream, &known->group));
    known->is_done = true;
  }
  *group = known->group;
  return RH_OK;
}

// A receive from a rank that left no trace is mostly the wait for that rank's work. With no group
// it keeps its measured time, and so a pipeline keeps its bubble.
static rh_status group_of_message(finder *f, const rh_profile_call *call,
                                  rh_profile_group **group) {
  const rh_profile *profile = f->profile;
  const uint32_t own = call->op->rank;
  const uint32_t peer =
      call->reported.root == RH_NONE && profile->trace.rank_count == 2 ? !own : call->reported.root;
  *group = NULL;
  if (peer >= profile->trace.rank_count || peer == own || !profile->ranks[peer])
    return RH_OK;
  const bool sends = call->reported.kind == RH_THUNK_SEND;
  f->members.count = 0;
  RH_TRY(add_member(f, sends ? own : peer));
  RH_TRY(add_member(f, sends ? peer : own));
  RH_TRY(group_of_members(f, call->reported.hint, UINT64_MAX, group));
  const int64_t distance = (int64_t)f->members.items[1].rank - f->members.items[0].rank;
  (*group)->is_pair = true;
  (*group)->base.is_guessed = false;
  (*group)->base.description = distance > 0 ? "forward" : "backward";
  (*group)->base.role = (uint32_t)rh_mix((uint64_t)distance);
  return RH_OK;
}

// The simulator has no formula for a gather or a scatter, so they count as of unknown size.
static uint64_t count_of(const rh_reported_call *call, uint64_t ranks) {
  if (call->variant == RH_CALL_GATHER || call->variant == RH_CALL_SCATTER)
    return 0;
  const uint64_t larger = RH_MAX_OF(call->in_count, call->out_count);
  const uint64_t blocks = (larger + ranks - 1) / ranks * ranks;
  switch (call->kind) {
  case RH_THUNK_ALL_GATHER:
    return call->in_count && call->out_count <= call->in_count ? call->in_count * ranks : blocks;
  case RH_THUNK_REDUCE_SCATTER:
    return call->out_count && call->in_count <= call->out_count ? call->out_count * ranks : blocks;
  case RH_THUNK_ALL_TO_ALL:
    return blocks;
  default:
    return larger;
  }
}

// Until the call is matched its root is left out, since only some ranks' traces may have it.
static rh_status set_signature(rh_trace *trace, rh_profile_call *call) {
  const rh_reported_call *reported = &call->reported;
  const rh_trace_group *group = call->event.group;
  rh_call_signature signature = {reported->kind, reported->variant, reported->type,
                                 .count = group ? count_of(reported, group->members.count) : 0,
                                 .root = reported->kind == RH_THUNK_SEND};
  if (signature.count >> RH_TRACE_LARGEST_COUNT_BITS)
    signature.count = 0;
  signature.is_uneven = !signature.count; // an unknown count agrees with any
  return rh_trace_intern(trace, &signature, &call->event.signature);
}

static rh_status place_call(finder *f, rh_profile_call *call) {
  const rh_profile_op *op = call->op;
  rh_profile_group *group;
  call->event = (rh_trace_event){.timing = &op->timing,
                                 .rank = op->rank,
                                 .stream = op->stream,
                                 .launch = (uint32_t)(op - f->profile->ranks[op->rank]->ops),
                                 .state = RH_EVENT_FINISHED,
                                 .is_batched = op->call_count > 1};
  RH_TRY(rh_is_message(call->reported.kind) ? group_of_message(f, call, &group)
                                            : group_of_collective(f, call->reported.hint, &group));
  rh_call_list *list = group ? rh_map_get(&f->lists, rh_key_of(group, op->rank)) : NULL;
  call->event.group = list ? &group->base : NULL;
  RH_TRY(set_signature(&f->profile->trace, call));
  if (!list)
    return RH_OK;
  rh_event_set_position(&call->event, list->position);
  // Groups that their ranks first use at the same point are the rows of one mesh.
  f->groups_used += !list->calls.count && !group->is_pair;
  if (!group->base.role)
    group->base.role = (uint32_t)rh_mix((uintptr_t)group->base.description + f->groups_used);
  return RH_PUSH(f->profile->trace.arena, list->calls, call);
}

static rh_status place_calls(finder *f) {
  for (size_t r = 0; r < f->profile->traced.count; r++) {
    const rh_profile_rank *rank = f->profile->traced.items[r];
    f->groups_used = 0;
    for (rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++) {
      op->rank = rank->rank;
      for (uint32_t i = 0; i < op->call_count; i++)
        RH_TRY(place_call(f, &op->calls[i]));
    }
  }
  return rh_trace_find_cliques(&f->profile->trace);
}

rh_status rh_profile_find_groups(rh_profile *profile) {
  rh_arena scratch = {0};
  const rh_status status = place_calls(&(finder){profile, &scratch});
  rh_arena_free(&scratch);
  return status;
}
