#include "shrink/shrinker.h"

#include "base/units.h"
#include "runtime/job/job.h"

enum {
  FEWEST_STEPS = 1 << 12,
  STEP_MARGIN = 4
};

bool rh_shrinker_is_over(const rh_shrinker *s) {
  return rh_failed(s->status) || (s->deadline && rh_monotonic_time() >= s->deadline);
}

bool rh_shrinker_note(rh_shrinker *s, rh_status status) {
  const bool is_fine = !rh_failed(status);
  if (rh_failed(s->status))
    rh_status_free(status);
  else
    s->status = status;
  return is_fine;
}

// Most edits give a scenario that is refused, which is no failure of the tool.
static bool is_accepted(rh_shrinker *s, rh_status status) {
  if (!rh_failed(status) || status.code == RH_RESOURCE_EXHAUSTED || !s->best.result)
    return rh_shrinker_note(s, status);
  rh_status_free(status);
  return false;
}

static void free_tree(rh_tree *tree) {
  rh_arena_free(&tree->arena);
  *tree = (rh_tree){0};
}

void rh_shrinker_discard(rh_shrinker *s) {
  free_tree(&s->draft);
}

rh_part *rh_shrinker_edit(rh_shrinker *s, const rh_part *part) {
  if (!s->draft.parts.count)
    s->draft.failed |=
        !rh_shrinker_note(s, rh_tree_open(&s->draft, s->best.scenario.document.root));
  s->draft.spare = (rh_part){.key = "", .text = ""};
  return s->draft.failed ? &s->draft.spare : s->draft.parts.items[part->index];
}

void rh_shrink_candidate_free(rh_shrink_candidate *candidate) {
  rh_result_destroy(candidate->result);
  rh_context_destroy(candidate->context);
  rh_arena_free(&candidate->scenario.document.arena);
  *candidate = (rh_shrink_candidate){0};
}

static bool finish_draft(rh_shrinker *s, rh_shrink_candidate *candidate) {
  rh_document *document = &candidate->scenario.document;
  candidate->scenario.name = s->original->name;
  document->path = s->original->document.path;
  return rh_shrinker_note(
      s, rh_tree_finish(&s->draft, &document->arena, &document->root, &candidate->fingerprint));
}

static void build(rh_shrinker *s, rh_shrink_candidate *candidate) {
  if (!rh_shrinker_note(s, rh_context_create(&candidate->context)) ||
      !is_accepted(
          s, rh_scenario_build(&candidate->scenario, candidate->context, NULL, 0, &candidate->job)))
    candidate->job = NULL;
}

void rh_shrinker_build(rh_shrinker *s, rh_shrink_candidate *candidate) {
  if (finish_draft(s, candidate))
    build(s, candidate);
}

// Returns NULL if the candidate could not be run.
static rh_result *run(rh_shrinker *s, const rh_shrink_candidate *candidate) {
  rh_limits limits = s->options->limits;
  rh_result *result = NULL;
  if (s->steps && (!limits.steps || s->steps < limits.steps))
    limits.steps = s->steps;
  const rh_nanoseconds left = RH_MAX_OF(s->deadline - rh_monotonic_time(), 1);
  if (s->deadline && (!limits.time || left < limits.time))
    limits.time = left;
  s->runs++;
  is_accepted(s, s->options->test(s->options->state, &candidate->scenario, candidate->job, limits,
                                  &result));
  return result;
}

static bool adopt(rh_shrinker *s, rh_shrink_candidate *candidate) {
  rh_tree view = {0};
  if (!rh_shrinker_note(s, rh_tree_open(&view, candidate->scenario.document.root))) {
    free_tree(&view);
    return false;
  }
  free_tree(&s->view);
  rh_shrink_candidate_free(&s->best);
  rh_arena_free(&s->arena);
  s->view = view;
  s->best = *candidate;
  s->tried = (rh_map){0};
  s->successes++;
  *candidate = (rh_shrink_candidate){0};
  return true;
}

static bool is_new(rh_shrinker *s, const rh_shrink_candidate *candidate, rh_shrink_change allowed) {
  const rh_key key = {candidate->fingerprint, allowed};
  return candidate->fingerprint != s->best.fingerprint && !rh_map_get(&s->tried, key) &&
         rh_shrinker_note(s, rh_map_put(&s->tried, &s->arena, key, s));
}

bool rh_shrinker_try(rh_shrinker *s, rh_shrink_change allowed) {
  rh_shrink_candidate candidate = {0};
  if (s->draft.parts.count && !rh_shrinker_is_over(s) && finish_draft(s, &candidate) &&
      is_new(s, &candidate, allowed))
    build(s, &candidate);
  rh_shrinker_discard(s);
  // A smaller number in `devices: 16 - 8` makes a larger scenario.
  if (candidate.job &&
      candidate.job->assignment.devices->count <= s->best.job->assignment.devices->count)
    candidate.result = run(s, &candidate);
  const bool is_kept = candidate.result &&
                       rh_fails_alike(s->best.result, candidate.result, allowed) &&
                       adopt(s, &candidate);
  rh_shrink_candidate_free(&candidate);
  return is_kept;
}

rh_status rh_shrinker_begin(rh_shrinker *s) {
  rh_shrink_candidate candidate = {0};
  rh_shrinker_build(s, &candidate);
  rh_shrinker_discard(s);
  candidate.result = candidate.job ? run(s, &candidate) : NULL;
  if (candidate.result && rh_has_failure(candidate.result))
    adopt(s, &candidate);
  else
    rh_shrinker_note(s, RH_FAIL(RH_FAILED_PRECONDITION, "the failure did not show a second time"));
  rh_shrink_candidate_free(&candidate);
  const rh_status status = s->status;
  s->status = RH_OK;
  return status;
}

void rh_shrinker_fit_steps(rh_shrinker *s) {
  s->steps = RH_MAX_OF(FEWEST_STEPS, 2 * s->best.result->op_total);
  for (bool fits = false; !fits && !rh_shrinker_is_over(s); s->steps *= STEP_MARGIN) {
    rh_result *result = run(s, &s->best);
    fits = (result && result->outcome == s->best.result->outcome) || s->steps > UINT64_MAX >> 8;
    rh_result_destroy(result);
  }
}

void rh_shrinker_free(rh_shrinker *s) {
  free_tree(&s->draft);
  free_tree(&s->view);
  rh_shrink_candidate_free(&s->best);
  rh_arena_free(&s->arena);
}
