// No command passes on what it did not establish.
#include "base/text.h"
#include "support/database.h"
#include "support/json_match.h"

#define JOB                                                      \
  "scenario: 1\ndevices: 4\nbuffers: {x: {count: 8, init: 1}}\n" \
  "thunks: [all_reduce: {in: x}]\n"

static void write_on_two_devices(const char *thunks, const char *expected) {
  char text[512];
  snprintf(text, sizeof text,
           "scenario: 1\ndevices: 2\n"
           "buffers: {x: {count: 8, init: 1}, y: {type: i32, count: 1}, z: {count: 8}}\n"
           "thunks: [%s]\nexpect: {%s}\n",
           thunks, expected);
  write_file("s.yaml", text);
}

static void an_expectation_that_can_never_apply_is_bad_input(void **state) {
  static const char *const rows[][2] = {
      {"{buffers: {x: {equals: 9, where: device == 4}}}",
       "s.yaml:5:42: this 'where' selects no element"},
      {"{buffers: {x: {equals: 9, where: i == 8}}}", "selects no element"},
      {"{buffers: {\"x[:4]\": {equals: 9, where: i > 3}}}", "selects no element"},
      {"{buffers: {x: [{equals: 4}, {equals: 9, where: 0}]}}", "selects no element"},
      {"{buffers: {\"x[3:3]\": 9}}", "this slice is empty on every device"},
      {"{outcome: deadlock, buffers: {x: 4}}", "only a completed run has buffers"},
      {"{outcome: [error], time: {max: 1s}}", "only a completed run has a time"},
      {"{time: {}}", "has no 'min' or 'max'"},
  };
  static const char *const commands[] = {"run", "run --backend sim", "check --strict"};
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    write_file("s.yaml", rh_format(JOB "expect: %s\n", rows[i][0]).text);
    assert_contains(shell_expecting(2, "rehearse %s s.yaml", commands[i % RH_LENGTH(commands)]).err,
                    rows[i][1]);
  }
  write_file("s.yaml", JOB "expect: {buffers: {x: {equals: 4, where: device == 3 && i == 7}}}\n");
  shell_expecting(0, "rehearse run s.yaml");
}

static void what_could_not_be_judged_is_inconclusive(void **state) {
  static const char *const jobs[] = {
      "scenario: 1\ndevices: 2\nbuffers: {x: {count: 1, init: 1}}\nthunks: [barrier: {when: device "
      "== 0}]\n"
      "expect: {outcome: [completed, deadlock], buffers: {x: 9}}\n",
      "scenario: 1\ndevices: 2\nbuffers: {x: {count: 1, init: 1}}\nthunks: [compute: {time: 1ms, "
      "name: a}]\n"
      "faults: [kill: {device: 1, before: a}]\n"
      "expect: {findings: [device_lost], buffers: {x: {equals: 9, where: device == 1}}}\n",
      "scenario: 1\ndevices: 4\n"
      "buffers: {x: {type: f16, count: 1, init: 'device == 0 ? 0 : device % 2 ? 1e-7 : -1e-7'}}\n"
      "thunks: [all_reduce: {in: x}]\nexpect: {buffers: {x: 0}}\n",
  };
  for (size_t i = 0; i < RH_LENGTH(jobs); i++) {
    write_file("s.yaml", jobs[i]);
    const reply printed = shell_expecting(3, "rehearse run s.yaml");
    assert_contains(printed.out, "OPEN  s on mock");
    assert_contains(printed.out, "inconclusive: buffer x");
    assert_lines(shell_expecting(0, "rehearse show --json"),
                 "{'passed': false, 'conclusion': 'inconclusive'}");
  }
}

static void a_limit_decides_nothing_but_does_not_hide_a_failure(void **state) {
  write_file("s.yaml", "scenario: 1\ndevices: 1\nbuffers: {x: {count: 1}, y: {count: 1}}\n"
                       "params: {races: 0}\nthunks:\n"
                       "- copy: {in: x, out: y, when: races}\n"
                       "- copy: {in: y, out: x, stream: b, when: races}\n"
                       "- repeat: {times: 1000, do: [sync: {}, sync: {stream: b}]}\n"
                       "expect: {findings: []}\n");
  assert_lines(shell_expecting(3, "rehearse run s.yaml --max-steps 50 --json"),
               "{'outcome': 'limit', 'conclusion': 'inconclusive'}");
  assert_lines(shell_expecting(1, "rehearse run s.yaml --max-steps 50 --set races=1 --json"),
               "{'outcome': 'limit', 'conclusion': 'failed'}");
}

static void a_backend_says_what_it_judged(void **state) {
  write_file("s.yaml", JOB "expect: {buffers: {x: 4}, time: {max: 1s}}\n");
  assert_contains(shell_expecting(0, "rehearse run s.yaml --backend sim").out,
                  "us, judged: outcome + findings + time, run ");
  assert_contains(shell_expecting(0, "rehearse run s.yaml").out,
                  "clock), judged: buffers + outcome + findings, run ");
  assert_answer("SELECT group_concat(subject, ' and ') FROM (SELECT * FROM expectations WHERE "
                "verdict = 'not checked' ORDER BY 3)",
                "buffer x and time");
}

static void a_real_backend_reports_what_only_the_mock_can_see(void **state) {
  static const char *const rows[][3] = {
      {"race", "fill: {out: x, value: 1, stream: a}, all_reduce: {in: x, stream: b}", ""},
      {"undefined_read", "copy: {in: z, out: x}", "buffers: {x: 0}"},
      {"undefined_read", "conditional: {buffer: y, branches: [[], []]}", ""},
      {"crossed",
       "all_reduce: {in: x, label: a, when: device == 0}, "
       "all_reduce: {in: x, label: b, when: device == 1}",
       ""},
  };
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    write_on_two_devices(rows[i][1], rows[i][2]);
    assert_lines(shell_expecting(1, "rehearse run s.yaml --backend lookalike --json"),
                 rh_format("{'findings': [{'kind': '%s'}]}", rows[i][0]).text);
  }
  write_file("s.yaml", JOB "expect: {buffers: {x: 4}, findings: [race]}\n");
  shell_expecting(1, "rehearse run s.yaml --backend lookalike");
  write_file("s.yaml", JOB "expect: {buffers: {x: 4}}\nfaults: [kill: {device: 1, at: 0}]\n");
  shell_expecting(0, "rehearse run s.yaml --backend lookalike --force");
}

// The last two do deadlock, but not within the deadline.
static void a_slow_job_is_no_deadlock(void **state) {
  static const char *const thunks[] = {
      "sleep: {time: 3600s}",
      "compute: {time: 3600s}",
      "sleep: {time: 3600s}, barrier: {when: device == 0}",
      "compute: {time: 3600s}, sync: {}, barrier: {when: device == 0}",
  };
  for (size_t i = 0; i < RH_LENGTH(thunks); i++) {
    write_on_two_devices(thunks[i], "outcome: deadlock");
    assert_lines(shell_expecting(3, "rehearse run s.yaml --backend lookalike --timeout 1 --json"),
                 "{'outcome': 'timeout', 'findings': []}");
  }
  shell_expecting(0, "rehearse run s.yaml");
  assert_lines(shell_expecting(3, "rehearse compare mock lookalike --json"),
               "{'outcome_agrees': null}");
}

static void a_scenario_that_no_backend_ran_is_inconclusive(void **state) {
  write_file("a.yaml", JOB);
  write_file("b.yaml", JOB "faults: [slow_device: {device: 1, factor: 2}]\n");
  assert_contains(shell_expecting(3, "rehearse run . --backend lookalike").err,
                  "b: no backend ran it");
}

static void a_job_that_no_device_runs_is_inconclusive(void **state) {
  write_file("s.yaml", "scenario: 1\nparams: {n: 2}\ndevices: n\n"
                       "programs: [{where: device == 2, thunks: [compute: {time: 1us}]}]\n");
  assert_contains(shell_expecting(3, "rehearse run s.yaml").out, "nothing ran");
  shell_expecting(3, "rehearse check s.yaml");
  shell_expecting(0, "rehearse run s.yaml --set n=3");
}

static void a_job_with_no_thunks_passes_only_by_an_expectation(void **state) {
  static const char *const empty[] = {
      "thunks: []", "programs: [{thunks: []}, {where: device == 2, thunks: [sync: {}]}]"};
  for (size_t i = 0; i < RH_LENGTH(empty); i++) {
    write_file("s.yaml", rh_format("scenario: 1\ndevices: 2\n%s\n", empty[i]).text);
    assert_contains(shell_expecting(3, "rehearse run s.yaml").out, "no device has a thunk");
    shell_expecting(3, "rehearse run s.yaml --backend sim");
    shell_expecting(3, "rehearse run s.yaml --backend lookalike");
    shell_expecting(3, "rehearse check s.yaml");
  }
  write_file("s.yaml", "scenario: 1\ndevices: 2\nthunks: []\n"
                       "buffers: {x: {count: 1, init: 1}}\nexpect: {buffers: {x: 1}}\n");
  shell_expecting(0, "rehearse run s.yaml");
}

static void a_run_is_not_its_own_partner(void **state) {
  write_file("s.yaml", JOB);
  shell_expecting(0, "rehearse run s.yaml --backend sim --tag old");
  assert_contains(shell_expecting(3, "rehearse compare old sim --fail-slower 5").out, "same run");
  shell_expecting(0, "rehearse run s.yaml --backend sim && rehearse compare old sim");
}

// Otherwise data that lands in the wrong place within a rank's block would not count as wrong.
static void a_large_real_benchmark_varies_its_values(void **state) {
  static const char *const collectives[] = {"all_reduce", "all_gather", "reduce_scatter",
                                            "alltoall",   "broadcast",  "sendrecv"};
  for (size_t i = 0; i < RH_LENGTH(collectives); i++)
    shell_expecting(
        0, "rehearse bench %s --devices 3 --backend lookalike -b 1M -e 1M -n 1 -w 1 --record all",
        collectives[i]);
  assert_answer("SELECT count(*) FROM buffers WHERE name = 'received' AND device = 0 AND "
                "max - min = 100",
                "6");
}

static void an_endless_loop_hides_no_deadlock_and_is_none(void **state) {
  write_file("s.yaml", "scenario: 1\nparams: {hangs: 0}\ndevices: 4\n"
                       "cliques: {pair: [[0, 1], [2, 3]]}\n"
                       "buffers: {x: {type: i32, count: 1, init: 1}}\nthunks:\n"
                       "- while: {buffer: x, do: [all_reduce: {in: x, op: max, clique: pair,\n"
                       "    when: device != 3 || !hangs}], when: device != 3 || !hangs}\n");
  assert_lines(shell_expecting(1, "rehearse run s.yaml --max-steps 500 --set hangs=1 --json"),
               "{'outcome': 'deadlock', 'findings': [{'culprits': [3]}]}");
  for (int steps = 1; steps < 24; steps++)
    shell_expecting(3, "rehearse run s.yaml --max-steps %d", steps);
}

static void a_tiny_value_is_not_0(void **state) {
  write_file("s.yaml", "scenario: 1\ndevices: 2\nbuffers: {x: {count: 1, init: 1e-20}}\n"
                       "thunks: [all_reduce: {in: x}]\nexpect: {buffers: {x: 0}}\n");
  shell_expecting(1, "rehearse run s.yaml");
  for (int is_wiped = 0; is_wiped < 2; is_wiped++) {
    write_file(
        "s.yaml",
        rh_format("scenario: 1\ndevices: 3\nbuffers: {x: {count: 8, init: 1e-9 * (i + 1)}}\n"
                  "thunks: [all_reduce: {in: x}, fill: {out: 'x[2:4]', value: 0, when: %d}]\n",
                  is_wiped)
            .text);
    shell_expecting(0, "rehearse run s.yaml --tag t%d", is_wiped);
  }
  assert_lines(shell_expecting(3, "rehearse compare t0 t1 --json"), "{'values_agree': null}");
}

// Device 131 is not a multiple of 3, so no sample has its ops. Its host is what is late.
static void a_sample_does_not_hide_the_straggler(void **state) {
  write_file("s.yaml",
             "scenario: 1\ndevices: 256\nbuffers: {x: {count: 1, init: 1}}\n"
             "thunks: [repeat: {times: 400, do: [sleep: {time: 1ms, when: device == 131},\n"
             "  all_reduce: {in: x}, sync: {when: device == 131}]}]\n");
  assert_contains(shell_expecting(0, "rehearse run s.yaml --backend sim").out, "and a sample");
  assert_answer("SELECT device, calls, round(max(lateness_us) / 1e4) FROM stragglers",
                "131,400,40");
  assert_contains(
      shell_expecting(0, "rehearse query \"$(cat \"$SOURCE\"/results/stragglers.sql)\"").out,
      " 131 ");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(an_expectation_that_can_never_apply_is_bad_input),
      shell_test(what_could_not_be_judged_is_inconclusive),
      shell_test(a_limit_decides_nothing_but_does_not_hide_a_failure),
      shell_test(a_backend_says_what_it_judged),
      shell_test(a_real_backend_reports_what_only_the_mock_can_see),
      shell_test(a_slow_job_is_no_deadlock),
      shell_test(a_scenario_that_no_backend_ran_is_inconclusive),
      shell_test(an_endless_loop_hides_no_deadlock_and_is_none),
      shell_test(a_tiny_value_is_not_0),
      shell_test(a_job_that_no_device_runs_is_inconclusive),
      shell_test(a_job_with_no_thunks_passes_only_by_an_expectation),
      shell_test(a_run_is_not_its_own_partner),
      shell_test(a_large_real_benchmark_varies_its_values),
      shell_test(a_sample_does_not_hide_the_straggler),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
