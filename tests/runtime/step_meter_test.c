// The estimate of a job's steps, and what the default step limit does with it.
#include <math.h>

#include "runtime/cluster.h"
#include "scenario/scenario.h"
#include "support/virtual.h"

enum {
  LIMIT = 5000 // stands in for the default
};

typedef struct ending {
  rh_outcome outcome;
  uint64_t steps;
  rh_short_string message;
} ending;

static double latest_share;

static void note_share(double share) {
  assert_true(share == 0 || share > latest_share);
  latest_share = share;
}

// `limit` is given by the user unless it is 0.
static ending run_within(const char *scenario, uint64_t limit) {
  rh_context *context;
  rh_scenario *read;
  rh_job *job;
  rh_backend *backend;
  rh_cluster *cluster;
  assert_ok(rh_context_create(&context));
  context->on_progress = note_share;
  assert_ok(rh_scenario_parse("test.yaml", scenario, strlen(scenario), &read));
  assert_ok(rh_scenario_build(read, context, NULL, 0, &job));
  assert_ok(rh_mock_create(context, &backend));
  assert_ok(rh_cluster_create(job, backend, &(rh_cluster_options){{limit}}, &cluster));
  if (!limit)
    cluster->meter.limit = LIMIT;
  rh_cluster_start(cluster, job->programs.items[0], NULL);
  const rh_outcome outcome = rh_cluster_drive(cluster);
  const ending end = {outcome, cluster->meter.granted - cluster->budget.steps,
                      rh_format("%s", cluster->result->message ? cluster->result->message : "")};
  rh_cluster_destroy(cluster);
  rh_backend_destroy(backend);
  rh_scenario_destroy(read);
  rh_context_destroy(context);
  return end;
}

#define FINITE SCENARIO_ON(2, "thunks: [repeat: {times: 5000, do: [all_reduce: {in: y}]}]")

static void the_default_limit_spares_finite_work(void **state) {
  const ending end = run_within(FINITE, 0);
  assert_int_equal(end.outcome, RH_OUTCOME_COMPLETED);
  assert_true(end.steps > (uint64_t)4 * LIMIT);
}

static void a_given_limit_counts_every_step(void **state) {
  const uint64_t steps = run_within(FINITE, 0).steps;
  assert_int_equal(run_within(FINITE, steps).outcome, RH_OUTCOME_COMPLETED);
  assert_int_equal(run_within(FINITE, steps - 1).outcome, RH_OUTCOME_LIMIT);
}

static void the_default_limit_counts_only_while_loops(void **state) {
  const ending endless =
      run_within(SCENARIO_ON(1, "thunks: [while: {buffer: x, do: [repeat: {times: 9, do: []}]},"
                                " repeat: {times: 1e9, do: []}]"),
                 0);
  assert_contains(endless.message.text, "the step limit ran out");
  assert_in_range(endless.steps, LIMIT, LIMIT + 256);
  const ending finite =
      run_within(SCENARIO_ON(1, "thunks: [while: {buffer: x, do: [fill: {out: x, value: 0}]},"
                                " repeat: {times: 20000, do: []}]"),
                 0);
  assert_int_equal(finite.outcome, RH_OUTCOME_COMPLETED);
}

static void progress_ends_near_the_whole(void **state) {
  static const char *const scenarios[] = {
      FINITE,
      SCENARIO_ON(4, "thunks: [repeat: {times: 3000 * device, do: [group: {do: []}]}]"),
      SCENARIO_ON(1, "thunks: [repeat: {times: 300, as: k, do: [repeat: {times: k, do: []}]}]"),
      SCENARIO_ON(1, "thunks: [repeat: {times: 3, as: k, do:"
                     " [repeat: {times: 30000, when: k == 0, do: []}]}]"),
      SCENARIO_ON(1, "thunks: [repeat: {times: 20000, as: k, do:"
                     " [repeat: {times: 100, when: k % 10000 == 0, do: []}]}]"),
      SCENARIO_ON(2, "thunks: [repeat: {times: 1 << 62, when: device < 0, do: []},"
                     " repeat: {times: 20000, do: []}]"),
  };
  for (size_t i = 0; i < RH_LENGTH(scenarios); i++) {
    assert_int_equal(run_within(scenarios[i], 0).outcome, RH_OUTCOME_COMPLETED);
    require(fabs(latest_share - 1) < 0.02, "scenario %zu ended at %g", i, latest_share);
  }
}

#define HUGE_LOOP "thunks: [repeat: {times: 1e12, do: [compute: {time: 1us}]}]\n"

static void a_huge_job_is_refused_with_its_estimate(void **state) {
  const ending end = run_within(SCENARIO_ON(3, HUGE_LOOP), 0);
  assert_int_equal(end.outcome, RH_OUTCOME_LIMIT);
  assert_contains(end.message.text, "would take about 6e+12 steps");
  assert_true(end.steps < LIMIT / 10);
}

static void a_huge_job_that_is_meant_to_stop_is_tried_for_longer(void **state) {
  const ending end = run_within(SCENARIO_ON(3, HUGE_LOOP "expect: {outcome: deadlock}"), 0);
  assert_int_equal(end.outcome, RH_OUTCOME_LIMIT);
  assert_in_range(end.steps, LIMIT, LIMIT + 256);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_default_limit_spares_finite_work),
      cmocka_unit_test(a_given_limit_counts_every_step),
      cmocka_unit_test(the_default_limit_counts_only_while_loops),
      cmocka_unit_test(progress_ends_near_the_whole),
      cmocka_unit_test(a_huge_job_is_refused_with_its_estimate),
      cmocka_unit_test(a_huge_job_that_is_meant_to_stop_is_tried_for_longer),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
