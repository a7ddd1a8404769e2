// Correct programs raise no alarm and compute the reference's values. Planted faults are found.
#include "generated/generator.h"

enum {
  PROGRAMS = 10 * (FAULT_COUNT - 1)
};

#define FOUND(kind) (1U << RH_FINDING_##kind)

typedef enum blame {
  ANYONE,
  VICTIM_INVOLVED,
  VICTIM_ALONE_IF_LAST, // else its next call may close a cycle, in which each waits for another
  VICTIM_ALONE,
} blame;

static const struct symptom {
  const char *name;
  uint32_t findings;
  blame blame;
  const char *words; // in the report
} symptoms[FAULT_COUNT] = {
    [NO_FAULT] = {"none"},
    [SKIPPED_CALL] = {"skipped call", FOUND(DEADLOCK), VICTIM_ALONE_IF_LAST, "verdict: hangs"},
    [SWAPPED_CALLS] = {"swapped calls", FOUND(MISMATCH), VICTIM_ALONE, "differ in count"},
    [SWAPPED_CLIQUES] = {"swapped cliques", FOUND(DEADLOCK), VICTIM_INVOLVED, "wait cycle"},
    [OTHER_COUNT] = {"other count", FOUND(MISMATCH), VICTIM_ALONE, "differ in count"},
    [OTHER_TYPE] = {"other type", FOUND(MISMATCH), VICTIM_ALONE, "differ in type"},
    [OTHER_OP] = {"other op", FOUND(MISMATCH), VICTIM_ALONE, "differ in op"},
    [OTHER_ROOT] = {"other root", FOUND(MISMATCH), VICTIM_ALONE, "differ in root"},
    [CROSSED_LABELS] = {"crossed labels", FOUND(CROSSED), VICTIM_ALONE, "labels"},
    [MISSING_WAIT] = {"missing wait", FOUND(RACE), VICTIM_ALONE, "put 'wait:"},
    [MISSING_INIT] = {"missing init", FOUND(UNDEFINED_READ), ANYONE, "blank"},
    [WRONG_OP_ON_ALL] = {"wrong op on all", FOUND(WRONG_VALUE), ANYONE, "u["},
    [SEND_SEND] = {"send-send", FOUND(DEADLOCK), VICTIM_INVOLVED, "unless sends are buffered"},
    [LOCK_ORDER] = {"lock order", FOUND(DEADLOCK), ANYONE, "mutex"},
    [UNORDERED_PROGRAMS] = {"unordered programs", FOUND(CROSSED), ANYONE, "trap"},
    [KILL] = {"kill", FOUND(DEADLOCK) | FOUND(DEVICE_LOST), VICTIM_ALONE, ""},
    [FREEZE] = {"freeze", FOUND(DEADLOCK) | FOUND(DEVICE_LOST), VICTIM_ALONE, ""},
    [NEEDS_OVERLAP] = {"needs overlap", FOUND(DEADLOCK), VICTIM_INVOLVED, "kernel_overlap"},
    [OTHER_ALGORITHM] = {"other algorithm", FOUND(MISMATCH), VICTIM_ALONE, "differ in algorithm"},
    [FIRST_SEND_BLOCKS] = {"first send blocks", FOUND(DEADLOCK), VICTIM_INVOLVED,
                           "first_use_blocks_host"},
    [FIRST_COLLECTIVE_BLOCKS] = {"first collective blocks", FOUND(DEADLOCK), VICTIM_INVOLVED,
                                 "runtime_connect"},
    [NEEDS_LONG_QUEUE] = {"needs a long queue", FOUND(DEADLOCK), VICTIM_INVOLVED, "launch_queue"},
    [LOST_CONTRIBUTION] = {"lost contribution", FOUND(WRONG_VALUE), ANYONE, "total["},
    [UNDEFINED_OVERLAP] = {"undefined overlap", FOUND(RACE), VICTIM_ALONE, "shared["},
};

typedef struct tally {
  int programs[FAULT_COUNT];
  int twins[FAULT_COUNT];
  uint64_t checked_elements;
  uint64_t rounded_elements;
} tally;

static void assert_faultless(trial *t, const rh_result *result, const char *where) {
  trial_require(t, result->passed && !result->findings.count, "a false alarm %s: %s", where,
                trial_describe(t, result));
  for (size_t i = 0; strcmp(where, "sim") != 0 && i < result->checks.count; i++)
    trial_require(t, result->checks.items[i].verdict == RH_PASSED, "%s is not checked: %s",
                  result->checks.items[i].subject, result->checks.items[i].detail);
}

static void assert_runs_well(trial *t, uint64_t seed) {
  for (int is_sim = 0; is_sim < 2; is_sim++) {
    rh_result *result = trial_run(t, is_sim ? "sim" : "mock", seed, NULL);
    assert_faultless(t, result, is_sim ? "sim" : "mock");
    rh_result_destroy(result);
  }
}

static void assert_clean(const generator *g, const rh_search *search) {
  trial *t = g->t;
  assert_faultless(t, search->witness.result, "search");
  trial_require(t, search->verdict == RH_CLEAN, "it is not clean: %s", search->caveat);
  trial_require(t, search->schedules == 1 || g->arrangement >= BY_CLIQUE_LOCKS,
                "it took %" PRIu64 " schedules", search->schedules);
}

static void check_correct(const generator *g, const rh_search *search) {
  trial *t = g->t;
  assert_clean(g, search);
  trial_require(t, !search->warning_count, "a false warning: %s",
                trial_describe(t, search->warnings[0].result));
  assert_replays(t, &search->witness);
  assert_runs_well(t, 0);
  assert_runs_well(t, t->seed);
  assert_ok(rh_job_assume(t->job, "send_buffering", one_in(t, 2) ? "unlimited" : "16"));
  // Programs that run at once can fill a short queue for each other.
  assert_ok(rh_job_assume(t->job, "launch_queue",
                          one_in(t, 2) || g->arrangement == BY_MUTEX ? "unlimited" : "2"));
  assert_runs_well(t, t->seed % 3);
}

static bool is_blamed_rightly(const generator *g, const rh_finding *finding) {
  const blame wanted = symptoms[g->fault].blame;
  const rh_device_id victim = {(int32_t)g->victim};
  if (wanted == VICTIM_ALONE || (wanted == VICTIM_ALONE_IF_LAST && g->is_fault_last))
    return finding->culprits->count == 1 && finding->culprits->ids[0].value == victim.value;
  return wanted == ANYONE || rh_device_list_find(finding->devices, victim) >= 0;
}

static const rh_witness *find_warning(const generator *g, const rh_search *search) {
  const rh_assumption needed = needed_assumption(g->fault);
  assert_clean(g, search);
  trial_require(g->t, search->warning_count == 1, "%zu warnings", search->warning_count);
  const rh_witness *last = &search->warnings[0];
  trial_require(
      g->t, last->schedule.assumptions.values[needed] != rh_default_assumptions().values[needed],
      "the warning is not about %s", rh_assumption_name(needed));
  return last;
}

static void check_planted(const generator *g, const rh_search *search) {
  trial *t = g->t;
  const struct symptom *symptom = &symptoms[g->fault];
  const bool only_warns = needed_assumption(g->fault) < RH_ASSUMPTION_COUNT && !g->is_assumed;
  const rh_witness *witness = only_warns ? find_warning(g, search) : &search->witness;
  const rh_result *result = witness->result;
  trial_require(
      t, (only_warns || search->verdict == RH_FAILS) && findings_of(result) == symptom->findings,
      "'%s' is missed: %s", symptom->name, trial_describe(t, result));
  for (size_t i = 0; i < result->findings.count; i++) {
    const rh_finding *finding = &result->findings.items[i];
    trial_require(t, is_blamed_rightly(g, finding) && strstr(finding->message, symptom->words),
                  "'%s' on device %u is told as %s", symptom->name, g->victim,
                  trial_describe(t, result));
  }
  assert_replays(t, witness);
}

static void try_program(trial *t, void *state) {
  tally *counts = state;
  generator *g;
  assert_ok(RH_NEW(&t->arena, g, 1));
  g->t = t;
  g->fault = t->seed % 2 ? NO_FAULT : 1 + t->seed / 2 % (FAULT_COUNT - 1);
  static const fault twins[] = {NO_FAULT, LOST_CONTRIBUTION, NO_FAULT, UNDEFINED_OVERLAP};
  g->twin = g->fault ? NO_FAULT : twins[t->seed / 2 % RH_LENGTH(twins)];
  generate(g);
  trial_load(t);
  // Programs that run at once do hang if their kernels cannot overlap.
  rh_search *search =
      trial_search(t, (rh_search_options){.skips_harsher = g->arrangement == BY_MUTEX});
  (g->fault ? check_planted : check_correct)(g, search);
  rh_search_destroy(search);
  counts->programs[g->fault]++;
  counts->twins[g->twin]++;
  counts->checked_elements += g->fault ? 0 : g->checked_elements;
  counts->rounded_elements += g->fault ? 0 : g->rounded_elements;
}

static void correct_programs_are_clean_and_planted_faults_are_found(void **state) {
  tally counts = {0};
  for_each_trial(PROGRAMS, try_program, &counts);
  for (fault planted = 0; planted < FAULT_COUNT; planted++)
    print_message("%6d %s\n", counts.programs[planted], symptoms[planted].name);
  for (fault planted = LOST_CONTRIBUTION; planted < FAULT_COUNT; planted++)
    print_message("%6d of the correct are twins of %s\n", counts.twins[planted],
                  symptoms[planted].name);
  assert_true(counts.checked_elements >= 100 * (uint64_t)counts.programs[NO_FAULT] / 2);
  print_message("%" PRIu64 " elements are as in the reference; %" PRIu64 " may be rounded\n",
                counts.checked_elements, counts.rounded_elements);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(correct_programs_are_clean_and_planted_faults_are_found),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
