#include "trace/to_scenario/missing_calls.h"

enum {
  MOST_MISSING_CALLS = 4000000 // beyond the number of calls that were made
};

typedef RH_VECTOR(uint32_t) positions;

// The members that may not have made a group's collectives.
typedef struct late_members {
  positions stuck;   // the least advanced first
  positions missing; // representatives only
  bool is_known;
} late_members;

typedef struct finder {
  rh_arena *arena;
  const rh_trace *trace;
  const rh_dry_run *run;
  rh_missing_calls *by_rank;
  bool *is_stuck;
  rh_map late_by_group;
  uint64_t allowance;
} finder;

// Ranks that left no trace lack the same calls if they are in the same groups. No send or
// receive is added for them, since its match is either left out or blamed on them.
static rh_status find_representatives(finder *f) {
  const rh_trace *trace = f->trace;
  rh_map representatives = {0};
  uint64_t *memberships;
  RH_TRY(RH_NEW(f->arena, memberships, trace->rank_count));
  for (size_t g = 0; g < trace->groups.count; g++)
    for (size_t i = 0; i < trace->groups.items[g]->members.count; i++)
      memberships[trace->groups.items[g]->members.items[i].rank] += rh_mix(g + 1);
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    const rh_key key = {memberships[i]};
    const rh_missing_calls *representative =
        trace->ranks[i].path ? &f->by_rank[i] : rh_map_get(&representatives, key);
    if (!representative)
      RH_TRY(rh_map_put(&representatives, f->arena, key, &f->by_rank[i]));
    f->by_rank[i].representative = representative ? (uint32_t)(representative - f->by_rank) : i;
  }
  return RH_OK;
}

static rh_status find_late_members(finder *f, const rh_trace_group *group, late_members **late) {
  RH_TRY(RH_ENSURE(&f->late_by_group, f->arena, rh_key_of(group, 0), *late));
  if ((*late)->is_known)
    return RH_OK;
  (*late)->is_known = true;
  for (uint32_t i = 0; i < group->present; i++)
    if (f->is_stuck[group->by_progress[i]->rank])
      RH_TRY(RH_PUSH(f->arena, (*late)->stuck,
                     (uint32_t)(group->by_progress[i] - group->members.items)));
  for (uint32_t i = 0; i < group->members.count; i++) {
    const uint32_t rank = group->members.items[i].rank;
    if (!f->trace->ranks[rank].path && f->by_rank[rank].representative == rank)
      RH_TRY(RH_PUSH(f->arena, (*late)->missing, i));
  }
  return RH_OK;
}

static rh_status add_missing_call(finder *f, const rh_trace_match *match, uint32_t position) {
  if (f->allowance-- == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the job is past the limit of 4 million more calls that ranks have yet to make "
                   "than its files show");
  rh_missing_calls *missing = &f->by_rank[match->group->members.items[position].rank];
  return RH_PUSH(f->arena, missing->calls, (rh_missing_call){match, position});
}

static rh_status add_missing_calls(finder *f, const rh_trace_match *match) {
  const rh_trace_event *call = match->calls;
  const rh_trace_member *members = match->group->members.items;
  if (rh_event_is_message(call))
    return match->arrived == 1 && f->is_stuck[rh_event_peer(call)]
               ? add_missing_call(f, match, call->signature->root)
               : RH_OK;
  late_members *late;
  RH_TRY(find_late_members(f, match->group, &late));
  for (size_t i = 0;
       i < late->stuck.count && members[late->stuck.items[i]].passed <= call->sequence; i++)
    RH_TRY(add_missing_call(f, match, late->stuck.items[i]));
  const bool are_blamed =
      f->run->interpretation.blames_missing && rh_dry_run_is_open(f->run, match);
  for (size_t i = 0; !are_blamed && i < late->missing.count; i++)
    RH_TRY(add_missing_call(f, match, late->missing.items[i]));
  return RH_OK;
}

rh_status rh_missing_calls_find(rh_arena *arena, const rh_dry_run *run, bool is_whole,
                                rh_missing_calls **by_rank) {
  const rh_trace *trace = run->trace;
  finder f = {arena, trace, run, .allowance = MOST_MISSING_CALLS + rh_trace_event_count(trace)};
  RH_TRY(RH_NEW(arena, f.by_rank, trace->rank_count));
  RH_TRY(RH_NEW(arena, f.is_stuck, trace->rank_count));
  for (uint32_t i = 0; i < trace->rank_count; i++)
    f.is_stuck[i] = rh_dry_run_stuck_call(run, i) != NULL;
  RH_TRY(find_representatives(&f));
  for (size_t m = 0; m < trace->matches.count; m++)
    if (rh_match_is_in_scenario(run, trace->matches.items[m], is_whole))
      RH_TRY(add_missing_calls(&f, trace->matches.items[m]));
  *by_rank = f.by_rank;
  return RH_OK;
}
