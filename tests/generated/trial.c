#include "generated/trial.h"

#include "base/map.h"
#include "base/units.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"

void run_trial(uint64_t seed, void (*test)(trial *t, void *state), void *state) {
  trial t = {seed, rh_mix(seed), .text.arena = &t.arena};
  test(&t, state);
  rh_context_destroy(t.context);
  rh_arena_free(&t.arena);
}

bool for_each_trial(uint64_t count, void (*test)(trial *t, void *state), void *state) {
  const char *first_text = getenv("REHEARSE_FIRST_SEED");
  const char *count_text = getenv("REHEARSE_PROGRAMS");
  const uint64_t first = first_text ? strtoull(first_text, NULL, 10) : 1;
  count = count_text ? strtoull(count_text, NULL, 10) : count / SLOWDOWN;
  require(count > 0, "REHEARSE_PROGRAMS must be a number above 0");
  for (uint64_t seed = first; seed - first < count; seed++)
    run_trial(seed, test, state);
  return !first_text && !count_text && SLOWDOWN == 1;
}

uint32_t below(trial *t, size_t bound) {
  require(bound > 0, "seed %" PRIu64 ": there is nothing to choose from", t->seed);
  return (uint32_t)(rh_mix(++t->random_state) % bound);
}

void trial_load(trial *t) {
  const char *text;
  rh_scenario *read = NULL;
  assert_ok(rh_string_finish(&t->text, &text));
  assert_ok(rh_context_create(&t->context));
  rh_status status = rh_scenario_parse("generated.yaml", text, strlen(text), &read);
  if (!rh_failed(status))
    status = rh_scenario_build(read, t->context, NULL, 0, &t->job);
  trial_require(t, !rh_failed(status), "%s", rh_status_message(status));
  assert_ok(rh_machine_read(t->context, &read->document,
                            rh_node_get(read->document.root, "machine"), &t->job->constants,
                            &t->machine));
  rh_scenario_destroy(read);
}

rh_result *trial_run(trial *t, const char *backend, uint64_t seed, const rh_schedule *schedule) {
  const rh_cluster_options options = {small_limits, seed};
  rh_backend *devices;
  rh_result *result;
  assert_ok(strcmp(backend, "sim") == 0 ? rh_sim_create(t->context, t->machine, &devices)
                                        : rh_mock_create(t->context, &devices));
  assert_ok(schedule ? rh_replay(t->job, devices, &options, schedule, &result)
                     : rh_run(t->job, devices, &options, NULL, &result));
  rh_backend_destroy(devices);
  return result;
}

rh_search *trial_search(trial *t, rh_search_options options) {
  rh_search *search;
  options.limits = small_limits;
  options.budget = 600 * RH_SECOND; // so that a busy machine makes no search inconclusive
  assert_ok(rh_search_job(t->job, &options, &search));
  return search;
}

uint32_t findings_of(const rh_result *result) {
  uint32_t kinds = 0;
  for (size_t i = 0; i < result->findings.count; i++)
    kinds |= 1U << result->findings.items[i].kind;
  return kinds;
}

const char *trial_describe(trial *t, const rh_result *result) {
  rh_string_builder text = {&t->arena};
  rh_append(&text, "%s %s", rh_outcome_name(result->outcome),
            result->message ? result->message : "");
  for (size_t i = 0; i < result->findings.count; i++)
    rh_append(&text, "\n%s: %s", rh_finding_kind_name(result->findings.items[i].kind),
              result->findings.items[i].message);
  return text.data;
}

void assert_replays(trial *t, const rh_witness *witness) {
  const rh_result *found = witness->result;
  // The simulator checks no values. What is found before a mismatch or an error stops a run depends
  // on timing.
  const uint32_t compared =
      found->outcome == RH_OUTCOME_MISMATCH || found->outcome == RH_OUTCOME_ERROR
          ? 0
          : ~(1U << RH_FINDING_WRONG_VALUE);
  for (int is_sim = 0; is_sim < 2; is_sim++) {
    const char *backend = is_sim ? "sim" : "mock";
    rh_result *again = trial_run(t, backend, 0, &witness->schedule);
    const uint32_t different = findings_of(again) ^ findings_of(found);
    trial_require(t, again->outcome == found->outcome && !(different & (is_sim ? compared : ~0U)),
                  "the search found %s\nbut its schedule on %s gives %s", trial_describe(t, found),
                  backend, trial_describe(t, again));
    rh_result_destroy(again);
  }
}
