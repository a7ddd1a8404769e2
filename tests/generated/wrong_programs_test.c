// Random programs, most of them wrong. With one host a device and no branch, mutex or abort, the
// outcome follows from the text: every backend and seed must find the same one.
#include "generated/oracle.h"

enum {
  PROGRAMS = 150,
  DEEPEST_BLOCK = 2
};

typedef struct writer {
  trial *t;
  bool is_unruly; // it also writes what makes the outcome depend on the schedule
} writer;

static void add_block(writer *w, int depth, bool is_grouped);

// Conditions are rare, or nearly every program would hang at its first call.
static void add_common_arguments(writer *w) {
  static const char *const streams[] = {"main", "main", "comm", "side"};
  static const char *const conditions[] = {"device == 0", "device != 1", "device < 2"};
  ADD(w->t, "stream: %s", PICK(w->t, streams));
  if (below(w->t, 10) == 0)
    ADD(w->t, ", when: %s", PICK(w->t, conditions));
  ADD(w->t, "}");
}

static void add_call(writer *w) {
  static const char *const cliques[] = {"world", "world", "twin", "row", "column"};
  static const char *const calls[] = {
      "all_reduce: {in: x, label: a",
      "all_reduce: {in: y, label: b",
      "broadcast: {in: x, root: 1",
      "all_gather: {in: 'x[0:1]', out: 'y[0:ranks]'",
      "all_to_all: {in: 'x[0:ranks]', out: 'x[0:ranks]'",
      "reduce_scatter: {in: 'y[0:ranks]', out: 'x[1:2]'",
      "permute: {in: x, out: y, to: (rank + 1) % ranks",
  };
  const char *clique = PICK(w->t, cliques);
  if (below(w->t, 4)) {
    ADD(w->t, "%s, clique: %s, ", PICK(w->t, calls), clique);
  } else {
    ADD(w->t, "%s: {do: [send: {in: x, peer: rank ^ 1, clique: %s, ",
        below(w->t, 8) ? "group" : "sequential", clique);
    add_common_arguments(w);
    ADD(w->t, ", recv: {out: y, peer: rank ^ 1, clique: %s}], ", clique);
  }
  add_common_arguments(w);
}

static void add_local_thunk(writer *w) {
  static const char *const orderly[] = {
      "compute: {time: device * 3us",
      "sleep: {time: (4 - device) * 2us",
      "record: {event: e",
      "wait: {event: e",
      "wait: {for: comm",
      "sync: {name: s",
      "barrier: {clique: row",
      "combine: {in: x, out: y",
      "acquire: {clique: column",
  };
  static const char *const unruly[] = {
      "abort: {clique: world",
      "abort: {clique: row",
      "acquire: {clique: world",
      "lock: {mutex: m",
      "conditional: {buffer: x, branches: [[], [barrier: {}]]",
      "sequential: {do: [lock: {mutex: n}, sync: {}, unlock: {mutex: n}]",
  };
  ADD(w->t, "%s, ", w->is_unruly && below(w->t, 2) ? PICK(w->t, unruly) : PICK(w->t, orderly));
  add_common_arguments(w);
}

static void add_thunk(writer *w, int depth, bool is_grouped) {
  const uint32_t choice = below(w->t, depth < DEEPEST_BLOCK ? 10 : 8);
  if (is_grouped || choice < 4) {
    add_call(w);
  } else if (choice < 8) {
    add_local_thunk(w);
  } else {
    // The longer loop gets its host held back.
    static const char *const blocks[] = {"group: {", "repeat: {times: 2, ", "repeat: {times: 20, "};
    const uint32_t block = below(w->t, depth == 0 ? 3 : 2);
    ADD(w->t, "%sdo: ", blocks[block]);
    add_block(w, depth + 1, block == 0);
    ADD(w->t, ", ");
    add_common_arguments(w);
  }
}

static void add_block(writer *w, int depth, bool is_grouped) {
  ADD(w->t, "[");
  for (uint32_t left = 1 + below(w->t, depth ? 3 : 7); left > 0; left--) {
    add_thunk(w, depth, is_grouped);
    ADD(w->t, ",\n    ");
  }
  ADD(w->t, "%s]", depth ? "" : "record: {event: e}");
}

static void add_conditions(trial *t) {
  static const char *const assumptions[] = {"send_buffering: 4", "kernel_overlap: false",
                                            "first_use_blocks_host: true", "launch_queue: 2"};
  static const char *const moments[] = {"at: 0us", "at: 2us", "at: 9us", "before: s"};
  if (one_in(t, 2))
    ADD(t, "assume: {%s}\n", PICK(t, assumptions));
  if (one_in(t, 3)) {
    const char *moment = moments[below(t, strstr(t->text.data, "name: s") ? 4 : 3)];
    ADD(t, "faults: [%s: {device: 1, %s}]\n", one_in(t, 2) ? "kill" : "freeze", moment);
  }
}

static void load_scenario(writer *w) {
  ADD(w->t,
      "scenario: 1\ndevices: 4\nprocesses: %d\n"
      "cliques:\n"
      "  twin: {groups: [[0, 1, 2, 3]], id: 1}\n"
      "  row: [[0, 1], [2, 3]]\n"
      "  column: {groups: [[2, 0], [3, 1]], split_from: world}\n"
      "buffers: {x: {type: u8, count: 4, init: i}, y: {type: u8, count: 4, init: 1}}\n"
      "programs:\n",
      1 << below(w->t, 3));
  for (uint32_t left = w->is_unruly ? 1 + below(w->t, 3) : 1; left > 0; left--) {
    ADD(w->t, "- name: p%u\n  acquire: %s\n", left, below(w->t, 2) ? "lazy" : "prepare");
    if (w->is_unruly && below(w->t, 5) == 0)
      ADD(w->t, "  %s\n", below(w->t, 2) ? "exclusive_lock: true" : "where: device > 0");
    ADD(w->t, "  thunks: ");
    add_block(w, 0, false);
    ADD(w->t, "\n");
  }
  if (w->is_unruly)
    add_conditions(w->t);
  trial_load(w->t);
}

// The only error that these programs can make is to use a clique that was aborted.
static void assert_is_verdict(trial *t, const rh_result *result) {
  if (result->outcome == RH_OUTCOME_ERROR || result->outcome == RH_OUTCOME_LIMIT)
    trial_require(t, strstr(result->message, "aborted"), "%s", trial_describe(t, result));
}

static rh_outcome outcome_of(trial *t, const char *backend, uint64_t seed) {
  rh_result *result = trial_run(t, backend, seed, NULL);
  const rh_outcome outcome = result->outcome;
  assert_is_verdict(t, result);
  rh_result_destroy(result);
  return outcome;
}

static void try_orderly(trial *t, void *state) {
  load_scenario(&(writer){t, false});
  const rh_outcome outcome = outcome_of(t, "mock", 0);
  trial_require(t, outcome_of(t, "sim", t->seed) == outcome, "only mock gives %s",
                rh_outcome_name(outcome));
  rh_search *search = trial_search(t, (rh_search_options){.sees_all = true});
  trial_require(t, search->outcomes == 1U << outcome && search->schedules == 1,
                "a run gives %s, and a search %s", rh_outcome_name(outcome),
                trial_describe(t, search->witness.result));
  rh_search_destroy(search);
  *(uint32_t *)state |= 1U << outcome;
}

static void try_unruly(trial *t, void *state) {
  load_scenario(&(writer){t, true});
  *(uint32_t *)state |= 1U << outcome_of(t, t->seed % 2 ? "mock" : "sim", t->seed % 3);
  rh_search *search = trial_search(t, (rh_search_options){.most_schedules = 8});
  const rh_result *found = search->witness.result;
  assert_is_verdict(t, found);
  trial_require(t,
                search->verdict != RH_FAILS || found->outcome != RH_OUTCOME_COMPLETED ||
                    findings_of(found) & ~(1U << RH_FINDING_DEVICE_LOST),
                "the witness of a failure is %s", trial_describe(t, found));
  rh_search_destroy(search);
}

static void try_compiled(trial *t, void *state) {
  load_scenario(&(writer){t, t->seed % 4 == 0});
  *(uint32_t *)state += assert_compiled_agrees(t, (rh_cluster_options){.skips_races = t->seed % 2});
}

static void compiling_hides_no_fault(void **state) {
  uint32_t compiled = 0;
  if (for_each_trial((uint64_t)4 * PROGRAMS, try_compiled, &compiled))
    assert_in_range(compiled, PROGRAMS / 2, 3 * PROGRAMS);
}

static void assert_meets_the_outcomes(void (*test)(trial *t, void *state)) {
  const uint32_t wanted =
      1U << RH_OUTCOME_COMPLETED | 1U << RH_OUTCOME_DEADLOCK | 1U << RH_OUTCOME_MISMATCH;
  uint32_t seen = 0;
  if (for_each_trial(PROGRAMS, test, &seen))
    assert_int_equal(seen & wanted, wanted);
}

static void backends_and_seeds_agree_on_the_outcome(void **state) {
  assert_meets_the_outcomes(try_orderly);
}

static void programs_that_depend_on_the_schedule_end_in_a_verdict(void **state) {
  assert_meets_the_outcomes(try_unruly);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(backends_and_seeds_agree_on_the_outcome),
      cmocka_unit_test(compiling_hides_no_fault),
      cmocka_unit_test(programs_that_depend_on_the_schedule_end_in_a_verdict),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
