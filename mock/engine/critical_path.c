#include "mock/engine/critical_path.h"

#include "runtime/thunks/classes.h"

enum {
  SHORTEST_SUMMED = 32
};

rh_status rh_critical_path_begin(rh_critical_path *critical_path, rh_arena *arena,
                                 const rh_result *result) {
  *critical_path = (rh_critical_path){.arena = arena, .result = result};
  return RH_NEW(arena, critical_path->sums, result->thunks.count);
}

void rh_critical_path_drop(rh_critical_path *critical_path, rh_path_node *node) {
  do {
    rh_path_node *cause = node->cause;
    rh_pool_give(&critical_path->nodes, node);
    node = cause;
  } while (node && --node->references == 0);
}

// Returns the time from the end of the node's cause to its own end.
static rh_nanoseconds span_of(const rh_path_node *node) {
  return node->end - (node->cause ? node->cause->end : 0);
}

// Replaces the causes of a node with one sum for each thunk, so that memory does not grow with
// iterations. While the sums are gathered, each one's `end` is its span.
static rh_status sum_up(rh_critical_path *critical_path, rh_path_node *summed) {
  rh_path_node *first = NULL;
  for (const rh_path_node *node = summed->cause; node; node = node->cause) {
    rh_path_node **sum = &critical_path->sums[node->site.thunk->info.index];
    if (!*sum) {
      RH_TRY(RH_TAKE(&critical_path->nodes, critical_path->arena, *sum));
      **sum = (rh_path_node){first, .site = node->site, .device = node->device, .references = 1};
      first = *sum;
    }
    (*sum)->end += span_of(node);
    (*sum)->time += node->time;
    (*sum)->calls += RH_MAX_OF(node->calls, 1);
  }
  rh_path_node *last = NULL;
  for (rh_path_node *sum = first, *next; sum; last = sum, sum = next) {
    next = sum->cause;
    critical_path->sums[sum->site.thunk->info.index] = NULL;
    sum->cause = last;
    sum->end += last ? last->end : 0;
    sum->depth = last ? last->depth + 1 : 1;
  }
  rh_critical_path_refer(critical_path, &summed->cause, NULL);
  summed->cause = last;
  summed->depth = last ? last->depth + 1 : 1;
  return RH_OK;
}

// Many kernels follow one transfer, so summing up there saves each from summing up for itself.
static bool is_too_deep(const rh_critical_path *critical_path, const rh_path_node *node) {
  const size_t deepest = 2 * critical_path->result->thunks.count + SHORTEST_SUMMED;
  return node->depth > deepest &&
         (node->depth > 2 * deepest || rh_communicates(node->site.thunk->info.kind));
}

static RH_COLD rh_status add_node(rh_critical_path *critical_path, const rh_path_node *model,
                                  rh_path_node **recent) {
  rh_path_node *cause = model->cause;
  rh_path_node *node = rh_pool_reuse(&critical_path->nodes, critical_path->arena, sizeof *node);
  RH_TRY(rh_allocated(node));
  *node = *model;
  if (cause && is_too_deep(critical_path, cause) && rh_critical_path_is_sampled(critical_path))
    RH_TRY(sum_up(critical_path, cause));
  if (cause)
    cause->references++;
  node->depth = cause ? cause->depth + 1 : 1;
  rh_critical_path_refer(critical_path, recent, node);
  if (!critical_path->last || rh_path_node_outranks(node, critical_path->last))
    rh_critical_path_refer(critical_path, &critical_path->last, node);
  return RH_OK;
}

rh_status rh_critical_path_add(rh_critical_path *critical_path, const rh_site *site,
                               rh_device_id device, rh_caused_time start, rh_nanoseconds end,
                               rh_path_node **node) {
  *node = NULL;
  if (!critical_path->result)
    return RH_OK;
  const uint64_t history = rh_path_history(site->thunk->info.index, start, end);
  rh_path_node **recent = &critical_path->recent[history >> (64 - RH_PATH_RECENT_BITS)];
  if (!rh_critical_path_find(critical_path, history))
    RH_TRY(add_node(critical_path,
                    &(rh_path_node){start.cause, end, end - start.time, *site, history, device},
                    recent));
  *node = *recent;
  return RH_OK;
}

static rh_activity activity_of(const rh_thunk *thunk) {
  if (thunk->class->place == RH_ON_HOST)
    return RH_ACTIVITY_HOST;
  return rh_communicates(thunk->info.kind) ? RH_ACTIVITY_COMMUNICATION : RH_ACTIVITY_COMPUTE;
}

static rh_status add_part(rh_arena *arena, rh_answers *answers, const rh_path_node *node,
                          rh_activity activity, rh_nanoseconds end, rh_nanoseconds time) {
  const rh_path_step part = {node->site,
                             node->device,
                             activity,
                             RH_MAX_OF(node->calls, 1),
                             node->calls ? RH_NEVER : end - time,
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
  for (const rh_path_node *node = critical_path->last; node; node = node->cause)
    left -= node->time;
  for (const rh_path_node *node = critical_path->last; node; node = node->cause) {
    const rh_nanoseconds launching = RH_MIN_OF(span_of(node) - node->time, left);
    left -= launching;
    RH_TRY(add_part(arena, answers, node, activity_of(node->site.thunk), node->end, node->time));
    RH_TRY(add_part(arena, answers, node, RH_ACTIVITY_HOST, node->end - node->time, launching));
  }
  rh_path_step *parts = answers->critical_path.items;
  for (size_t low = 0, high = answers->critical_path.count; low + 1 < high; low++, high--) {
    const rh_path_step swapped = parts[low];
    parts[low] = parts[high - 1];
    parts[high - 1] = swapped;
  }
  return RH_OK;
}
