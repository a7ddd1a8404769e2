// With aborts and faults too, the reduced search must reach every ending that the plain one does,
// and that a run does under any timing. Jobs that tear down with care must stay clean.
#include "base/units.h"
#include "generated/endings.h"
#include "runtime/job/thunk.h"

enum {
  PROGRAMS = 200,
  MOST_REDUCED = 600,
  MOST_PLAIN = 300,
  LONGEST_PLAIN = 10, // turns, past which the plain schedules are only sampled
  SAMPLES = 60,
  SEEDS = 8
};

typedef struct writer {
  trial *t;
  uint32_t devices;
  uint32_t program;
  uint32_t names; // given so far
  bool aborts;
  bool has_messages;
  bool has_streams;
} writer;

static const char *any_clique(const writer *w) {
  static const char *const cliques[] = {"world", "world", "world", "world", "twin", "child"};
  return PICK(w->t, cliques);
}

static void end_thunk(writer *w, size_t odds_of_when) {
  if (one_in(w->t, odds_of_when))
    ADD(w->t, ", when: device == %u", below(w->t, w->devices));
  ADD(w->t, ", name: t%u}\n", w->names++);
}

static void add_call(writer *w) {
  trial *t = w->t;
  const bool is_aside = w->has_streams && one_in(t, 2);
  const rh_short_string common =
      rh_format("clique: %s, stream: %s", any_clique(w), is_aside ? "comm" : "main");
  const rh_short_string buffer = rh_format("%s%u", is_aside ? "aside" : "own", w->program);
  const uint32_t form = w->has_messages ? below(t, 3) : 2;
  if (form == 0) {
    const uint32_t sender = below(t, 2);
    ADD(t, "  - send: {in: fixed, peer: %u, %s, when: ranks > 1 && rank == %u}\n", 1 - sender,
        common.text, sender);
    ADD(t, "  - recv: {out: %s, peer: %u, %s, when: ranks > 1 && rank == %u}\n", buffer.text,
        sender, common.text, 1 - sender);
    return;
  }
  if (form == 1) {
    ADD(t, "  - group: {do: [send: {in: fixed, peer: (rank + 1) %% ranks, %s}, ", common.text);
    ADD(t, "recv: {out: %s, peer: (rank - 1) %% ranks, %s}]", buffer.text, common.text);
  } else if (one_in(t, 6)) {
    ADD(t, "  - %s: {do: [all_reduce: {in: %s, %s}, broadcast: {in: %s, %s}]",
        one_in(t, 2) ? "graph" : "sequential", buffer.text, common.text, buffer.text, common.text);
  } else {
    ADD(t, "  - all_reduce: {in: %s, %s", buffer.text, common.text);
  }
  end_thunk(w, 15);
}

static void add_abort(writer *w) {
  if (one_in(w->t, 6))
    ADD(w->t, "  - group: {do: [abort: {}, abort: {clique: twin}]");
  else
    ADD(w->t, "  - abort: {clique: %s", any_clique(w));
  end_thunk(w, 3);
}

static void add_thunk(writer *w) {
  trial *t = w->t;
  switch (below(t, 14)) {
  case 0:
    ADD(t, "  - sync: {%s", one_in(t, 2) ? "stream: main" : "source: all");
    break;
  case 1:
    ADD(t, "  - barrier: {clique: %s", any_clique(w));
    break;
  case 2:
    ADD(t, "  - sleep: {time: %uus", 1U << below(t, 6));
    break;
  case 3:
    ADD(t, "  - compute: {time: %uus", 1U << below(t, 6));
    break;
  case 4:
    ADD(t, w->has_streams ? "  - wait: {for: comm" : "  - acquire: {clique: world");
    break;
  case 5:
    ADD(t, "  - lock: {mutex: m}\n  - sleep: {time: 2us}\n  - unlock: {mutex: m, name: t%u}\n",
        w->names++);
    return;
  case 6:
  case 7:
    w->aborts ? add_abort(w) : add_call(w);
    return;
  default:
    add_call(w);
    return;
  }
  end_thunk(w, 3);
}

static void add_program(writer *w, uint32_t longest) {
  trial *t = w->t;
  ADD(t, "- name: p%u\n  acquire: %s\n", w->program, one_in(t, 2) ? "lazy" : "prepare");
  if (w->program && !one_in(t, 3))
    ADD(t, "  after: [p0]\n");
  ADD(t, "  thunks:\n");
  for (uint32_t left = 1 + below(t, longest); left > 0; left--)
    add_thunk(w);
  if (w->aborts && !one_in(t, 4))
    add_abort(w);
}

static void add_fault(const writer *w) {
  trial *t = w->t;
  ADD(t, "- %s: {device: %u, ", one_in(t, 2) ? "kill" : "freeze", below(t, w->devices));
  if (w->names && one_in(t, 2))
    ADD(t, "before: t%u}\n", below(t, w->names));
  else
    ADD(t, "at: %uns}\n", 500U << below(t, 8));
}

static void add_head(trial *t, uint32_t devices) {
  static const char *const assumptions[] = {
      "abort_waits_for_device: true", "abort_waits_for_device: true",
      "kernel_overlap: false",        "send_buffering: 4",
      "send_buffering: 64",           "launch_queue: 2"};
  ADD(t, "scenario: 1\ndevices: %u\nprocesses: %u\n", devices, one_in(t, 3) ? 1 : devices);
  const char *connected = one_in(t, 2) ? CONNECTED ", " : "";
  ADD(t, "assume: {%s%s}\n", connected, one_in(t, 2) ? PICK(t, assumptions) : "");
  ADD(t, "cliques:\n  twin: {id: 1}\n  child: {groups: %s, split_from: world, id: 2}\n",
      (const char *[]){"[[1, 0]]", "[[2, 0], [1]]", "[[2, 0], [1, 3]]"}[devices - 2]);
  ADD(t, "buffers:\n  fixed: &one {type: i32, count: 1, init: 1}\n"
         "  own0: *one\n  own1: *one\n  aside0: *one\n  aside1: *one\n");
}

static void write_scenario(trial *t) {
  static const uint32_t device_counts[] = {2, 2, 2, 2, 3, 3, 4};
  writer w = {t, PICK(t, device_counts)};
  const uint32_t faults = one_in(t, 2) ? 0 : 1U + one_in(t, 5);
  const uint32_t programs = 1U + (w.devices < 4 && one_in(t, 3));
  w.aborts = !faults || !one_in(t, 4);
  w.has_messages = one_in(t, 2);
  w.has_streams = one_in(t, 2);
  add_head(t, w.devices);
  ADD(t, "programs:\n");
  for (; w.program < programs; w.program++)
    add_program(&w, programs > 1 ? 2 : 4);
  ADD(t, faults ? "faults:\n" : "");
  for (uint32_t i = 0; i < faults; i++)
    add_fault(&w);
}

// An ending is its outcome, the devices that were lost, and which calls took place on the others.
// A mismatch or an error stops a run wherever it happens to be.
static rh_key key_of_ending(const rh_job *job, const rh_result *result) {
  (void)job;
  rh_key key = {result->outcome};
  if (result->outcome != RH_OUTCOME_COMPLETED && result->outcome != RH_OUTCOME_DEADLOCK)
    return (rh_key){RH_OUTCOME_ERROR};
  for (size_t i = 0; i < result->findings.count; i++)
    if (result->findings.items[i].kind == RH_FINDING_DEVICE_LOST)
      key.high |= (uint64_t)1 << (32 + result->findings.items[i].devices->ids[0].value);
  for (const rh_op *op = result->ops.items; op && op < result->ops.items + result->ops.count; op++)
    if (op->finished != RH_NEVER && op->arrived != RH_NEVER && op->stream && op->ranks &&
        !(key.high >> (32 + op->device.value) & 1))
      key.low +=
          rh_mix(((uint64_t)op->site.thunk->info.index << 8) + (uint64_t)op->device.value + 1);
  return key;
}

typedef struct tally {
  int exact, sampled, too_large, stopped, with_several_endings, clean, timing_decides;
} tally;

// Returns the outcomes of the runs, as `1U << outcome`.
static uint32_t assert_covers_runs(trial *t, const ending_set *reduced, const ending_set *warm) {
  uint32_t outcomes = 0;
  bool claims_always = false;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    const char *backend = seed % 4 == 1 ? "sim" : "mock";
    rh_result *result = trial_run(t, backend, seed, NULL);
    const rh_key key = key_of_ending(t->job, result);
    const char *description = trial_describe(t, result);
    trial_require(
        t, rh_map_get(&reduced->by_key, key) || (seed % 4 == 1 && rh_map_get(&warm->by_key, key)),
        "the search never reaches what %s does with seed %d: %s", backend, (int)seed, description);
    outcomes |= 1U << result->outcome;
    claims_always |= strstr(description, "hangs always") != NULL;
    rh_result_destroy(result);
  }
  const uint32_t searched = reduced->explorer.outcomes | warm->explorer.outcomes;
  trial_require(t, !claims_always || !(searched & 1U << RH_OUTCOME_COMPLETED),
                "it is said to hang always, but its outcomes are %#x", searched);
  return outcomes;
}

static void compare_with_plain(trial *t, const ending_set *reduced, tally *counts) {
  const bool is_long =
      collect_endings(t, key_of_ending, true, false, 1).explorer.witness.count > LONGEST_PLAIN;
  const ending_set plain =
      collect_endings(t, key_of_ending, true, is_long, is_long ? SAMPLES : MOST_PLAIN);
  assert_among(&plain, reduced, "reduced");
  if (plain.explorer.is_exhausted)
    assert_among(reduced, &plain, "plain");
  ++*(plain.explorer.is_exhausted ? &counts->exact : &counts->sampled);
}

static void compare_searches(trial *t, void *state) {
  tally *counts = state;
  write_scenario(t);
  trial_load(t);
  assert_ok(rh_job_seal(t->job));
  const ending_set reduced = collect_endings(t, key_of_ending, false, false, MOST_REDUCED);
  const ending_set warm = t->job->assumptions.values[RH_RUNTIME_CONNECT]
                              ? collect_warm_endings(t, key_of_ending, MOST_REDUCED)
                              : reduced;
  if (!reduced.explorer.is_exhausted || !warm.explorer.is_exhausted) {
    counts->too_large++;
    return;
  }
  rh_search *search = trial_search(t, (rh_search_options){.skips_harsher = true});
  trial_require(
      t, (search->verdict == RH_FAILS) == (reduced.explorer.has_failed || warm.explorer.has_failed),
      "the verdict is %d", search->verdict);
  assert_replays(t, &search->witness);
  counts->clean += search->verdict == RH_CLEAN;
  rh_search_destroy(search);
  // Calls that disagree are found as soon as they can be, so an abort never comes before that.
  if ((reduced.explorer.outcomes | warm.explorer.outcomes) & 1U << RH_OUTCOME_MISMATCH) {
    counts->stopped++;
    return;
  }
  compare_with_plain(t, &reduced, counts);
  const uint32_t outcomes = assert_covers_runs(t, &reduced, &warm);
  counts->timing_decides += (outcomes & (outcomes - 1)) != 0;
  counts->with_several_endings += reduced.endings.count > 1;
}

static void the_search_reaches_every_ending_of_an_abort_or_a_fault(void **state) {
  tally counts = {0};
  if (for_each_trial(PROGRAMS, compare_searches, &counts))
    assert_true(counts.exact > PROGRAMS / 10 && counts.with_several_endings > PROGRAMS / 5 &&
                counts.clean > PROGRAMS / 10 && counts.timing_decides > PROGRAMS / 50);
  print_message("%d against every plain schedule, %d against a sample, %d with a mismatch, %d too "
                "large; %d have several endings, %d are clean, and in %d runs differ in outcome\n",
                counts.exact, counts.sampled, counts.stopped, counts.too_large,
                counts.with_several_endings, counts.clean, counts.timing_decides);
}

// Every rank makes the same calls, and the first sums `own0`. The careful twin waits for them
// before some ranks abort, or has all the survivors of a kill abort.
static void write_twin(trial *t, bool is_careful) {
  const uint32_t devices = 2 + below(t, 3);
  const uint32_t chosen = below(t, devices);
  const bool is_killed = one_in(t, 2);
  add_head(t, devices);
  ADD(t, "thunks:\n- all_reduce: {in: own0}\n");
  for (uint32_t left = is_killed ? below(t, 2) : below(t, 5); left > 0; left--)
    ADD(t, one_in(t, 2) ? "- broadcast: {in: aside0}\n" : "- compute: {time: 3us}\n");
  if (is_killed) {
    ADD(t, "- abort: {when: device != %u}\n", is_careful ? devices : (chosen + 1) % devices);
    ADD(t, "faults: [kill: {device: %u, at: %uus}]\n", chosen, 1 + below(t, 50));
    ADD(t, "expect: {findings: [device_lost]}\n");
    return;
  }
  ADD(t, is_careful ? "- sync: {}\n" : "- sleep: {time: 1s}\n");
  ADD(t, "- abort: {when: device %s %u}\n", one_in(t, 2) ? "==" : "!=", chosen);
  ADD(t, "expect: {buffers: {own0: %u}}\n", devices);
}

static void judge_twin(trial *t, void *is_careful) {
  write_twin(t, is_careful);
  trial_load(t);
  // A launch that finds the queue full keeps its host from its abort.
  t->job->assumptions.values[RH_LAUNCH_QUEUE] = RH_UNLIMITED;
  rh_search *search = trial_search(t, (rh_search_options){.is_strict = true});
  const rh_result *result = search->witness.result;
  trial_require(t,
                search->verdict == (is_careful ? RH_CLEAN : RH_FAILS) &&
                    rh_result_verdict(result) == (is_careful ? RH_PASSED : RH_FAILED),
                "the verdict is %d: %s", search->verdict, trial_describe(t, result));
  trial_require(t, !is_careful || t->job->faults.count || search->schedules == 1,
                "an abort that races with nothing takes %d schedules", (int)search->schedules);
  assert_replays(t, &search->witness);
  rh_search_destroy(search);
}

static void careless_teardown_fails(void **state) {
  for_each_trial(PROGRAMS / 2, judge_twin, NULL);
}

static void its_careful_twin_is_clean(void **state) {
  for_each_trial(PROGRAMS / 2, judge_twin, &(bool){true});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_search_reaches_every_ending_of_an_abort_or_a_fault),
      cmocka_unit_test(careless_teardown_fails),
      cmocka_unit_test(its_careful_twin_is_clean),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
