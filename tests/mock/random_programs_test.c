// Random programs, most of them wrong. With one host a device and no branch, mutex or abort, the
// outcome follows from the text: every backend and seed must find the same one.
#include "base/map.h"
#include "base/text.h"
#include "support/virtual.h"

enum {
  PROGRAMS = 150,
  DEEPEST_BLOCK = 2
};

typedef struct writer {
  rh_text text;
  uint64_t state;
  bool is_unruly; // it also writes what makes the outcome depend on the schedule
} writer;

static uint32_t below(writer *w, size_t bound) {
  return (uint32_t)(rh_mix(++w->state) % bound);
}

#define PICK(w, choices) (choices)[below(w, RH_LENGTH(choices))]

static void add_block(writer *w, int depth, bool is_grouped);

// Conditions are rare, or nearly every program would hang at its first call.
static void add_common_arguments(writer *w) {
  static const char *const streams[] = {"main", "main", "comm", "side"};
  static const char *const conditions[] = {"device == 0", "device != 1", "device < 2"};
  rh_text_add(&w->text, "stream: %s", PICK(w, streams));
  if (below(w, 10) == 0)
    rh_text_add(&w->text, ", when: %s", PICK(w, conditions));
  rh_text_add(&w->text, "}");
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
  const char *clique = PICK(w, cliques);
  if (below(w, 4)) {
    rh_text_add(&w->text, "%s, clique: %s, ", PICK(w, calls), clique);
  } else {
    rh_text_add(&w->text, "%s: {do: [send: {in: x, peer: rank ^ 1, clique: %s, ",
                below(w, 8) ? "group" : "sequential", clique);
    add_common_arguments(w);
    rh_text_add(&w->text, ", recv: {out: y, peer: rank ^ 1, clique: %s}], ", clique);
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
  rh_text_add(&w->text, "%s, ", w->is_unruly && below(w, 2) ? PICK(w, unruly) : PICK(w, orderly));
  add_common_arguments(w);
}

static void add_thunk(writer *w, int depth, bool is_grouped) {
  const uint32_t choice = below(w, depth < DEEPEST_BLOCK ? 10 : 8);
  if (is_grouped || choice < 4) {
    add_call(w);
  } else if (choice < 8) {
    add_local_thunk(w);
  } else {
    // The longer loop gets its host held back.
    static const char *const blocks[] = {"group: {", "repeat: {times: 2, ", "repeat: {times: 20, "};
    const uint32_t block = below(w, depth == 0 ? 3 : 2);
    rh_text_add(&w->text, "%sdo: ", blocks[block]);
    add_block(w, depth + 1, block == 0);
    rh_text_add(&w->text, ", ");
    add_common_arguments(w);
  }
}

static void add_block(writer *w, int depth, bool is_grouped) {
  rh_text_add(&w->text, "[");
  for (uint32_t left = 1 + below(w, depth ? 3 : 7); left > 0; left--) {
    add_thunk(w, depth, is_grouped);
    rh_text_add(&w->text, ",\n    ");
  }
  rh_text_add(&w->text, "%s]", depth ? "" : "record: {event: e}");
}

static const char *write_scenario(writer *w) {
  const char *scenario;
  rh_text_add(&w->text,
              "scenario: 1\ndevices: 4\nprocesses: %d\n"
              "cliques:\n"
              "  twin: {groups: [[0, 1, 2, 3]], id: 1}\n"
              "  row: [[0, 1], [2, 3]]\n"
              "  column: {groups: [[2, 0], [3, 1]], split_from: world}\n"
              "buffers: {x: {type: u8, count: 4, init: i}, y: {type: u8, count: 4, init: 1}}\n"
              "programs:\n",
              1 << below(w, 3));
  for (uint32_t left = w->is_unruly ? 1 + below(w, 3) : 1; left > 0; left--) {
    rh_text_add(&w->text, "- name: p%u\n  acquire: %s\n", left, below(w, 2) ? "lazy" : "prepare");
    if (w->is_unruly && below(w, 5) == 0)
      rh_text_add(&w->text, "  %s\n", below(w, 2) ? "exclusive_lock: true" : "where: device > 0");
    rh_text_add(&w->text, "  thunks: ");
    add_block(w, 0, false);
    rh_text_add(&w->text, "\n");
  }
  assert_ok(rh_text_finish(&w->text, &scenario));
  return scenario;
}

// The only error that these programs can make is to use a clique that they aborted.
static rh_outcome outcome_of(const char *scenario, const char *backend, uint64_t seed) {
  rehearsal run = rehearse(backend, scenario, &(rh_cluster_options){small_limits, seed});
  const rh_outcome outcome = run.result->outcome;
  if (outcome == RH_OUTCOME_ERROR || outcome == RH_OUTCOME_LIMIT)
    require(strstr(run.result->message, "aborted"), "%s on %s, seed %d, in:\n%s",
            run.result->message, backend, (int)seed, scenario);
  rehearsal_free(&run);
  return outcome;
}

static void backends_and_seeds_agree_on_the_outcome(void **state) {
  int seen[RH_OUTCOME_COUNT] = {0};
  for (uint64_t number = 1; number <= PROGRAMS; number++) {
    rh_arena arena = {0};
    const char *scenario = write_scenario(&(writer){{&arena}, number << 32, false});
    const rh_outcome outcome = outcome_of(scenario, "mock", 0);
    require(outcome_of(scenario, "sim", number) == outcome, "only mock gives %s for:\n%s",
            rh_outcome_name(outcome), scenario);
    seen[outcome]++;
    rh_arena_free(&arena);
  }
  assert_true(seen[RH_OUTCOME_COMPLETED] && seen[RH_OUTCOME_DEADLOCK] && seen[RH_OUTCOME_MISMATCH]);
}

static void programs_that_depend_on_the_schedule_end_in_a_verdict(void **state) {
  int seen[RH_OUTCOME_COUNT] = {0};
  for (uint64_t number = 1; number <= PROGRAMS; number++) {
    rh_arena arena = {0};
    const char *scenario = write_scenario(&(writer){{&arena}, number << 32, true});
    seen[outcome_of(scenario, number % 2 ? "mock" : "sim", number % 3)]++;
    rh_arena_free(&arena);
  }
  assert_true(seen[RH_OUTCOME_COMPLETED] && seen[RH_OUTCOME_DEADLOCK] && seen[RH_OUTCOME_MISMATCH]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(backends_and_seeds_agree_on_the_outcome),
      cmocka_unit_test(programs_that_depend_on_the_schedule_end_in_a_verdict),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
