#include "shrink/same_failure.h"

#include <math.h>

#include "runtime/result/result.h"
#include "runtime/thunks/classes.h"

bool rh_has_failure(const rh_result *result) {
  if (result->outcome == RH_OUTCOME_ERROR)
    return result->code != RH_UNIMPLEMENTED && result->code != RH_UNAVAILABLE;
  bool has_finding = false;
  for (size_t i = 0; i < result->findings.count; i++)
    has_finding |= result->findings.items[i].kind != RH_FINDING_DEVICE_LOST &&
                   result->findings.items[i].kind != RH_FINDING_OUT_OF_MEMORY;
  return has_finding && result->outcome != RH_OUTCOME_LIMIT;
}

const rh_finding *rh_first_finding(const rh_result *result, rh_finding_kind kind) {
  for (size_t i = 0; i < result->findings.count; i++)
    if (result->findings.items[i].kind == kind)
      return &result->findings.items[i];
  return NULL;
}

static bool has_causes_of(const rh_finding *whole, const rh_finding *part) {
  for (size_t p = 0; p < part->cause_count; p++) {
    size_t w = 0;
    while (w < whole->cause_count && (whole->causes[w].line != part->causes[p].line ||
                                      whole->causes[w].way != part->causes[p].way))
      w++;
    if (w == whole->cause_count)
      return false;
  }
  return true;
}

// Without the work that computes it any value is wrong, so it has to stay wrong by as much. An
// element that stays right shows that the expectation still fits the scenario.
static bool is_as_wrong(const rh_wrongness *before, const rh_wrongness *after,
                        rh_shrink_change allowed) {
  if (before->is_partial != after->is_partial)
    return false;
  const bool has_same_value =
      before->found == after->found || (isnan(before->found) && isnan(after->found));
  if (has_same_value && (before->expected == after->expected || allowed == RH_OTHER_DEVICES))
    return true;
  return allowed != RH_SAME_WORK && before->expected != after->expected &&
         (before->found - before->expected == after->found - after->expected ||
          before->found * after->expected == after->found * before->expected);
}

static bool is_same_finding(const rh_finding *before, const rh_finding *after,
                            rh_shrink_change allowed) {
  if (before->conditions & ~after->conditions)
    return false;
  // Among several causes, who counts as the culprit depends on who is in the minority.
  if (before->cause_count <= 1 && after->culprits->count > before->culprits->count)
    return false;
  if (before->cause_count == 0)
    return before->line == after->line &&
           (before->kind != RH_FINDING_WRONG_VALUE ||
            is_as_wrong(&before->wrongness, &after->wrongness, allowed));
  // A wait cycle may lose waits that only passed it on, but may not close on itself.
  return after->cause_count >= RH_MIN_OF(before->cause_count, 2) && has_causes_of(before, after) &&
         (before->kind == RH_FINDING_DEADLOCK || has_causes_of(after, before));
}

// The numbers in the message may differ.
static bool is_same_error(rh_error_origin before, rh_error_origin after) {
  return before.format == after.format && before.line == after.line;
}

// Deleting one side of a healthy call makes a new hang, in which the other side no longer ends.
static bool ends_as_many_calls(const rh_thunk_total *before, const rh_thunk_total *after) {
  const rh_thunk_kind kind = after->thunk->info.kind;
  return (!rh_communicates(kind) && kind != RH_THUNK_BARRIER) || after->calls >= before->calls;
}

// A call among fewer devices has no reason to give what was expected of all.
static bool has_as_many_ranks(const rh_thunk_total *before, const rh_thunk_total *after) {
  const rh_thunk *thunk = after->thunk;
  if (!rh_communicates(thunk->info.kind))
    return true;
  const rh_device_groups *groups = before->thunk->clique_def->groups;
  return thunk->clique_def->groups->largest == groups->largest &&
         thunk->clique_def->groups->is_even == groups->is_even;
}

// Edits keep the order of the thunks that they leave.
static bool holds_for_each_thunk(const rh_result *before, const rh_result *after,
                                 bool (*holds)(const rh_thunk_total *, const rh_thunk_total *)) {
  size_t b = 0;
  for (size_t a = 0; a < after->thunks.count; a++) {
    const rh_thunk_total *total = &after->thunks.items[a];
    while (b < before->thunks.count &&
           before->thunks.items[b].thunk->info.line != total->thunk->info.line)
      b++;
    if (b == before->thunks.count || !holds(&before->thunks.items[b], total))
      return false;
  }
  return true;
}

// The line of the last call into the buffer that the finding is about, or 0.
static uint32_t last_call_into(const rh_result *result, const rh_finding *wrong) {
  for (size_t t = result->thunks.count; t-- > 0;) {
    const rh_thunk *thunk = result->thunks.items[t].thunk;
    const rh_expectations *expected = &thunk->parent_block->program->job->expected;
    if (!rh_communicates(thunk->info.kind) || !thunk->out || !result->thunks.items[t].calls)
      continue;
    for (size_t e = 0; e < expected->buffers.count; e++)
      if (expected->buffers.items[e].line == wrong->line &&
          expected->buffers.items[e].slice.buffer == thunk->out->buffer)
        return thunk->info.line;
  }
  return 0;
}

// If no element is right, nothing shows that the expectation still fits. So the call that should
// satisfy it has to stay, even if removing it changes no value.
static bool expectation_still_fits(const rh_result *before, const rh_result *after) {
  const rh_finding *wrong = rh_first_finding(before, RH_FINDING_WRONG_VALUE);
  const rh_finding *other = rh_first_finding(after, RH_FINDING_WRONG_VALUE);
  if (!wrong || !other || wrong->wrongness.is_partial)
    return true;
  return last_call_into(before, wrong) == last_call_into(after, other) &&
         (wrong->wrongness.expected != other->wrongness.expected ||
          holds_for_each_thunk(before, after, has_as_many_ranks));
}

// A `lock` that has lost its `unlock` is one side of a healthy pair too.
static size_t count_open_locks(const rh_result *result) {
  size_t counts[RH_THUNK_KIND_COUNT] = {0};
  for (size_t i = 0; i < result->thunks.count; i++)
    counts[result->thunks.items[i].thunk->info.kind]++;
  return counts[RH_THUNK_LOCK] - RH_MIN_OF(counts[RH_THUNK_LOCK], counts[RH_THUNK_UNLOCK]);
}

bool rh_fails_alike(const rh_result *before, const rh_result *after, rh_shrink_change allowed) {
  if (before->outcome != after->outcome || count_open_locks(after) > count_open_locks(before))
    return false;
  for (rh_finding_kind kind = 0; kind < RH_FINDING_KIND_COUNT; kind++) {
    const rh_finding *first = rh_first_finding(before, kind);
    const rh_finding *other = rh_first_finding(after, kind);
    // Another failure is better shown with small buffers.
    if (kind == RH_FINDING_OUT_OF_MEMORY)
      continue;
    if (first && other ? !is_same_finding(first, other, allowed) : first != other)
      return false;
  }
  if (!expectation_still_fits(before, after))
    return false;
  if (before->outcome == RH_OUTCOME_ERROR)
    return before->code == after->code &&
           is_same_error(rh_result_error_origin(before), rh_result_error_origin(after));
  return before->outcome != RH_OUTCOME_DEADLOCK || allowed != RH_SAME_WORK ||
         holds_for_each_thunk(before, after, ends_as_many_calls);
}
