#include "trace/to_scenario/missing_calls.h"

enum {
  MOST_DEBTS = 4000000 // beyond the number of calls that were made
};

typedef RH_VECTOR(uint32_t) positions;

// Who may owe a group's collectives.
typedef struct circle {
  positions stuck;   // the least advanced first
  positions missing; // models only
  bool is_known;
} circle;

typedef struct finder {
  rh_arena *arena;
  const rh_trace *trace;
  rh_interpretation reading;
  rh_missing_calls *debtors;
  bool *is_stuck;
  rh_map circles;
  uint64_t allowance;
} finder;

// Ranks that left no trace owe the same if they are in the same groups. They owe no send or
// receive, which is either left out or blamed on them.
static rh_status find_models(finder *f) {
  const rh_trace *trace = f->trace;
  rh_map models = {0};
  uint64_t *memberships;
  RH_TRY(RH_NEW(f->arena, memberships, trace->rank_count));
  for (size_t g = 0; g < trace->groups.count; g++)
    for (size_t i = 0; i < trace->groups.items[g]->members.count; i++)
      memberships[trace->groups.items[g]->members.items[i].rank] += rh_mix(g + 1);
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    const rh_key key = {memberships[i]};
    const rh_missing_calls *model =
        trace->ranks[i].path ? &f->debtors[i] : rh_map_get(&models, key);
    if (!model)
      RH_TRY(rh_map_put(&models, f->arena, key, &f->debtors[i]));
    f->debtors[i].model = model ? (uint32_t)(model - f->debtors) : i;
  }
  return RH_OK;
}

static rh_status find_circle(finder *f, const rh_trace_group *group, circle **c) {
  RH_TRY(RH_ENSURE(&f->circles, f->arena, rh_key_of(group, 0), *c));
  if ((*c)->is_known)
    return RH_OK;
  (*c)->is_known = true;
  for (uint32_t i = 0; i < group->present; i++)
    if (f->is_stuck[group->by_progress[i]->rank])
      RH_TRY(
          RH_PUSH(f->arena, (*c)->stuck, (uint32_t)(group->by_progress[i] - group->members.items)));
  for (uint32_t i = 0; i < group->members.count; i++) {
    const uint32_t rank = group->members.items[i].rank;
    if (!f->trace->ranks[rank].path && f->debtors[rank].model == rank)
      RH_TRY(RH_PUSH(f->arena, (*c)->missing, i));
  }
  return RH_OK;
}

static rh_status charge(finder *f, const rh_matched_call *meeting, uint32_t position) {
  if (f->allowance-- == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the job is past the limit of 4 million more calls that ranks have yet to make "
                   "than its files show");
  rh_missing_calls *debtor = &f->debtors[meeting->group->members.items[position].rank];
  return RH_PUSH(f->arena, debtor->debts, (rh_missing_call){meeting, position});
}

static rh_status charge_absent_devices(finder *f, const rh_matched_call *meeting) {
  const rh_trace_call *call = meeting->calls;
  const rh_trace_member *members = meeting->group->members.items;
  if (rh_trace_is_transfer(call))
    return meeting->arrived == 1 && f->is_stuck[rh_call_peer(call)]
               ? charge(f, meeting, call->shape->root)
               : RH_OK;
  circle *c;
  RH_TRY(find_circle(f, meeting->group, &c));
  for (size_t i = 0; i < c->stuck.count && members[c->stuck.items[i]].passed <= call->number; i++)
    RH_TRY(charge(f, meeting, c->stuck.items[i]));
  const bool are_blamed = f->reading.blames_missing && rh_matched_call_is_open(meeting);
  for (size_t i = 0; !are_blamed && i < c->missing.count; i++)
    RH_TRY(charge(f, meeting, c->missing.items[i]));
  return RH_OK;
}

rh_status rh_missing_calls_find(rh_arena *arena, const rh_trace *trace, rh_interpretation reading,
                                bool is_whole, rh_missing_calls **debtors) {
  finder f = {arena, trace, reading, .allowance = MOST_DEBTS};
  RH_TRY(RH_NEW(arena, f.debtors, trace->rank_count));
  RH_TRY(RH_NEW(arena, f.is_stuck, trace->rank_count));
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    f.is_stuck[i] = rh_rank_stuck_call(&trace->ranks[i]) != NULL;
    f.allowance += trace->ranks[i].calls.count;
  }
  RH_TRY(find_models(&f));
  for (size_t m = 0; m < trace->meetings.count; m++)
    if (rh_matched_call_is_written(trace->meetings.items[m], reading, is_whole))
      RH_TRY(charge_absent_devices(&f, trace->meetings.items[m]));
  *debtors = f.debtors;
  return RH_OK;
}
