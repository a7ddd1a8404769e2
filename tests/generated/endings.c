#include "generated/endings.h"

#include "base/units.h"

static rh_status count_ending(rh_explorer *explorer, const rh_result *result) {
  ending_set *c = RH_CONTAINER(explorer, ending_set, explorer);
  trial *t = c->t;
  const rh_key key = c->key_of(t->job, result);
  trial_require(t, result->outcome <= RH_OUTCOME_MISMATCH || result->code == RH_FAILED_PRECONDITION,
                "%s", trial_describe(t, result));
  if (rh_map_get(&c->by_key, key))
    return RH_OK;
  rh_string_builder text = {&t->arena};
  rh_append(&text, "%s\nafter the turns (device.program):", trial_describe(t, result));
  for (size_t i = 0; i < explorer->path.count; i++)
    rh_append(
        &text, " %d.%u%s", explorer->path.items[i].turn.device.value,
        explorer->path.items[i].turn.program,
        (const char *[]){"", " transfer", " launch", " fault"}[explorer->path.items[i].turn.kind]);
  RH_TRY(rh_map_put(&c->by_key, &t->arena, key, c));
  return RH_PUSH(&t->arena, c->endings, (ending){key, text.data});
}

ending_set collect_endings(trial *t, ending_key *key_of, bool is_plain, bool is_random,
                           uint64_t most) {
  const rh_search_options options = {
      .most_schedules = most, .seed = t->seed, .limits = small_limits, .sees_all = true};
  ending_set c = {{t->job, .options = &options, .deadline = rh_monotonic_time() + 3600 * RH_SECOND,
                   .observe = count_ending, .is_random = is_random},
                  t,
                  key_of};
  c.explorer.run_mode =
      (rh_run_mode){t->job->assumptions, .is_brief = true, .no_reduction = is_plain};
  assert_ok(rh_mock_create(t->context, &c.explorer.backend));
  assert_ok(rh_explore(&c.explorer));
  rh_backend_destroy(c.explorer.backend);
  rh_result_destroy(c.explorer.result);
  rh_arena_free(&c.explorer.arena);
  c.explorer.options = NULL;
  return c;
}

void assert_among(const ending_set *some, const ending_set *all, const char *lacking) {
  for (size_t i = 0; i < some->endings.count; i++)
    trial_require(all->t, rh_map_get(&all->by_key, some->endings.items[i].key),
                  "the %s search never reaches %s", lacking, some->endings.items[i].description);
}

ending_set collect_warm_endings(trial *t, ending_key *key_of, uint64_t most) {
  const rh_assumptions own = t->job->assumptions;
  t->job->assumptions.values[RH_RUNTIME_CONNECT] = false;
  t->job->assumptions.values[RH_FIRST_USE_BLOCKS_HOST] = false;
  const ending_set warm = collect_endings(t, key_of, false, false, most);
  t->job->assumptions = own;
  return warm;
}
