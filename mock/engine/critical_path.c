#include "mock/engine/critical_path.h"

#include "base/map.h"
#include "runtime/thunks/classes.h"

enum {
  SHORTEST_FOLDED = 32
};

rh_status rh_critical_path_begin(rh_critical_path *critical_path, rh_arena *arena,
                                 const rh_result *result) {
  *critical_path = (rh_critical_path){.arena = arena, .result = result};
  return RH_NEW(arena, critical_path->sums, result->thunks.count);
}

void rh_critical_path_drop(rh_critical_path *critical_path, rh_path_node *step) {
  do {
    rh_path_node *cause = step->cause;
    rh_pool_give(&critical_path->steps, step);
    step = cause;
  } while (step && --step->references == 0);
}

// From the end of its cause to its own.
static rh_nanoseconds span_of(const rh_path_node *step) {
  return step->end - (step->cause ? step->cause->end : 0);
}

// Replaces the causes of a step with one sum for each thunk, so that memory does not grow with
// iterations. While the sums are gathered, each one's `end` is its span.
static rh_status fold(rh_critical_path *critical_path, rh_path_node *folded) {
  rh_path_node *first = NULL;
  for (const rh_path_node *step = folded->cause; step; step = step->cause) {
    rh_path_node **sum = &critical_path->sums[step->site.thunk->info.index];
    if (!*sum) {
      RH_TRY(RH_TAKE(&critical_path->steps, critical_path->arena, *sum));
      **sum = (rh_path_node){first, .site = step->site, .device = step->device, .references = 1};
      first = *sum;
    }
    (*sum)->end += span_of(step);
    (*sum)->time += step->time;
    (*sum)->calls += RH_MAX_OF(step->calls, 1);
  }
  rh_path_node *last = NULL;
  for (rh_path_node *sum = first, *next; sum; last = sum, sum = next) {
    next = sum->cause;
    critical_path->sums[sum->site.thunk->info.index] = NULL;
    sum->cause = last;
    sum->end += last ? last->end : 0;
    sum->depth = last ? last->depth + 1 : 1;
  }
  rh_critical_path_refer(critical_path, &folded->cause, NULL);
  folded->cause = last;
  folded->depth = last ? last->depth + 1 : 1;
  return RH_OK;
}

// Many kernels follow one transfer, so folding there saves each from folding for itself.
static bool is_too_deep(const rh_critical_path *critical_path, const rh_path_node *step) {
  const size_t deepest = 2 * critical_path->result->thunks.count + SHORTEST_FOLDED;
  return step->depth > deepest &&
         (step->depth > 2 * deepest || rh_communicates(step->site.thunk->info.kind));
}

static bool is_sampled(const rh_critical_path *critical_path) {
  return critical_path->result->ops.count < critical_path->result->op_total;
}

static RH_COLD rh_status add_step(rh_critical_path *critical_path, const rh_path_node *model,
                                  rh_path_node **recent) {
  rh_path_node *cause = model->cause;
  rh_path_node *step = rh_pool_reuse(&critical_path->steps, critical_path->arena, sizeof *step);
  RH_TRY(rh_allocated(step));
  *step = *model;
  if (cause && is_too_deep(critical_path, cause) && is_sampled(critical_path))
    RH_TRY(fold(critical_path, cause));
  if (cause)
    cause->references++;
  step->depth = cause ? cause->depth + 1 : 1;
  rh_critical_path_refer(critical_path, recent, step);
  if (!critical_path->last || step->end > critical_path->last->end)
    rh_critical_path_refer(critical_path, &critical_path->last, step);
  return RH_OK;
}

rh_status rh_critical_path_add(rh_critical_path *critical_path, const rh_site *site,
                               rh_device_id device, rh_caused_time start, rh_nanoseconds end,
                               rh_path_node **step) {
  *step = NULL;
  if (!critical_path->result)
    return RH_OK;
  const uint64_t before = start.cause ? start.cause->history : 0;
  const uint64_t history = rh_mix(rh_mix(before + (uint64_t)start.time) + (uint64_t)end * 0x10001U +
                                  site->thunk->info.index);
  rh_path_node **recent = &critical_path->recent[history >> (64 - RH_PATH_RECENT_BITS)];
  // In a run too large to record whole, devices that have done the same share one chain.
  if (!*recent || (*recent)->history != history || !is_sampled(critical_path))
    RH_TRY(add_step(critical_path,
                    &(rh_path_node){start.cause, end, end - start.time, *site, history, device},
                    recent));
  *step = *recent;
  return RH_OK;
}

static rh_activity activity_of(const rh_thunk *thunk) {
  if (thunk->class->place == RH_ON_HOST)
    return RH_ACTIVITY_HOST;
  return rh_communicates(thunk->info.kind) ? RH_ACTIVITY_COMMUNICATION : RH_ACTIVITY_COMPUTE;
}

static rh_status add_part(rh_arena *arena, rh_answers *answers, const rh_path_node *step,
                          rh_activity activity, rh_nanoseconds end, rh_nanoseconds time) {
  const rh_path_step part = {step->site,
                             step->device,
                             activity,
                             RH_MAX_OF(step->calls, 1),
                             step->calls ? RH_NEVER : end - time,
                             time};
  return time > 0 ? RH_APPEND(arena, answers->critical_path, part) : RH_OK;
}

rh_status rh_critical_path_conclude(const rh_critical_path *critical_path, rh_arena *arena,
                                    rh_answers *answers) {
  const rh_result *result = critical_path->result;
  if (critical_path->last)
    RH_TRY(add_part(arena, answers, critical_path->last, RH_ACTIVITY_HOST, result->last_end,
                    result->last_end - critical_path->last->end));
  // A run's time begins with its first thunk, so the launch of that is no part of it.
  rh_nanoseconds left = critical_path->last ? critical_path->last->end - result->first_start : 0;
  for (const rh_path_node *step = critical_path->last; step; step = step->cause)
    left -= step->time;
  for (const rh_path_node *step = critical_path->last; step; step = step->cause) {
    const rh_nanoseconds launching = RH_MIN_OF(span_of(step) - step->time, left);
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
