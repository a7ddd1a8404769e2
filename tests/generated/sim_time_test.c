// Random timed jobs, whose ops must keep their times to the nanosecond however hosts are held back,
// whatever runs on other nodes, and however devices are numbered. A given time must be exact.
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "generated/timed_jobs.h"
#include "mock/backend.h"
#include "rehearse/rehearse.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"
#include "support/check.h"

enum {
  MOST_COPIES = 4,
  NEVER_HELD = 1 << 30
};

typedef struct timing {
  rh_outcome outcome;
  uint64_t holds;
  bool shares_links;
  uint64_t timed_ops;
  uint64_t mistimed_ops;                // that did not take their given time
  uint64_t digests[MOST_COPIES * GPUS]; // of the times of each replica's ops, and of their split
} timing;

static void sum_up(const rh_job *job, const rh_result *result, timing *t) {
  const rh_device_list *devices = job->assignment.devices;
  t->outcome = result->outcome;
  for (const rh_op *op = result->ops.items; op < result->ops.items + result->ops.count; op++) {
    const rh_thunk_info *thunk = rh_thunk_get_info(op->site.thunk);
    if (thunk->source && strcmp(thunk->source, "timed") == 0) {
      t->timed_ops++;
      t->mistimed_ops += op->finished - op->arrived != 150 * RH_MICROSECOND;
    }
    const int64_t facts[] = {thunk->index, op->enqueued, op->started, op->arrived, op->finished};
    t->digests[rh_device_list_find(devices, op->device)] +=
        rh_key_of_bytes(facts, sizeof facts, 0).low;
  }
  for (size_t i = 0; result->answers && i < result->answers->devices.count; i++) {
    const rh_device_split *split = &result->answers->devices.items[i];
    t->digests[rh_device_list_find(devices, split->device)] +=
        rh_key_of_bytes(&split->split, sizeof split->split, 0).low;
  }
  for (size_t i = 0; result->answers && i < result->answers->links.count; i++)
    t->shares_links |= result->answers->links.items[i].shared > 0;
}

static timing simulate(const char *scenario, const variant *v) {
  rh_context *context;
  rh_scenario *read;
  rh_job *job;
  const rh_machine *machine;
  rh_backend *backend;
  rh_result *result;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("timed.yaml", scenario, strlen(scenario), &read));
  assert_ok(rh_scenario_build(read, context, NULL, 0, &job));
  assert_ok(rh_machine_read(context, &read->document, rh_node_get(read->document.root, "machine"),
                            &job->constants, &machine));
  rh_scenario_destroy(read);
  assert_ok(rh_sim_create(context, machine, &backend));
  ((rh_virtual_backend *)backend)->fixed_window = v->window;
  ((rh_virtual_backend *)backend)->avoids_compiling = true;
  const rh_cluster_options options = {.limits.memory = v->memory,
                                      .seed = v->shuffles_ties,
                                      .record_all = true,
                                      .skips_races = v->skips_races,
                                      .no_fold = true};
  assert_ok(rh_run(job, backend, &options, NULL, &result));
  timing t = {.holds = ((rh_virtual_backend *)backend)->throttle_count};
  sum_up(job, result, &t);
  rh_backend_destroy(backend);
  rh_result_destroy(result);
  rh_context_destroy(context);
  return t;
}

static const variant reference = {"no host held back", NEVER_HELD, .copies = 1};
static const variant variants[] = {
    {"the usual windows", .copies = 1},
    {"a window of 1", 1, .copies = 1},
    {"a window of 5, and no search for races", 5, .copies = 1, .skips_races = true},
    {"little memory", .memory = 512 << 10, .copies = 1},
    {"three copies", 2, .copies = 3},
    {"idle devices", 3, .copies = 1, .idle_copies = 2},
    {"other numbers", 2, .copies = 2, .idle_copies = 1, .is_renumbered = true},
    {"shuffled ties", 2, .copies = 1, .shuffles_ties = true},
};

typedef struct tally {
  uint64_t shared;
  uint64_t timed; // of those
  uint64_t limited;
  uint64_t held[RH_LENGTH(variants)];
  uint64_t holds;
} tally;

// cmocka would cut the scenario short.
static void fail_with(uint64_t seed, const variant *v, const char *scenario) {
  fprintf(stderr, "# Seed %" PRIu64 " goes wrong with %s\n%s\n", seed, v->name, scenario);
  fail();
}

static void try_seed(uint64_t seed, tally *counts) {
  rh_arena arena = {0};
  const char *plain = write_timed_job(&arena, seed, &reference);
  const timing expected = simulate(plain, &reference);
  if (expected.outcome != RH_OUTCOME_COMPLETED || expected.holds || expected.mistimed_ops)
    fail_with(seed, &reference, plain);
  counts->shared += expected.shares_links;
  counts->timed += expected.shares_links && expected.timed_ops;
  for (const variant *v = variants; v < variants + RH_LENGTH(variants); v++) {
    // Two programs that act on a device in the same nanosecond race, and the seed picks the winner.
    if (v->shuffles_ties && strstr(plain, "name: rival"))
      continue;
    const char *scenario = write_timed_job(&arena, seed, v);
    const timing found = simulate(scenario, v);
    if (v->memory && found.outcome == RH_OUTCOME_LIMIT) {
      counts->limited++;
      continue;
    }
    for (uint32_t replica = 0; replica < v->copies * GPUS; replica++)
      if (found.outcome != RH_OUTCOME_COMPLETED ||
          found.digests[replica] != expected.digests[replica % GPUS])
        fail_with(seed, v, scenario);
    counts->held[v - variants] += found.holds > 0;
    counts->holds += found.holds;
  }
  rh_arena_free(&arena);
}

static uint64_t setting(const char *name, uint64_t usual) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : usual;
}

static void times_depend_only_on_the_job_and_the_machine(void **state) {
  const uint64_t first = setting("REHEARSE_FIRST_SEED", 1);
  const uint64_t count = setting("REHEARSE_PROGRAMS", 150);
  tally counts = {0};
  for (uint64_t seed = first; seed < first + count; seed++)
    try_seed(seed, &counts);
  print_message("%" PRIu64 " jobs, %" PRIu64 " with a shared link, %" PRIu64
                " out of memory; hosts were held back %" PRIu64 " times\n",
                count, counts.shared, counts.limited, counts.holds);
  for (size_t i = 0; i < RH_LENGTH(variants); i++) {
    print_message("  with %s, in %" PRIu64 " jobs\n", variants[i].name, counts.held[i]);
    assert_true(count < 100 || counts.held[i] > count / 10);
  }
  assert_true(count < 100 || (counts.shared > count / 5 && counts.timed > count / 50));
}

// Each has a case that only one job in thousands has: a send buffered late after connecting, a
// program about to begin during the check for a hang, and programs that tie for the launch queue.
static void rare_cases_keep_their_times(void **state) {
  static const uint64_t seeds[] = {1810, 1935, 3022, 3474};
  tally counts = {0};
  for (size_t i = 0; i < RH_LENGTH(seeds); i++)
    try_seed(seeds[i], &counts);
  assert_true(counts.holds > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(times_depend_only_on_the_job_and_the_machine),
      cmocka_unit_test(rare_cases_keep_their_times),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
