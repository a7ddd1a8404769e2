#include "diagnose/wait_groups.h"

#include <stdlib.h>

static rh_status await(rh_arena *arena, rh_stuck_ranks *w, uint32_t rank) {
  return RH_PUSH(arena, w->awaited, (rh_device_id){(int32_t)rank});
}

static rh_status find_awaited(rh_arena *arena, rh_stuck_ranks *w) {
  const rh_matched_call *meeting = w->call->meeting;
  const rh_trace_group *group = meeting->group;
  const bool is_transfer = rh_trace_is_transfer(w->call);
  if (is_transfer && meeting->arrived == 1)
    RH_TRY(await(arena, w, rh_call_peer(w->call)));
  for (size_t i = 0; !is_transfer && i < group->members.count; i++)
    if (group->members.items[i].passed <= w->call->number)
      RH_TRY(await(arena, w, group->members.items[i].rank));
  for (const rh_trace_call *call = meeting->calls; call; call = call->next_in_match)
    if (!call->has_run)
      RH_TRY(await(arena, w, call->rank));
  rh_device_set_sort(&w->awaited);
  return RH_OK;
}

const rh_trace_call *rh_present_call(const rh_trace *trace, uint32_t rank) {
  const rh_trace_call *stuck = rh_rank_stuck_call(&trace->ranks[rank]);
  return stuck ? stuck : rh_unfinished_call(trace, rank);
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
  rh_map lasts = {0};
  for (size_t i = 0; i < culprits->count; i++) {
    const rh_trace_rank *rank = &trace->ranks[culprits->items[i].value];
    const rh_matched_call *last =
        rank->calls.count ? rank->calls.items[rank->calls.count - 1].meeting : NULL;
    if (last)
      RH_TRY(rh_map_put(&lasts, arena, rh_key_of(last, 0), waits));
  }
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    const rh_trace_call *call = rh_present_call(trace, i);
    rh_stuck_ranks *w;
    if (!call)
      continue;
    RH_TRY(RH_ENSURE(&waits->by_meeting, arena, rh_key_of(call->meeting, 0), w));
    if (!w->call) {
      w->call = call;
      RH_TRY(RH_PUSH(arena, waits->all, w));
      if (!call->meeting->is_settled)
        RH_TRY(find_awaited(arena, w));
      for (size_t a = 0; a < w->awaited.count; a++)
        w->is_near |= rh_ranks_have(culprits, (uint32_t)w->awaited.items[a].value);
    }
    w->is_near |= rh_ranks_have(culprits, i);
    w->is_next |=
        call > trace->ranks[i].calls.items && rh_map_get(&lasts, rh_key_of(call[-1].meeting, 0));
    RH_TRY(RH_PUSH(arena, w->ranks, (rh_device_id){(int32_t)i}));
  }
  sort_waits(waits);
  return RH_OK;
}

static const rh_stuck_ranks *wait_of(const rh_trace *trace, const rh_waits *waits, uint32_t rank) {
  const rh_trace_call *call = rh_rank_stuck_call(&trace->ranks[rank]);
  return call ? rh_map_get(&waits->by_meeting, rh_key_of(call->meeting, 0)) : NULL;
}

uint32_t rh_waits_next_in_cycle(const rh_diagnosis *d, const rh_waits *waits, uint32_t rank) {
  const rh_stuck_ranks *w = wait_of(d->trace, waits, rank);
  uint32_t next = rank;
  for (size_t i = 0; w && i < w->awaited.count; i++) {
    const uint32_t other = (uint32_t)w->awaited.items[i].value;
    if ((next == rank || rh_ranks_have(&d->culprits, other)) && wait_of(d->trace, waits, other))
      next = other;
  }
  return next;
}

rh_status rh_waits_gather_versions(const rh_diagnosis *d, rh_waits *waits) {
  rh_arena *arena = d->trace->arena;
  rh_map by_shape = {0};
  waits->all.count = 0;
  for (const rh_trace_call *call = d->mismatch->calls; call; call = call->next_in_match) {
    rh_stuck_ranks *w;
    RH_TRY(RH_ENSURE(&by_shape, arena, rh_key_of(call->shape, (uintptr_t)call->site), w));
    if (!w->call)
      RH_TRY(RH_PUSH(arena, waits->all, w));
    w->call = call;
    w->is_near |= rh_ranks_have(&d->culprits, call->rank);
    RH_TRY(RH_PUSH(arena, w->ranks, (rh_device_id){(int32_t)call->rank}));
  }
  sort_waits(waits);
  return RH_OK;
}
