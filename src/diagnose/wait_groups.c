#include "diagnose/wait_groups.h"

#include <stdlib.h>

static rh_status await(rh_arena *arena, rh_stuck_ranks *w, uint32_t rank) {
  return RH_PUSH(arena, w->awaited, (rh_device_id){(int32_t)rank});
}

static rh_status find_awaited(const rh_dry_run *run, rh_stuck_ranks *w) {
  rh_arena *arena = run->trace->arena;
  const rh_trace_match *match = w->call->match;
  const rh_trace_group *group = match->group;
  const bool is_message = rh_event_is_message(w->call);
  if (is_message && match->arrived == 1)
    RH_TRY(await(arena, w, rh_event_peer(w->call)));
  for (size_t i = 0; !is_message && i < group->members.count; i++)
    if (group->members.items[i].passed <= w->call->sequence)
      RH_TRY(await(arena, w, group->members.items[i].rank));
  RH_EACH_MATCHED(call, match)
    if (!rh_dry_run_progress(run, call)->has_started)
      RH_TRY(await(arena, w, call->rank));
  rh_device_set_sort(&w->awaited);
  return RH_OK;
}

const rh_trace_event *rh_current_call(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_event *lagging =
      d->cause == RH_CAUSE_UNFINISHED ? rh_lagging_call(d->trace, rank) : NULL;
  const rh_trace_event *stuck = lagging ? lagging : rh_dry_run_stuck_call(&d->run, rank);
  return stuck ? stuck : rh_unfinished_call(d->trace, rank);
}

static int compare_waits(const void *a, const void *b) {
  const rh_stuck_ranks *x = *(rh_stuck_ranks *const *)a, *y = *(rh_stuck_ranks *const *)b;
  if (x->is_near != y->is_near)
    return y->is_near - x->is_near;
  if (x->is_near && x->is_next != y->is_next)
    return y->is_next - x->is_next;
  const int by_size = RH_ORDER(x->ranks.count, y->ranks.count) * (x->is_near ? 1 : -1);
  return by_size ? by_size : RH_ORDER(x->call->rank, y->call->rank);
}

static void sort_waits(rh_waits *waits) {
  if (waits->all.count)
    qsort(waits->all.items, waits->all.count, sizeof *waits->all.items, compare_waits);
}

rh_status rh_waits_gather(const rh_diagnosis *d, rh_waits *waits) {
  rh_trace *trace = d->trace;
  rh_arena *arena = trace->arena;
  const rh_device_set *culprits = &d->culprits;
  rh_map last_matches = {0};
  for (size_t i = 0; i < culprits->count; i++) {
    const rh_trace_event *last = rh_last_event(&trace->ranks[culprits->items[i].value]);
    if (last && last->match)
      RH_TRY(rh_map_put(&last_matches, arena, rh_key_of(last->match, 0), waits));
  }
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    const rh_trace_event *call = rh_current_call(d, i);
    rh_stuck_ranks *w;
    if (!call)
      continue;
    RH_TRY(RH_ENSURE(&waits->by_match, arena, rh_key_of(call->match, 0), w));
    if (!w->call) {
      w->call = call;
      RH_TRY(RH_PUSH(arena, waits->all, w));
      if (!call->match->is_settled)
        RH_TRY(find_awaited(&d->run, w));
      for (size_t a = 0; a < w->awaited.count; a++)
        w->is_near |= rh_ranks_have(culprits, (uint32_t)w->awaited.items[a].value);
    }
    w->is_near |= rh_ranks_have(culprits, i);
    w->is_next |= call > trace->ranks[i].events.items &&
                  rh_map_get(&last_matches, rh_key_of(call[-1].match, 0));
    RH_TRY(RH_PUSH(arena, w->ranks, (rh_device_id){(int32_t)i}));
  }
  sort_waits(waits);
  return RH_OK;
}

static const rh_stuck_ranks *wait_of(const rh_diagnosis *d, const rh_waits *waits, uint32_t rank) {
  const rh_trace_event *call = rh_dry_run_stuck_call(&d->run, rank);
  return call ? rh_map_get(&waits->by_match, rh_key_of(call->match, 0)) : NULL;
}

uint32_t rh_waits_next_in_cycle(const rh_diagnosis *d, const rh_waits *waits, uint32_t rank) {
  const rh_stuck_ranks *w = wait_of(d, waits, rank);
  uint32_t next = rank;
  for (size_t i = 0; w && i < w->awaited.count; i++) {
    const uint32_t other = (uint32_t)w->awaited.items[i].value;
    if ((next == rank || rh_ranks_have(&d->culprits, other)) && wait_of(d, waits, other))
      next = other;
  }
  return next;
}

rh_status rh_waits_gather_versions(const rh_diagnosis *d, rh_waits *waits) {
  rh_arena *arena = d->trace->arena;
  rh_map by_signature = {0};
  waits->all.count = 0;
  RH_EACH_MATCHED(call, d->mismatch) {
    rh_stuck_ranks *w;
    RH_TRY(
        RH_ENSURE(&by_signature, arena, rh_key_of(call->signature, (uintptr_t)call->location), w));
    if (!w->call)
      RH_TRY(RH_PUSH(arena, waits->all, w));
    w->call = call;
    w->is_near |= rh_ranks_have(&d->culprits, call->rank);
    RH_TRY(RH_PUSH(arena, w->ranks, (rh_device_id){(int32_t)call->rank}));
  }
  sort_waits(waits);
  return RH_OK;
}
