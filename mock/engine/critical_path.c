#include "mock/engine/critical_path.h"

#include "base/map.h"
#include "runtime/job/thunk.h"

enum {
  SHORTEST_FOLDED = 32
};

rh_status rh_trail_begin(rh_trail *trail, rh_arena *arena, const rh_result *result) {
  *trail = (rh_trail){.arena = arena, .result = result};
  return RH_NEW(arena, trail->sums, result->thunks.count);
}

void rh_trail_drop(rh_trail *trail, rh_step *step) {
  do {
    rh_step *cause = step->cause;
    rh_pool_give(&trail->steps, step);
    step = cause;
  } while (step && --step->references == 0);
}

// From the end of its cause to its own.
static rh_nanoseconds span_of(const rh_step *step) {
  return step->end - (step->cause ? step->cause->end : 0);
}

// Replaces the causes of a step with one sum for each thunk, so that memory does not grow with
// iterations. While the sums are gathered, each one's `end` is its span.
static rh_status fold(rh_trail *trail, rh_step *folded) {
  rh_step *first = NULL;
  for (const rh_step *step = folded->cause; step; step = step->cause) {
    rh_step **sum = &trail->sums[step->site.thunk->info.index];
    if (!*sum) {
      RH_TRY(RH_TAKE(&trail->steps, trail->arena, *sum));
      **sum = (rh_step){first, .site = step->site, .device = step->device, .references = 1};
      first = *sum;
    }
    (*sum)->end += span_of(step);
    (*sum)->time += step->time;
    (*sum)->calls += RH_GREATER(step->calls, 1);
  }
  rh_step *last = NULL;
  for (rh_step *sum = first, *next; sum; last = sum, sum = next) {
    next = sum->cause;
    trail->sums[sum->site.thunk->info.index] = NULL;
    sum->cause = last;
    sum->end += last ? last->end : 0;
    sum->depth = last ? last->depth + 1 : 1;
  }
  rh_trail_refer(trail, &folded->cause, NULL);
  folded->cause = last;
  folded->depth = last ? last->depth + 1 : 1;
  return RH_OK;
}

// Many kernels follow one transfer, so folding there saves each from folding for itself.
static bool is_too_deep(const rh_trail *trail, const rh_step *step) {
  const size_t deepest = 2 * trail->result->thunks.count + SHORTEST_FOLDED;
  return step->depth > deepest &&
         (step->depth > 2 * deepest || rh_communicates(step->site.thunk->info.kind));
}

static bool is_sampled(const rh_trail *trail) {
  return trail->result->ops.count < trail->result->op_total;
}

static RH_COLD rh_status add_step(rh_trail *trail, const rh_step *model, rh_step **recent) {
  rh_step *cause = model->cause;
  rh_step *step = rh_pool_reuse(&trail->steps, trail->arena, sizeof *step);
  RH_TRY(rh_allocated(step));
  *step = *model;
  if (cause && is_too_deep(trail, cause) && is_sampled(trail))
    RH_TRY(fold(trail, cause));
  if (cause)
    cause->references++;
  step->depth = cause ? cause->depth + 1 : 1;
  rh_trail_refer(trail, recent, step);
  if (!trail->last || step->end > trail->last->end)
    rh_trail_refer(trail, &trail->last, step);
  return RH_OK;
}

rh_status rh_trail_add(rh_trail *trail, const rh_site *site, rh_device_id device, rh_moment start,
                       rh_nanoseconds end, rh_step **step) {
  *step = NULL;
  if (!trail->result)
    return RH_OK;
  const uint64_t before = start.cause ? start.cause->history : 0;
  const uint64_t history = rh_mix(rh_mix(before + (uint64_t)start.time) + (uint64_t)end * 0x10001U +
                                  site->thunk->info.index);
  rh_step **recent = &trail->recent[history >> (64 - RH_TRAIL_RECENT_BITS)];
  // In a run too large to record whole, devices that have done the same share one chain.
  if (!*recent || (*recent)->history != history || !is_sampled(trail))
    RH_TRY(add_step(trail, &(rh_step){start.cause, end, end - start.time, *site, history, device},
                    recent));
  *step = *recent;
  return RH_OK;
}

static rh_activity activity_of(const rh_thunk *thunk) {
  if (thunk->class->place == RH_ON_HOST)
    return RH_ACTIVITY_HOST;
  return rh_communicates(thunk->info.kind) ? RH_ACTIVITY_COMMUNICATION : RH_ACTIVITY_COMPUTE;
}

static rh_status add_part(rh_arena *arena, rh_answers *answers, const rh_step *step,
                          rh_activity activity, rh_nanoseconds end, rh_nanoseconds time) {
  const rh_path_step part = {step->site,
                             step->device,
                             activity,
                             RH_GREATER(step->calls, 1),
                             step->calls ? RH_NEVER : end - time,
                             time};
  return time > 0 ? RH_PUSH(arena, answers->critical_path, part) : RH_OK;
}

rh_status rh_trail_conclude(const rh_trail *trail, rh_arena *arena, rh_answers *answers) {
  const rh_result *result = trail->result;
  if (trail->last)
    RH_TRY(add_part(arena, answers, trail->last, RH_ACTIVITY_HOST, result->last_end,
                    result->last_end - trail->last->end));
  // A run's time begins with its first thunk, so the launch of that is no part of it.
  rh_nanoseconds left = trail->last ? trail->last->end - result->first_start : 0;
  for (const rh_step *step = trail->last; step; step = step->cause)
    left -= step->time;
  for (const rh_step *step = trail->last; step; step = step->cause) {
    const rh_nanoseconds launching = RH_LESSER(span_of(step) - step->time, left);
    left -= launching;
    RH_TRY(add_part(arena, answers, step, activity_of(step->site.thunk), step->end, step->time));
    RH_TRY(add_part(arena, answers, step, RH_ACTIVITY_HOST, step->end - step->time, launching));
  }
  rh_path_step *path = answers->critical_path.items;
  for (size_t low = 0, high = answers->critical_path.count; low + 1 < high; low++, high--) {
    const rh_path_step swapped = path[low];
    path[low] = path[high - 1];
    path[high - 1] = swapped;
  }
  return RH_OK;
}
