// A compiled job gives the engine's result for each job that it takes, and takes most that it
// should.
#include "generated/generator.h"
#include "generated/oracle.h"
#include "generated/timed_jobs.h"

typedef struct tally {
  uint64_t programs;
  uint64_t compiled;
} tally;

static void count(tally *counts, bool is_compiled) {
  counts->programs++;
  counts->compiled += is_compiled;
}

static void assert_takes(uint64_t programs, void (*test)(trial *t, void *state), uint64_t percent) {
  tally counts = {0};
  for_each_trial(programs, test, &counts);
  print_message("a compiled job took %" PRIu64 " of %" PRIu64 "\n", counts.compiled,
                counts.programs);
  assert_true(counts.programs < 50 || counts.compiled * 100 >= counts.programs * percent);
}

// Most of these jobs race, so most runs do not look for that.
static void try_timed(trial *t, void *state) {
  const variant v = {.copies = 1 + (t->seed % 7 == 0),
                     .idle_copies = t->seed % 5 == 0,
                     .is_renumbered = t->seed % 3 == 0,
                     .suits_compiler = t->seed % 11 != 0};
  ADD(t, "%s", write_timed_job(&t->arena, t->seed, &v));
  trial_load(t);
  count(state, assert_compiled_agrees(t, (rh_cluster_options){.seed = t->seed % 2,
                                                              .record_all = true,
                                                              .skips_races = t->seed % 8 != 0}));
}

static void timed_jobs_agree(void **state) {
  assert_takes(400, try_timed, 75);
}

static void try_sampled(trial *t, void *state) {
  const variant v = {
      .copies = 4, .is_renumbered = t->seed % 2, .suits_compiler = true, .turns = 300};
  ADD(t, "%s", write_timed_job(&t->arena, t->seed, &v));
  trial_load(t);
  count(state, assert_compiled_agrees(t, (rh_cluster_options){.skips_races = true}));
}

// They take too long to be as many as REHEARSE_PROGRAMS asks of the others.
static void jobs_with_more_ops_than_are_kept_agree(void **state) {
  tally counts = {0};
  for (uint64_t seed = 1; seed <= 3; seed++) {
    trial t = {seed, .text.arena = &t.arena};
    try_sampled(&t, &counts);
    rh_context_destroy(t.context);
    rh_arena_free(&t.arena);
  }
  assert_int_not_equal(counts.compiled, 0);
}

static void try_planted(trial *t, void *state) {
  generate(&(generator){t, .fault = t->seed % 2 ? NO_FAULT : (fault)(t->seed / 2 % FAULT_COUNT)});
  // A compiled job follows no data, so it leaves most jobs that expect some to the engine.
  char *expectations = strstr(t->text.data, "\nexpect:");
  for (char *at = t->seed % 3 ? expectations : NULL; at && *at; at++)
    *at = ' ';
  trial_load(t);
  count(state, assert_compiled_agrees(t, (rh_cluster_options){small_limits}));
}

static void correct_programs_and_planted_faults_agree(void **state) {
  assert_takes(600, try_planted, 4);
}

static void assert_compiled(const char *scenario, rh_limits limits, bool is_expected) {
  trial t = {.text.arena = &t.arena};
  ADD(&t, "scenario: 1\n%s", scenario);
  trial_load(&t);
  assert_int_equal(assert_compiled_agrees(&t, (rh_cluster_options){limits}), is_expected);
  rh_context_destroy(t.context);
  rh_arena_free(&t.arena);
}

// Unrolled, its steps would take several times the memory that it is given.
static void a_sampled_run_agrees_and_is_not_unrolled(void **state) {
  assert_compiled("devices: 32\n"
                  "buffers: {x: {type: u8, count: 8MiB}, y: {type: u8, count: 8MiB}}\n"
                  "thunks:\n"
                  "- repeat: {times: 2000, as: t, do: [\n"
                  "    compute: {time: (device % 5 + 1) * 9us},\n"
                  "    wait: {stream: comm, for: main},\n"
                  "    all_reduce: {stream: comm, in: 'y[4MiB + t:5MiB + t]'},\n"
                  "    group: {do: [send: {in: 'x[:1MiB]', peer: (rank + 3) % ranks},\n"
                  "                 recv: {out: 'y[:1MiB]', peer: (rank - 3) % ranks}]}]}\n",
                  (rh_limits){.memory = 2 << 20}, true);
}

static void turns_that_differ_now_and_then_agree(void **state) {
  assert_compiled("devices: 2\nbuffers: {x: {type: u8, count: 1MiB}}\n"
                  "thunks:\n"
                  "- repeat: {times: 300, as: t, do: [repeat: {times: t / 100 + 3, as: u, do: [\n"
                  "    compute: {flops: (t / 7 % 3 + u / 2) * 1e9},\n"
                  "    all_reduce: {in: x, stream: comm, when: rank >= 0 && t > 290 - u}]}]}\n",
                  small_limits, true);
  // The first turn of a stretch finds no event to wait for.
  assert_compiled("devices: 1\nthunks:\n"
                  "- repeat: {times: 20, as: t, do: [sequential: {when: t > 5, do: [\n"
                  "    wait: {event: e}, compute: {time: 1ms, stream: side},\n"
                  "    record: {event: e, stream: side}]}]}\n",
                  small_limits, true);
}

static void faults_in_late_turns_are_left_to_the_engine(void **state) {
  static const char *const bodies[] = {
      "copy: {in: 'x[t:t + 1]', out: 'y[:1]'}",
      "fill: {out: 'x[:1]', value: 1 % (70 - t)}",
      "fill: {out: y, value: 1}, fill: {out: y, value: 2, stream: side, when: t == 70}",
      "all_reduce: {in: x, when: t != 70 || device}",
      "all_reduce: {in: x, label: a, when: t < 70 || device}, "
      "all_reduce: {in: x, label: b, when: t >= 70 && !device}",
      "repeat: {times: 5, do: [fill: {out: y, value: 1}, wait: {stream: side, for: main}, "
      "fill: {out: y, value: 1, stream: side}]}, sync: {}",
  };
  for (size_t i = 0; i < RH_LENGTH(bodies); i++) {
    char scenario[1024];
    snprintf(scenario, sizeof scenario,
             "devices: 2\nbuffers: {x: {type: u8, count: 70}, y: {type: u8, count: 4}}\n"
             "thunks: [repeat: {times: 71, as: t, do: [%s]}]\n",
             bodies[i]);
    assert_compiled(scenario, small_limits, false);
  }
}

#define ON_TWO                                                                \
  "devices: 2\nbuffers: {x: {type: u8, count: 4}, y: {type: u8, count: 4}}\n" \
  "cliques: {a: {groups: [[0, 1]], id: 1}, b: {groups: [[0, 1]], id: 2}}\n"
#define WARM "assume: {" CONNECTED "}\n"
#define SUM_ON_A "all_reduce: {in: x, clique: a}"
#define SUM_ON_B "all_reduce: {in: y, clique: b, stream: side}"
#define IN_BOTH_ORDERS(acquire, first, second)                                                 \
  "programs:\n- {where: device == 0, acquire: " acquire ", thunks: [" first ", " second "]}\n" \
  "- {where: device == 1, acquire: " acquire ", thunks: [" second ", " first "]}\n"
#define SUMS_IN_BOTH_ORDERS                                                                  \
  "thunks: [acquire: {clique: a}, sequential: {when: device, do: [" SUM_ON_B "]}, " SUM_ON_A \
  ", sequential: {when: device == 0, do: [" SUM_ON_B "]}]"
#define SENDS_FIRST                                                           \
  "thunks: [send: {in: x, peer: 1 - rank, clique: a, when: rank}, "           \
  "send: {in: y, peer: 1 - rank, clique: b, stream: side, when: rank == 0}, " \
  "recv: {out: x, peer: 1 - rank, clique: a, when: rank == 0}, "              \
  "recv: {out: y, peer: 1 - rank, clique: b, stream: side, when: rank}]"

// The streams of these jobs could all finish, so only a blocked host makes them hang.
static void hangs_of_hosts_are_left_to_the_engine(void **state) {
  assert_compiled(ON_TWO SUMS_IN_BOTH_ORDERS, small_limits, false);
  assert_compiled(ON_TWO WARM SUMS_IN_BOTH_ORDERS, small_limits, true);
  assert_compiled(ON_TWO SENDS_FIRST, small_limits, false);
  assert_compiled(ON_TWO WARM SENDS_FIRST, small_limits, true);
  assert_compiled(ON_TWO WARM IN_BOTH_ORDERS("prepare", SUM_ON_A, SUM_ON_B), small_limits, false);
  assert_compiled(ON_TWO WARM IN_BOTH_ORDERS("lazy", SUM_ON_A, SUM_ON_B), small_limits, false);
  assert_compiled(ON_TWO WARM IN_BOTH_ORDERS("lazy", SUM_ON_A, "sync: {}"), small_limits, true);
}

static void a_given_step_limit_is_left_to_the_engine(void **state) {
  const char *scenario = ON_TWO "thunks: [repeat: {times: 1000, do: [" SUM_ON_A "]}]";
  assert_compiled(scenario, (rh_limits){.steps = 4000}, false);
  assert_compiled(scenario, (rh_limits){.steps = 4100}, true);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(timed_jobs_agree),
      cmocka_unit_test(jobs_with_more_ops_than_are_kept_agree),
      cmocka_unit_test(correct_programs_and_planted_faults_agree),
      cmocka_unit_test(a_sampled_run_agrees_and_is_not_unrolled),
      cmocka_unit_test(hangs_of_hosts_are_left_to_the_engine),
      cmocka_unit_test(a_given_step_limit_is_left_to_the_engine),
      cmocka_unit_test(turns_that_differ_now_and_then_agree),
      cmocka_unit_test(faults_in_late_turns_are_left_to_the_engine),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
