// `check`, and replaying what it finds.
#include "support/database.h"
#include "support/json_match.h"

#define HEAD                                        \
  "scenario: 1\nparams: {gpus: 2}\ndevices: gpus\n" \
  "buffers: {x: {type: i32, count: 1, init: 1}, y: {type: i32, count: 2, init: 1}}\n"

// Whichever program locks the clique first in one process may come second in another.
#define TWO_PROGRAMS                                                                              \
  HEAD "programs: [{name: \"a: 'b\", thunks: [all_reduce: {in: x}]}, {thunks: [all_reduce: {in: " \
       "y}]}]\n"

#define TAKES_A_MUTEX                                                                      \
  HEAD "processes: 1\nthunks: [lock: {mutex: m}, sleep: {time: 1us}, unlock: {mutex: m}, " \
       "all_reduce: {in: x}]\n"

// Only if kernels cannot overlap.
#define MAY_HANG                                                                                   \
  HEAD "cliques: {twin: {groups: [[0, 1]], id: 1}}\n"                                              \
       "thunks: [all_reduce: {in: x, when: device}, all_reduce: {in: y, clique: twin, stream: s}," \
       " all_reduce: {in: x, when: 1 - device}]\nassume: {runtime_connect: false}"

static void a_single_program_needs_one_schedule(void **state) {
  assert_lines(shell_expecting(
                   0, "rehearse check $SOURCE/scenarios/pipeline-1f1b.yaml --set gpus=64 --json"),
               "{'scenario': 'pipeline-1f1b', 'verdict': 'clean', 'schedules': 1, 'findings': [], "
               "'schedule': null}");
}

static void programs_that_share_nothing_need_one_too(void **state) {
  write_file(
      "s.yaml", HEAD
      "cliques: {own: {groups: '[1,gpus]<=[gpus]', id: 1}}\n"
      "programs: [{thunks: [all_reduce: {in: x}]}, {thunks: [all_reduce: {in: y, clique: own}]}]");
  assert_lines(shell_expecting(0, "rehearse check s.yaml --set gpus=256 --json"),
               "{'verdict': 'clean', 'schedules': 1}");
}

static void a_failure_that_a_run_misses_is_found_and_replayed(void **state) {
  write_file("my file.yaml", TWO_PROGRAMS);
  shell_expecting(0, "rehearse run 'my file.yaml' --set gpus=100");
  const reply checked = shell_expecting(
      1,
      "rehearse check 'my file.yaml' --set gpus=100 >report; status=$?; cat report; exit $status");
  assert_contains(checked.out, "fails after 2 schedules");
  const char *found =
      "{'outcome': 'mismatch', 'findings': [{'kind': 'mismatch', 'culprits': [99]}]}";
  assert_lines(shell_expecting(1, "eval \"$(sed -n 's/  replay: //p' report) --json\""), found);
  assert_lines(shell_expecting(
                   1, "eval \"$(sed -n 's/  replay: //p' report) --json --backend sim --seed 5\""),
               found);
}

static void what_is_expected_decides_the_exit_and_not_the_verdict(void **state) {
  write_file("expected.yaml", TWO_PROGRAMS "expect: {outcome: mismatch}");
  write_file("absent.yaml", TAKES_A_MUTEX "expect: {outcome: deadlock}");
  assert_lines(shell_expecting(0, "rehearse check expected.yaml --json"),
               "{'verdict': 'fails', 'passed': true}");
  assert_lines(shell_expecting(1, "rehearse check absent.yaml --json"),
               "{'verdict': 'clean', 'passed': false}");
}

static void a_value_that_depends_on_the_order_is_found(void **state) {
#define GUARDED(thunk) \
  "{thunks: [lock: {mutex: m}, " thunk ", sync: {stream: main}, unlock: {mutex: m}]}"
  write_file("s.yaml", HEAD "programs: [" GUARDED("fill: {out: x, value: 2}") ", " GUARDED(
                           "combine: {in: x, out: x}") "]\n"
                                                       "expect: {buffers: {x: 4}}");
  shell_expecting(0, "rehearse run s.yaml");
  assert_lines(shell_expecting(1, "rehearse check s.yaml --json"),
               "{'verdict': 'fails', 'findings': [{'kind': 'wrong_value'}]}");
}

// 8 hosts have 40,320 orders, but only 256 states.
static void the_order_of_a_mutex_across_devices_is_forgotten(void **state) {
  write_file("s.yaml", TAKES_A_MUTEX);
  const json_t *report = json_array_get(
      json_lines(shell_expecting(0, "rehearse check s.yaml --set gpus=8 --json")), 0);
  assert_in_range(json_integer_value(json_object_get(report, "schedules")), 1, 2 * 1024);
}

static void an_unfinished_search_is_never_clean(void **state) {
  write_file("wide.yaml", TAKES_A_MUTEX);
  write_file("endless.yaml", HEAD "thunks: [while: {buffer: x, do: []}]");
  assert_lines(shell_expecting(3, "rehearse check wide.yaml --set gpus=40 --budget 0.2 --json"),
               "{'verdict': 'inconclusive', 'passed': false, 'caveat': 'the budget ran out; raise "
               "--budget'}");
  assert_contains(shell_expecting(3, "rehearse check endless.yaml --max-steps 1000").out,
                  "raise --max-steps");
}

static void a_hang_under_a_harsher_assumption_is_a_warning(void **state) {
  write_file("s.yaml", MAY_HANG);
  assert_contains(shell_expecting(0, "rehearse check s.yaml").out, "warning: deadlock");
  alter(DATABASE, "DELETE FROM runs WHERE passed");
  assert_answer("SELECT count(*), (SELECT count(*) FROM findings) FROM runs", "0,0");
  assert_lines(shell_expecting(0, "rehearse check s.yaml --json"),
               "{'verdict': 'clean', 'findings': [], 'passed': true,"
               " 'warnings': [{'outcome': 'deadlock', 'passed': false}]}");
  assert_contains(shell_expecting(1, "rehearse check s.yaml --strict --schedule found").out,
                  "hangs if these two kernels cannot overlap");
  assert_lines(shell_expecting(1, "rehearse run s.yaml --schedule found --json"),
               "{'outcome': 'deadlock'}");
  assert_lines(
      shell_expecting(1, "rehearse run s.yaml --assume kernel_overlap=false,launch_queue=9 --json"),
      "{'outcome': 'deadlock'}");
}

static void what_is_recorded_agrees_with_the_exit_status(void **state) {
  write_file("s.yaml", MAY_HANG);
  write_file("wide.yaml", TAKES_A_MUTEX);
  static const struct {
    const char *words;
    int status;
    const char *line;
  } rows[] = {
      {"s.yaml", 0, "PASS  s (gpus=2): clean after 1 schedule"},
      {"s.yaml --strict", 1, "FAIL  s (gpus=2): fails after 1 schedule"},
      {"wide.yaml --set gpus=40 --budget 10ms", 3, "OPEN  wide (gpus=40): inconclusive after"},
  };
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    shell_expecting(rows[i].status, "rehearse check %s --db a.db", rows[i].words);
    assert_contains(shell_expecting(0, "rehearse merge a.db && rehearse show").out, rows[i].line);
  }
  assert_lines(shell_expecting(0, "rehearse runs --json"),
               "{'verdict': 'warning', 'passed': true}, {'verdict': 'clean', 'passed': true},"
               " {'verdict': 'fails', 'passed': false}, {'verdict': 'inconclusive', 'passed':"
               " false, 'caveat': 'the budget ran out; raise --budget'}");
  // The outcome before these depends on whether the first schedule ended within the budget.
  assert_contains(shell_expecting(0, "rehearse runs").out, "  inconclusive  no");
#define SHOW(verdict) "rehearse show $(rehearse runs | awk '/ " verdict " / {print $1}')"
  assert_contains(shell_expecting(0, SHOW("clean")).out, "warning: deadlock");
  assert_contains(shell_expecting(0, SHOW("warning")).out, "WARN  s (gpus=2)");
}

// The second hangs only if a host is overtaken between two of its locks.
static void seeds_vary_the_schedule_of_a_run(void **state) {
  const char *const scenarios[] = {
      TWO_PROGRAMS,
      HEAD "processes: 1\n"
           "thunks: [lock: {mutex: a, when: device == 0}, lock: {mutex: b}, "
           "lock: {mutex: a, when: device == 1}, unlock: {mutex: a}, unlock: {mutex: b}]"};
  for (size_t i = 0; i < RH_LENGTH(scenarios); i++) {
    write_file("s.yaml", scenarios[i]);
    assert_string_equal(shell("for seed in $(seq 16); do rehearse run s.yaml --seed $seed; done |"
                              "cut -c1-4 | grep -E 'PASS|FAIL' | sort -u")
                            .out,
                        "FAIL\nPASS\n");
  }
}

static void a_schedule_must_fit(void **state) {
  write_file("s.yaml", TWO_PROGRAMS);
  shell_expecting(1, "rehearse check s.yaml --schedule found");
  const reply changed = shell_expecting(1, "rehearse run s.yaml --schedule found --set gpus=3");
  assert_contains(changed.out, "does not fit");
  assert_contains(changed.out, "'rehearse check' searches it anew");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --schedule s.yaml").err,
                  "s.yaml:1:1: this release reads a schedule");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --schedule found --backend mpi").err,
                  "only mock and sim");
  assert_contains(shell_expecting(2, "rehearse check s.yaml --schedule ./s.yaml").err,
                  "would overwrite s.yaml");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --assume kernel_overlap").err,
                  "a key and a value");
}

static void a_schedule_from_before_first_collectives_blocked_still_fits(void **state) {
  write_file("s.yaml", HEAD "thunks: [all_reduce: {in: x, when: device}, barrier: {}, all_reduce: "
                            "{in: x, when: 1 - device}]");
  write_file("old.schedule", "schedule: 1\nassume: {first_use_blocks_host: false}\nsteps: []\n");
  shell_expecting(1, "rehearse run s.yaml");
  shell_expecting(0, "rehearse run s.yaml --schedule old.schedule");
}

static void an_abort_may_overtake_a_call(void **state) {
  write_file("s.yaml", HEAD "thunks: [all_reduce: {in: x}, abort: {when: device == 0}]\n"
                            "expect: {buffers: {x: 2}}");
  assert_contains(shell_expecting(1, "rehearse check s.yaml --schedule found").out,
                  "verdict: hangs with this timing");
  assert_lines(shell_expecting(1, "rehearse run s.yaml --schedule found --backend mock,sim --json"),
               "{'outcome': 'deadlock'}, {'outcome': 'deadlock'}");
  write_file(
      "s.yaml", HEAD
      "thunks: [compute: {time: device * 1ms}, all_reduce: {in: x}, abort: {when: device == 0}]");
  assert_contains(shell_expecting(1, "rehearse run s.yaml --backend sim").out,
                  "verdict: hangs with this timing");
  write_file("s.yaml", HEAD "thunks: [all_reduce: {in: x}, sync: {}, abort: {when: device == 0}]\n"
                            "expect: {buffers: {x: 2}}");
  assert_lines(shell_expecting(0, "rehearse check s.yaml --strict --json"),
               "{'verdict': 'clean', 'schedules': 1}");
}

static void a_schedule_of_format_1_leaves_an_abort_to_time(void **state) {
  write_file("s.yaml",
             HEAD "thunks: [all_reduce: {in: x}, sleep: {time: 1s}, abort: {when: device == 0}]");
  write_file("old.schedule", "schedule: 1\nsteps: []\n");
  shell_expecting(0, "rehearse run s.yaml --schedule old.schedule");
  shell_expecting(1, "rehearse check s.yaml");
}

static void a_fault_with_a_time_strikes_at_every_point(void **state) {
  write_file("s.yaml", HEAD "thunks: [all_reduce: {in: x}, all_reduce: {in: x}]\n"
                            "faults: [kill: {device: 1, at: 1ms}]");
  assert_contains(shell_expecting(3, "rehearse run s.yaml").out, "it never struck");
  const char *found = "{'findings': [{'kind': 'device_lost'}, {'kind': 'deadlock'}]}";
  assert_lines(shell_expecting(1, "rehearse check s.yaml --schedule found --json"), found);
  assert_lines(shell_expecting(1, "rehearse run s.yaml --schedule found --json"), found);
}

static void a_fault_that_strikes_in_no_schedule_is_inconclusive(void **state) {
  write_file("s.yaml", HEAD "thunks: [all_reduce: {in: x}, sync: {name: a, when: device == 0}]\n"
                            "faults: [kill: {device: 1, before: a}]");
  assert_lines(shell_expecting(3, "rehearse check s.yaml --json"),
               "{'verdict': 'inconclusive', 'caveat': 'fault kill (line 6): it never struck: "
               "device 1 never came to a'}");
}

static void large_values_are_checked_or_left_open(void **state) {
  write_file("s.yaml", "scenario: 1\nparams: {sum: 2, hangs: 0}\ndevices: 2\n"
                       "buffers: {x: {count: 33e6, init: 1}}\n"
                       "thunks: [all_reduce: {in: x, when: device >= hangs}]\n"
                       "expect: {buffers: {x: sum}}");
  assert_lines(shell_expecting(0, "rehearse check s.yaml --json"),
               "{'verdict': 'clean', 'caveat': null}");
  assert_lines(shell_expecting(1, "rehearse check s.yaml --set sum=999 --json"),
               "{'verdict': 'fails', 'findings': [{'kind': 'wrong_value'}]}");
  assert_lines(shell_expecting(3, "rehearse check s.yaml --max-memory 64MiB --json"),
               "{'verdict': 'inconclusive'}");
  shell_expecting(3, "rehearse run s.yaml --max-memory 64MiB");
  assert_lines(shell_expecting(1, "rehearse check s.yaml --max-memory 64MiB --set hangs=1 --json"),
               "{'verdict': 'fails', 'outcome': 'deadlock'}");
}

static void a_slow_link_must_exist(void **state) {
  write_file("s.yaml", HEAD
             "thunks: [all_reduce: {in: x}]\nfaults: [slow_link: {node: 1, nic: 7, factor: 2}]");
  shell_expecting(0, "rehearse run s.yaml --backend sim --set gpus=16");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --backend sim").err,
                  "line 6: slow_link names NIC 7 of node 1");
}

static void real_backends_skip_what_they_cannot_honour(void **state) {
  write_file("s.yaml", HEAD "thunks: []\nfaults: [kill: {device: 0, at: 1ms}]");
  assert_contains(shell_expecting(3, "rehearse run s.yaml --backend lookalike").err,
                  "skipped on lookalike");
}

// The schedule holds the first host back until the second has slept, which no GPU would do.
static void a_time_under_a_schedule_is_not_judged(void **state) {
  write_file("s.yaml",
             "scenario: 1\ndevices: 1\nexpect: {time: {min: 1.5ms}}\nprograms:\n"
             "- {name: a, thunks: [lock: {mutex: m}, unlock: {mutex: m}, sleep: {time: 1ms}]}\n"
             "- {name: b, thunks: [sleep: {time: 1ms}, lock: {mutex: m}, unlock: {mutex: m}]}\n");
  write_file("s.schedule", "schedule: 1\nsteps: [{device: 0, program: b}]\n");
  shell_expecting(1, "rehearse run s.yaml --backend sim");
  assert_contains(shell_expecting(3, "rehearse run s.yaml --backend sim --schedule s.schedule").out,
                  "a schedule held the hosts back");
  shell_expecting(0, "sed -i /^expect/d s.yaml && for tag in a b; do"
                     " rehearse run s.yaml --backend sim --schedule s.schedule --tag $tag; done");
  assert_contains(shell_expecting(3, "rehearse compare a b --fail-slower 5").out,
                  "a run that follows a schedule has no meaningful time");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_single_program_needs_one_schedule),
      shell_test(a_time_under_a_schedule_is_not_judged),
      shell_test(programs_that_share_nothing_need_one_too),
      shell_test(a_failure_that_a_run_misses_is_found_and_replayed),
      shell_test(what_is_expected_decides_the_exit_and_not_the_verdict),
      shell_test(a_value_that_depends_on_the_order_is_found),
      shell_test(the_order_of_a_mutex_across_devices_is_forgotten),
      shell_test(an_unfinished_search_is_never_clean),
      shell_test(a_hang_under_a_harsher_assumption_is_a_warning),
      shell_test(what_is_recorded_agrees_with_the_exit_status),
      shell_test(seeds_vary_the_schedule_of_a_run),
      shell_test(a_schedule_must_fit),
      shell_test(a_schedule_from_before_first_collectives_blocked_still_fits),
      shell_test(an_abort_may_overtake_a_call),
      shell_test(a_schedule_of_format_1_leaves_an_abort_to_time),
      shell_test(a_fault_with_a_time_strikes_at_every_point),
      shell_test(a_fault_that_strikes_in_no_schedule_is_inconclusive),
      shell_test(large_values_are_checked_or_left_open),
      shell_test(a_slow_link_must_exist),
      shell_test(real_backends_skip_what_they_cannot_honour),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
