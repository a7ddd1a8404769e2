#include "import/torch_profiler/profile/measured.h"

static bool is_measurable(const rh_trace_match *match) {
  RH_EACH_MATCHED(call, match)
    if (call->is_batched)
      return false;
  return !rh_profile_call_of(match->calls)->is_held && rh_match_is_whole(match) &&
         match->usual->count && !match->usual->is_uneven && match->transfer > 0;
}

// Process groups list their members in order, and so those of one node together.
static uint32_t most_on_one_node(const rh_trace_group *group, uint32_t gpus_per_node) {
  uint32_t most = 1, run = 1;
  for (size_t i = 1; i < group->members.count; i++) {
    const rh_trace_member *member = &group->members.items[i];
    run = member->rank / gpus_per_node == member[-1].rank / gpus_per_node ? run + 1 : 1;
    most = RH_MAX_OF(most, run);
  }
  return most;
}

// A transfer is measured only if its size is known, its members were all traced, and it had a
// kernel to itself.
static rh_status find_transfers(const rh_profile *profile, uint32_t gpus_per_node,
                                rh_measured_transfers *transfers) {
  typedef struct sample {
    rh_measured_transfer shape;
    RH_VECTOR(rh_nanoseconds) times;
  } sample;
  rh_arena *arena = profile->trace.arena;
  rh_map by_shape = {0};
  RH_VECTOR(sample *) samples = {0};
  for (size_t i = 0; i < profile->trace.matches.count; i++) {
    const rh_trace_match *match = profile->trace.matches.items[i];
    const rh_call_signature *call = match->calls->signature;
    if (!is_measurable(match))
      continue;
    const rh_measured_transfer shape = {call->kind,
                                        call->type,
                                        call->count * rh_type_size(call->type),
                                        match->arrived,
                                        most_on_one_node(match->group, gpus_per_node),
                                        gpus_per_node};
    const uint64_t key[] = {shape.kind, shape.type, shape.bytes, shape.ranks, shape.ranks_per_node};
    sample *s;
    RH_TRY(RH_ENSURE(&by_shape, arena, rh_key_of_bytes(key, sizeof key, 0), s));
    if (!s->times.count)
      RH_TRY(RH_PUSH(arena, samples, s));
    s->shape = shape;
    RH_TRY(RH_PUSH(arena, s->times, match->transfer));
  }
  for (size_t i = 0; i < samples.count; i++) {
    sample *s = samples.items[i];
    s->shape.calls = s->times.count;
    s->shape.time = rh_quantile(s->times.items, s->times.count, 0.5);
    RH_TRY(RH_PUSH(arena, *transfers, s->shape));
  }
  return RH_OK;
}

static int compare_steps(const void *a, const void *b) {
  return RH_ORDER(((const rh_measured_step *)a)->number, ((const rh_measured_step *)b)->number);
}

static rh_status find_steps(const rh_profile *profile, rh_measured_run *run) {
  rh_arena *arena = profile->trace.arena;
  rh_map places = {0};
  for (size_t i = 0; i < profile->traced.count; i++) {
    const rh_profile_rank *rank = profile->traced.items[i];
    for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++) {
      size_t *place; // in the list, plus 1
      if (op->step == RH_NONE || op->kind == RH_PROFILE_SYNC)
        continue;
      RH_TRY(RH_ENSURE(&places, arena, rh_key_of(NULL, op->step), place));
      if (!*place) {
        RH_TRY(RH_PUSH(arena, run->steps, (rh_measured_step){op->step}));
        *place = run->steps.count;
      }
      run->steps.items[*place - 1].time =
          RH_MAX_OF(run->steps.items[*place - 1].time, op->timing.finished);
    }
  }
  RH_SORT(run->steps, compare_steps);
  rh_nanoseconds reached = 0;
  for (rh_measured_step *step = run->steps.items;
       run->steps.count && step < run->steps.items + run->steps.count; step++) {
    step->time = RH_MAX_OF(step->time - reached, 0);
    reached += step->time;
  }
  return RH_OK;
}

// Only where all ranks must wait for each other does a short kernel mean a late rank.
static void count_arrivals(const rh_trace_match *match, rh_arrivals *by_rank) {
  const rh_trace_event *last = match->calls;
  double waiting = 0;
  RH_EACH_MATCHED(call, match) {
    const rh_nanoseconds duration = call->timing->finished - call->timing->started;
    last = duration < last->timing->finished - last->timing->started ? call : last;
    waiting += (double)(duration - match->transfer);
    by_rank[call->rank].waiting += (double)(duration - match->transfer);
    by_rank[call->rank].calls++;
  }
  by_rank[last->rank].came_last++;
  by_rank[last->rank].delay += waiting / (match->arrived - 1);
}

static rh_status find_arrivals(const rh_profile *profile, rh_measured_run *run) {
  rh_arrivals *by_rank;
  RH_TRY(RH_NEW(profile->trace.arena, by_rank, profile->trace.rank_count));
  for (size_t i = 0; i < profile->trace.matches.count; i++) {
    const rh_trace_match *match = profile->trace.matches.items[i];
    if (rh_match_is_whole(match) && rh_is_synchronizing(match->usual->kind))
      count_arrivals(match, by_rank);
  }
  run->arrivals.items = by_rank;
  for (uint32_t rank = 0; rank < profile->trace.rank_count; rank++) {
    by_rank[rank].device.value = (int32_t)rank;
    if (by_rank[rank].calls)
      by_rank[run->arrivals.count++] = by_rank[rank];
  }
  return RH_OK;
}

rh_status rh_profile_measure(const rh_profile *profile, uint32_t gpus_per_node,
                             rh_measured_run *run) {
  RH_TRY(find_transfers(profile, gpus_per_node, &run->transfers));
  RH_TRY(find_steps(profile, run));
  return find_arrivals(profile, run);
}
