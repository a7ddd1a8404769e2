// Runs the passes until none makes the scenario smaller, and writes the result.
#include "shrink/shrink.h"

#include "base/units.h"
#include "runtime/job/job.h"
#include "scenario/writer.h"
#include "shrink/shrinker.h"

// Each candidate is a copy, which takes about 200 bytes a node.
enum {
  MOST_NODES = 2000000
};

typedef void pass(rh_shrinker *s);

// The passes that make runs cheaper come first. Those that take many runs wait until the others
// make no progress. So does inlining, since one parameter lowers many numbers at once.
static void run_passes(rh_shrinker *s) {
  static pass *const usual[] = {rh_shrinker_fit_steps,          rh_shrink_remove_conditions,
                                rh_shrink_remove_device_blocks, rh_shrink_remove_thunks,
                                rh_shrink_remove_declarations,  rh_shrink_lower_numbers,
                                rh_shrink_unwrap_blocks,        rh_shrink_remove_options};
  static pass *const late[] = {rh_shrink_inline_parameters, rh_shrink_simplify_expressions,
                               rh_shrink_remove_thunk_pairs, rh_shrink_remove_devices};
  for (uint64_t known = 0; known != s->successes && !rh_shrinker_is_over(s);) {
    known = s->successes;
    for (size_t i = 0; i < RH_LENGTH(usual); i++)
      usual[i](s);
    for (size_t i = 0; i < RH_LENGTH(late) && known == s->successes; i++)
      late[i](s);
  }
}

static void remove_key(const rh_part *map, const char *key) {
  rh_part *part = rh_part_get(map, key);
  if (part)
    part->is_removed = true;
}

static rh_status prepare(rh_shrinker *s) {
  const rh_document *document = &s->original->document;
  if (document->root->weight > MOST_NODES)
    return RH_FAIL(
        RH_INVALID_ARGUMENT,
        "with aliases expanded, the file is past the shrinking limit of 2 million nodes");
  RH_TRY(rh_tree_open(&s->draft, document->root));
  rh_part *root = *s->draft.parts.items;
  for (size_t i = 0; i < s->draft.parts.count; i++)
    s->draft.parts.items[i]->identity = (uint32_t)i;
  for (size_t i = 0; i < s->options->override_count; i++) {
    const rh_override *override = &s->options->overrides[i];
    rh_part *map =
        override->section ? rh_tree_ensure(&s->draft, root, override->section, RH_MAP) : root;
    rh_part_set_text(rh_tree_ensure(&s->draft, map, override->key, RH_SCALAR), override->value);
  }
  remove_key(root, "name");
  remove_key(root, "description");
  remove_key(rh_part_get(root, "expect"), "outcome");
  remove_key(rh_part_get(root, "expect"), "findings");
  remove_key(rh_part_get(root, "expect"), "time");
  return rh_shrinker_begin(s);
}

static rh_status count_parts(const rh_shrinker *s, rh_arena *arena, rh_shrunk *shrunk) {
  static const struct {
    const char *noun;
    rh_role role;
  } kinds[] = {
      {"device", RH_ROLE_ROOT},
      {"program", RH_ROLE_PROGRAM},
      {"thunk", RH_ROLE_THUNK},
      {"clique", RH_ROLE_CLIQUE},
      {"buffer", RH_ROLE_BUFFER},
      {"parameter", RH_ROLE_PARAMETER},
      {"fault", RH_ROLE_FAULT},
      {"assumption", RH_ROLE_ASSUMPTION},
      {"expected buffer", RH_ROLE_EXPECTATION},
  };
  uint64_t counts[RH_ROLE_COUNT] = {0};
  for (size_t i = 0; i < s->view.parts.count; i++)
    counts[s->view.parts.items[i]->role]++;
  counts[RH_ROLE_ROOT] = s->best.job->assignment.devices->count;
  counts[RH_ROLE_PROGRAM] = s->best.job->programs.count;
  for (size_t k = 0; k < RH_LENGTH(kinds); k++) {
    if (k == shrunk->counts.count)
      RH_TRY(
          RH_PUSH(arena, shrunk->counts, (rh_shrink_count){kinds[k].noun, counts[kinds[k].role]}));
    shrunk->counts.items[k].after = counts[kinds[k].role];
  }
  return RH_OK;
}

static rh_status write_result(rh_shrinker *s, rh_arena *arena, rh_shrunk *shrunk) {
  rh_tree *tree = &s->view;
  rh_part *root = *tree->parts.items;
  rh_part *expect = rh_tree_ensure(tree, root, "expect", RH_MAP);
  rh_part_set_text(rh_tree_add(tree, expect, "outcome", RH_SCALAR),
                   rh_outcome_name(s->best.result->outcome));
  rh_part *findings = rh_tree_add(tree, expect, "findings", RH_LIST);
  for (rh_finding_kind kind = 0; kind < RH_FINDING_KIND_COUNT; kind++)
    if (rh_first_finding(s->best.result, kind))
      rh_part_set_text(rh_tree_add(tree, findings, "", RH_SCALAR), rh_finding_kind_name(kind));
  rh_part_set_text(rh_tree_add(tree, root, "description", RH_SCALAR), s->options->description);
  for (size_t i = 0; i < tree->parts.count; i++) {
    const rh_part *part = tree->parts.items[i];
    if (part->role == RH_ROLE_THUNK &&
        (!shrunk->lines.count || shrunk->lines.items[shrunk->lines.count - 1] != part->line))
      RH_TRY(RH_PUSH(arena, shrunk->lines, part->line));
  }
  return rh_tree_write(tree, arena, &shrunk->text);
}

static rh_status shrink(rh_shrinker *s, rh_arena *arena, rh_shrunk *shrunk) {
  RH_TRY(prepare(s));
  RH_TRY(count_parts(s, arena, shrunk));
  s->deadline = rh_time_after(rh_monotonic_time(), s->options->budget);
  run_passes(s);
  RH_TRY(s->status);
  shrunk->is_minimal = !rh_shrinker_is_over(s);
  shrunk->candidates = s->runs;
  RH_TRY(count_parts(s, arena, shrunk));
  return write_result(s, arena, shrunk);
}

rh_status rh_shrink(const rh_scenario *scenario, const rh_shrink_options *options, rh_arena *arena,
                    rh_shrunk *shrunk) {
  rh_shrinker s = {options, .original = scenario};
  *shrunk = (rh_shrunk){0};
  const rh_status status = shrink(&s, arena, shrunk);
  rh_shrinker_free(&s);
  return status;
}
