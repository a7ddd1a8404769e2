#include "import/torch_profiler/profile/result.h"

#include <assert.h>
#include <math.h>

#include "import/torch_profiler/profile/replay.h"
#include "runtime/job/thunk.h"
#include "runtime/result/result.h"
#include "runtime/thunks/classes.h"

static rh_op op_of(const rh_job *job, const rh_profile_op *op, uint32_t thunk) {
  assert(thunk < job->thunks.count);
  rh_op made = {.site.thunk = job->thunks.items[thunk],
                .device = {(int32_t)op->rank},
                .enqueued = op->timing.launched,
                .started = op->timing.started,
                .arrived = op->timing.started,
                .finished = op->timing.finished};
  memcpy(made.site.iterations, op->iterations, sizeof op->iterations);
  return made;
}

static rh_status add_gap(const rh_profile *profile, const rh_job *job, const rh_profile_op *op,
                         rh_result *result) {
  rh_op gap = op_of(job, op, op->thunks[RH_SPAN_HOST]);
  assert(gap.site.thunk->info.kind == RH_THUNK_SLEEP);
  gap.finished = RH_MAX_OF(op->timing.launched - profile->launch_time * rh_op_launches(op), 0);
  gap.enqueued = gap.started = gap.arrived = RH_MAX_OF(gap.finished - op->spans[RH_SPAN_HOST], 0);
  return rh_result_add_op(result, &gap);
}

static rh_status add_call(const rh_job *job, const rh_profile_call *call, const char *stream,
                          rh_result *result) {
  rh_op made = op_of(job, call->op, call->thunk);
  const bool is_whole = rh_match_is_whole(call->event.match);
  assert(rh_communicates(made.site.thunk->info.kind));
  made.stream = stream;
  made.ranks = (uint32_t)call->event.group->members.count;
  made.bytes = call->event.signature->count * rh_type_size(call->event.signature->type);
  made.arrived = is_whole ? made.finished - call->event.match->transfer : RH_NEVER;
  if (!is_whole)
    result->thunks.items[call->thunk].waiting = NAN;
  return rh_result_add_op(result, &made);
}

static rh_status add_op(const rh_profile *profile, const rh_job *job, const rh_profile_op *op,
                        rh_result *result) {
  const char *stream = op->stream == RH_NONE ? NULL : profile->ranks[op->rank]->streams[op->stream];
  bool has_calls = false;
  if (op->thunks[RH_SPAN_HOST] != RH_NONE)
    RH_TRY(add_gap(profile, job, op, result));
  for (const rh_profile_call *call = op->calls; op->call_count && call < op->calls + op->call_count;
       call++) {
    has_calls |= rh_call_is_written(call);
    if (rh_call_is_written(call))
      RH_TRY(add_call(job, call, stream, result));
  }
  if (has_calls || op->thunks[RH_SPAN_BUSY] == RH_NONE)
    return RH_OK;
  rh_op made = op_of(job, op, op->thunks[RH_SPAN_BUSY]);
  made.stream = stream;
  return rh_result_add_op(result, &made);
}

// Returns the transfer's time, or all of the kernel's where its waiting is not known.
static rh_nanoseconds moving_time(const rh_profile_op *op) {
  rh_nanoseconds longest = 0;
  bool is_known = op->call_count > 0;
  for (uint32_t i = 0; is_known && i < op->call_count; i++) {
    is_known = op->calls[i].event.match && rh_match_is_whole(op->calls[i].event.match);
    longest = is_known ? RH_MAX_OF(longest, op->calls[i].event.match->transfer) : 0;
  }
  return is_known ? longest : op->timing.finished - op->timing.started;
}

static rh_status split_time(rh_arena *scratch, const rh_profile_rank *rank, double time,
                            rh_time_split *split) {
  rh_intervals list = {0};
  RH_TRY(RH_NEW(scratch, list.items, rank->op_count));
  for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++)
    if (op->kind == RH_PROFILE_KERNEL)
      list.items[list.count++] = (rh_interval){op->timing.started, op->timing.finished};
  const double compute = (double)rh_covered_time(&list);
  for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++)
    if (op->kind == RH_PROFILE_NCCL)
      list.items[list.count++] =
          (rh_interval){op->timing.finished - moving_time(op), op->timing.finished};
  const double busy = (double)rh_covered_time(&list);
  *split = (rh_time_split){compute, busy - compute, time - busy};
  return RH_OK;
}

static rh_status add_splits(const rh_profile *profile, rh_result *result) {
  rh_arena *arena = rh_result_arena(result);
  const double count = (double)profile->traced.count;
  rh_answers *answers;
  RH_TRY(RH_NEW(arena, answers, 1));
  for (size_t i = 0; i < profile->traced.count; i++) {
    rh_arena scratch = {0};
    rh_device_split own = {{(int32_t)profile->traced.items[i]->rank}};
    const rh_status status =
        split_time(&scratch, profile->traced.items[i], (double)profile->time, &own.split);
    rh_arena_free(&scratch);
    RH_TRY(status);
    answers->mean.compute += own.split.compute / count;
    answers->mean.communication += own.split.communication / count;
    answers->mean.waiting += own.split.waiting / count;
    RH_TRY(RH_APPEND(arena, answers->devices, own));
  }
  result->answers = answers;
  return RH_OK;
}

// Every op is kept, since a measurement cannot be made again.
rh_status rh_profile_result(const rh_profile *profile, const rh_job *job, rh_result **result) {
  RH_TRY(rh_result_create(job, &(rh_backend){.clock = RH_CLOCK_GPU}, true, result));
  for (size_t i = 0; i < profile->traced.count; i++) {
    const rh_profile_rank *rank = profile->traced.items[i];
    for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++)
      RH_TRY(add_op(profile, job, op, *result));
  }
  (*result)->passed = true;
  (*result)->first_start = 0;
  (*result)->last_end = profile->time;
  return profile->has_lost_work ? RH_OK : add_splits(profile, *result);
}
