// The reduced search must reach every ending that the plain one does. The programs are small, obey
// no rule, and are written so that who went first shows in which thunks run.
#include "base/units.h"
#include "generated/endings.h"
#include "runtime/job/thunk.h"

enum {
  PROGRAMS = 150,
  MOST_REDUCED = 1000,
  MOST_PLAIN = 600,
  LONGEST_PLAIN = 10, // turns, past which the plain schedules are only sampled
  SAMPLES = 100
};

typedef enum feature {
  CALLS,
  MUTEXES,
  SYNCS,
  BARRIERS,
  KERNELS,
  MESSAGES,
  EXCLUSIVE_LOCKS,
  AFTER,
  SETUP,       // a program comes first, and makes the cliques
  OWN_CLIQUES, // so that only the subtler conflicts are left
  GRAPHS,
  LOPSIDED, // many thunks run on one device alone
  FEATURE_COUNT
} feature;

typedef struct writer {
  trial *t;
  uint32_t devices;
  uint32_t features; // each scenario has a few, so that they meet often
  uint32_t cliques;
  uint32_t program;
} writer;

static const char *const cliques[] = {"world", "twin", "child", "cousin", "alone"};

static bool has(const writer *w, feature f) {
  return w->features & 1U << f;
}

static const char *any_clique(const writer *w, uint32_t owner) {
  return cliques[has(w, OWN_CLIQUES) ? (w->cliques + owner) % (RH_LENGTH(cliques) - 1)
                                     : below(w->t, w->cliques)];
}

// Which branch is taken tells whose number the buffer holds.
static void add_telltale(trial *t, const char *buffer) {
  ADD(t,
      "  - conditional: {buffer: %s, branches: [[sleep: {time: 1us}], [sleep: {time: 1us}], "
      "[sleep: {time: 1us}]]}\n",
      buffer);
}

static void end_thunk(const writer *w) {
  if (one_in(w->t, has(w, LOPSIDED) ? 2 : 20))
    ADD(w->t, ", when: device == %u", below(w->t, w->devices));
  ADD(w->t, "}\n");
}

static void add_call(const writer *w, bool is_message) {
  trial *t = w->t;
  const char *clique = any_clique(w, w->program);
  const bool is_aside = one_in(t, 3);
  const rh_short_string common = rh_format("clique: %s, stream: %s, label: p%u", clique,
                                           is_aside ? "comm" : "main", w->program);
  const rh_short_string buffer = rh_format("%s%u", is_aside ? "aside" : "own", w->program);
  if (is_message && one_in(t, 2)) {
    const uint32_t sender = below(t, 2);
    ADD(t, "  - send: {in: fixed, peer: %u, %s, when: ranks > 1 && rank == %u}\n", 1 - sender,
        common.text, sender);
    ADD(t, "  - recv: {out: %s, peer: %u, %s, when: ranks > 1 && rank == %u}\n", buffer.text,
        sender, common.text, 1 - sender);
    return;
  }
  if (is_message) {
    ADD(t, "  - group: {do: [send: {in: fixed, peer: (rank + 1) %% ranks, %s}, ", common.text);
    ADD(t, "recv: {out: %s, peer: (rank - 1) %% ranks, %s}]", buffer.text, common.text);
  } else if (one_in(t, 10)) {
    ADD(t, "  - acquire: {clique: %s", clique);
  } else if (one_in(t, has(w, GRAPHS) ? 2 : 4)) {
    ADD(t, "  - %s: {do: [broadcast: {in: %s, %s}, ", has(w, GRAPHS) ? "graph" : "group",
        buffer.text, common.text);
    ADD(t, "broadcast: {in: second%u, clique: %s, label: second}]", w->program,
        any_clique(w, !w->program));
  } else {
    ADD(t, "  - %s: {in: %s, %s", one_in(t, 20) ? "reduce" : "broadcast", buffer.text, common.text);
  }
  end_thunk(w);
}

static void add_thunk(const writer *w, uint32_t held);

static void add_critical_section(const writer *w, uint32_t held) {
  trial *t = w->t;
  const uint32_t mutex = held ? held == 1 : one_in(t, 3);
  ADD(t, "  - lock: {mutex: m%u}\n", mutex);
  if (one_in(t, 2)) {
    add_telltale(t, mutex ? "last1" : "last0");
    ADD(t, "  - fill: {out: last%u, value: %u}\n  - sync: {stream: main}\n", mutex, w->program);
  }
  if (!one_in(t, 3))
    add_thunk(w, held | 1U << mutex);
  ADD(t, "  - unlock: {mutex: m%u%s}\n", mutex, one_in(t, 20) ? ", when: device > 0" : "");
}

// `held` is a set of mutexes.
static void add_thunk(const writer *w, uint32_t held) {
  trial *t = w->t;
  feature chosen;
  do
    chosen = below(t, EXCLUSIVE_LOCKS);
  while (!has(w, chosen));
  if (chosen == CALLS || chosen == MESSAGES) {
    add_call(w, chosen == MESSAGES);
  } else if (chosen == MUTEXES && held != 3) {
    add_critical_section(w, held);
  } else {
    if (chosen == SYNCS)
      ADD(t, "  - sync: {%s", one_in(t, 4) ? "stream: main" : "name: all");
    else if (chosen == BARRIERS)
      ADD(t, "  - barrier: {clique: %s", any_clique(w, w->program));
    else if (one_in(t, 5))
      ADD(t, "  - wait: {for: comm");
    else
      ADD(t, "  - compute: {time: %uus, %s: [shared]", below(t, 9), one_in(t, 3) ? "in" : "out");
    end_thunk(w);
  }
}

static void add_program(const writer *w, bool is_lazy, uint32_t longest) {
  trial *t = w->t;
  ADD(t, "- name: p%u\n  acquire: %s\n", w->program, is_lazy ? "lazy" : "prepare");
  if (has(w, EXCLUSIVE_LOCKS) && one_in(t, 2))
    ADD(t, "  exclusive_lock: true\n");
  if (has(w, AFTER) && w->program && one_in(t, 2))
    ADD(t, "  after: [p%u]\n", below(t, w->program));
  else if (has(w, SETUP))
    ADD(t, "  after: [setup]\n");
  if (w->program && one_in(t, 8))
    ADD(t, "  where: device == %u\n", below(t, w->devices));
  if (one_in(t, 30))
    ADD(t, "  skip_collectives: true\n");
  ADD(t, "  thunks:\n");
  for (uint32_t left = 1 + below(t, longest); left > 0; left--)
    add_thunk(w, 0);
  if (one_in(t, 3))
    add_telltale(t, rh_format("own%u", w->program).text);
}

// Which device ends it first differs between the mock and the simulator.
static void add_setup(const writer *w) {
  ADD(w->t, "- name: setup\n  acquire: lazy\n  thunks:\n");
  for (uint32_t i = 0; i < RH_LENGTH(cliques); i++)
    ADD(w->t, "  - acquire: {clique: %s}\n", cliques[i]);
  ADD(w->t, "  - sleep: {time: 2us, when: device == 0}\n"
            "  - fill: {out: fixed, value: 0, when: device == 1}\n");
}

static void write_scenario(trial *t) {
  static const uint32_t device_counts[] = {1, 1, 2, 2, 2, 2, 2, 2, 3, 4};
  static const char *const assumptions[] = {"kernel_overlap: false", "kernel_overlap: false",
                                            "launch_queue: 1", "launch_queue: 2",
                                            "send_buffering: 4"};
  writer w = {t, PICK(t, device_counts)};
  w.cliques = 1 + below(t, RH_LENGTH(cliques));
  w.features = 1U << below(t, KERNELS);
  for (feature f = 0; f < FEATURE_COUNT; f++)
    w.features |= (uint32_t)one_in(t, f == CALLS || f >= OWN_CLIQUES ? 2 : 4) << f;
  const uint32_t programs = w.devices > 2 ? 1 + below(t, 2) : 2U + one_in(t, 3);
  ADD(t, "scenario: 1\ndevices: %u\nprocesses: %u\n", w.devices,
      one_in(t, 2)     ? 1
      : w.devices == 4 ? 2
                       : w.devices);
  const char *connected = one_in(t, 2) ? CONNECTED ", " : "";
  ADD(t, "assume: {%s%s}\n", connected, one_in(t, 3) ? PICK(t, assumptions) : "");
  ADD(t,
      "cliques:\n  twin: {groups: '[1,%u]<=[%u]', id: 1}\n  alone: '[%u,1]<=[%u]'\n"
      "  child: {groups: &split %s, split_from: world, id: 2}\n"
      "  cousin: {groups: *split, split_from: world, id: 3}\n",
      w.devices, w.devices, w.devices, w.devices,
      (const char *[]){"[[0]]", "[[1, 0]]", "[[2, 0], [1]]", "[[2, 0], [1, 3]]"}[w.devices - 1]);
  ADD(t, "buffers:\n  fixed: &zero {type: i32, count: 1, init: 0}\n"
         "  shared: *zero\n  last0: *zero\n  last1: *zero\n");
  for (uint32_t p = 0; p < programs; p++)
    ADD(t, "  own%u: {type: i32, count: 1, init: %u}\n  aside%u: *zero\n  second%u: *zero\n", p, p,
        p, p);
  ADD(t, "programs:\n");
  if (has(&w, SETUP))
    add_setup(&w);
  const uint32_t laziness = below(t, 3);
  for (; w.program < programs; w.program++)
    add_program(&w, below(t, 2) < laziness, programs * w.devices > 4 ? 2 : 3);
}

static bool may_stop_bystander(const rh_job *job) {
  bool has_bystander = false;
  for (size_t i = 0; i < job->programs.count; i++) {
    const rh_program *p = job->programs.items[i];
    has_bystander |= (!p->requests.count || p->skip_collectives) && !p->locks && !p->has_barrier &&
                     !p->is_followed;
  }
  return has_bystander && job->assumptions.values[RH_LAUNCH_QUEUE] != RH_UNLIMITED;
}

// An ending is its outcome, what was found on which devices, and which thunks finished where. A
// mismatch stops a run wherever it happens to be.
// And a full launch queue stops a bystander wherever that happens to be.
static rh_key key_of_ending(const rh_job *job, const rh_result *result) {
  rh_key key = {result->outcome};
  if (result->outcome == RH_OUTCOME_MISMATCH ||
      (result->outcome == RH_OUTCOME_DEADLOCK && may_stop_bystander(job)))
    return key;
  key.high |= (uint64_t)findings_of(result) << 8;
  for (size_t i = 0; i < result->findings.count; i++) {
    const rh_finding *finding = &result->findings.items[i];
    for (uint32_t d = 0; finding->kind == RH_FINDING_RACE && d < finding->devices->count; d++)
      key.high |= (uint64_t)1 << (32 + finding->devices->ids[d].value);
  }
  for (const rh_op *op = result->ops.items; op && op < result->ops.items + result->ops.count; op++)
    if (op->finished != RH_NEVER)
      key.low +=
          rh_mix(((uint64_t)op->site.thunk->info.index << 8) + (uint64_t)op->device.value + 1);
  return key;
}

// An ordinary run is one of the schedules too, whatever its timing. The simulator's may be warm.
static void assert_covers_runs(trial *t, const ending_set *reduced, const ending_set *warm) {
  for (uint64_t seed = 0; seed < 4; seed++) {
    rh_result *result = trial_run(t, seed % 2 ? "sim" : "mock", seed, NULL);
    const rh_key key = key_of_ending(t->job, result);
    trial_require(t,
                  rh_map_get(&reduced->by_key, key) || (seed % 2 && rh_map_get(&warm->by_key, key)),
                  "the search never reaches what a run with seed %d does: %s", (int)seed,
                  trial_describe(t, result));
    rh_result_destroy(result);
  }
}

// The same through the public interface, which tells less of each ending.
static void assert_searches_agree(trial *t) {
  rh_search_options options = {.skips_harsher = true, .sees_all = true};
  rh_search *reduced = trial_search(t, options);
  options.is_plain = true;
  rh_search *plain = trial_search(t, options);
  const bool stops_early = plain->outcomes & 1U << RH_OUTCOME_MISMATCH;
  trial_require(t,
                reduced->verdict == plain->verdict && reduced->outcomes == plain->outcomes &&
                    (stops_early || reduced->findings == plain->findings),
                "the findings are %#x, and not %#x", reduced->findings, plain->findings);
  rh_search_destroy(plain);
  rh_search_destroy(reduced);
}

typedef struct tally {
  int exact, sampled, too_large, with_several_endings;
} tally;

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
  const bool is_long =
      collect_endings(t, key_of_ending, true, false, 1).explorer.witness.count > LONGEST_PLAIN;
  const ending_set plain =
      collect_endings(t, key_of_ending, true, is_long, is_long ? SAMPLES : MOST_PLAIN);
  assert_among(&plain, &reduced, "reduced");
  if (plain.explorer.is_exhausted) {
    assert_among(&reduced, &plain, "plain");
    if (!t->job->assumptions.values[RH_RUNTIME_CONNECT])
      assert_searches_agree(t);
  }
  assert_covers_runs(t, &reduced, &warm);
  ++*(plain.explorer.is_exhausted ? &counts->exact : &counts->sampled);
  counts->with_several_endings += reduced.endings.count > 1;

  rh_search *search = trial_search(t, (rh_search_options){.skips_harsher = true});
  trial_require(t,
                search->verdict ==
                    (reduced.explorer.has_failed || warm.explorer.has_failed ? RH_FAILS : RH_CLEAN),
                "the verdict is %d", search->verdict);
  assert_replays(t, &search->witness);
  rh_search_destroy(search);
}

static void the_reduced_search_reaches_the_endings_of_the_plain_one(void **state) {
  tally counts = {0};
  if (for_each_trial(PROGRAMS, compare_searches, &counts))
    assert_true(counts.exact > PROGRAMS / 10 && counts.with_several_endings > PROGRAMS / 5);
  print_message("%d against every plain schedule, %d against a sample, %d too large; %d have "
                "several endings\n",
                counts.exact, counts.sampled, counts.too_large, counts.with_several_endings);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_reduced_search_reaches_the_endings_of_the_plain_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
