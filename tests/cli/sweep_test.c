// Sweeps over machines, figures, methods and seeds, and their members side by side.
#include <signal.h>

#include "cli/samples.h"
#include "real/descendants.h"
#include "support/database.h"

// Members with many turns take longer, and one with 10^12 never ends.
static void write_loop(void) {
  write_file("loop.yaml", "scenario: 1\n"
                          "params: {turns: 1, count: 4, sum: 3}\n"
                          "require: [turns != 13]\n"
                          "devices: 2\n"
                          "buffers: {x: {type: i32, count: count, init: device + 1},\n"
                          "          y: {type: i32, count: count}}\n"
                          "thunks: [repeat: {times: turns, do: [all_reduce: {in: x, out: y}]}]\n"
                          "expect: {buffers: {y: sum}}\n");
}

static void write_two_nodes(void) {
  write_file("nodes.yaml", "scenario: 1\n"
                           "devices: 16\n"
                           "buffers: {x: {count: 16MiB}}\n"
                           "thunks: [all_reduce: {in: x}]\n");
}

static void each_member_has_its_own_identity_label_and_partner(void **state) {
  write_two_nodes();
  const char *sweep = "rehearse run nodes.yaml --backend sim --algorithm ring,tree";
  assert_contains(
      shell_expecting(0, "%s --machine h100,a100 --set nic.count=1,8 --seed 1..2 --tag a", sweep)
          .out,
      "PASS  nodes (nic.count=8 machine=a100 algorithm=ring seed=2) on sim");
  shell_expecting(0, "%s --machine a100,h100 --set machine.nic.count=8,1 --seed 2,1 --tag b",
                  sweep);
  assert_answer("SELECT count(*), count(DISTINCT time_us) FROM latest_runs", "16,8");
  assert_answer("SELECT count(*) FROM runs WHERE json_extract(machine, '$.nic.count') ="
                " (SELECT value FROM json_each(options, '$.machine_set') WHERE key = 'nic.count')",
                "32");
  const json_t *pairs = json_lines(shell_expecting(0, "rehearse compare a b --json"));
  assert_int_equal(json_array_size(pairs), 16);
  for (size_t i = 0; i < 16; i++)
    assert_true(json_number_value(json_object_get(json_array_get(pairs, i), "time_ratio")) == 1);
}

static void a_figure_acts_as_it_does_in_a_machine_file(void **state) {
  write_two_nodes();
  write_file("a,b.yaml", "machine: 1\ngpus_per_node: 4\nnvlink: {bandwidth: 100GB}\n");
  shell_expecting(0, "rehearse run nodes.yaml --backend sim --machine a,b.yaml,b200");
  shell_expecting(0, "rehearse run nodes.yaml --backend sim --set gpus_per_node=4"
                     " --set nvlink.bandwidth=100GB");
  assert_answer("SELECT count(*), count(DISTINCT json_remove(machine, '$.name')) FROM runs", "3,2");
  assert_contains(shell_expecting(2, "rehearse run nodes.yaml --backend sim --machine b200,a,b.yaml"
                                     " --junit a,b.yaml")
                      .err,
                  "would overwrite a,b.yaml");
}

static void seeds_come_in_lists_and_ranges_and_once_each(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --seed 0..2,5-6 --seed 2,9-1");
  assert_answer("SELECT group_concat(seed, ' ') FROM runs", "0 1 2 5 6 8");
  assert_lines(shell_expecting(0, "rehearse check sum.yaml --seed 3,4 --json"),
               "{'seed': 3, 'member': 'seed=3'}, {'seed': 4}");
}

static void a_list_that_no_backend_heeds_runs_once(void **state) {
  write_sum();
  const reply printed =
      shell_expecting(0, "rehearse run sum.yaml --machine h100,b200 --set nic.count=1,2 --json");
  assert_lines(printed, "{'backend': 'mock'}");
  assert_contains(printed.err, "--set nic.count has no effect on mock");
}

static void bad_lists_are_refused(void **state) {
  static const char *const cases[][2] = {{"--seed 5..1", "--seed 5..1: a range starts with its"},
                                         {"--seed 0..1e9", "at most 1000000 seeds"},
                                         {"--seed 1,000", "write 1000"},
                                         {"--machine h100,", "a value is missing"},
                                         {"--algorithm ring,trea", "did you mean 'tree'"},
                                         {"--set nic.cuont=1", "did you mean 'nic.count'"},
                                         {"--set nic.efficiency=2", "nic.efficiency=2: "},
                                         {"--set nic.count=1 --set machine.nic.count=2", "twice"},
                                         {"-j 0", "--jobs 0: "}};
  write_sum();
  for (size_t i = 0; i < RH_LENGTH(cases); i++)
    assert_contains(shell_expecting(2, "rehearse run sum.yaml --backend sim %s", cases[i][0]).err,
                    cases[i][1]);
  assert_contains(shell_expecting(2, "rehearse check sum.yaml --set nic.count=1").err,
                  "check has no machine");
  shell_expecting(0, "test ! -e results");
}

static void bench_prints_a_table_for_each_member(void **state) {
  const char *bench = "rehearse bench all_reduce --devices 16 --backend sim --machine h100,a100"
                      " --set nic.count=1,8";
  assert_contains(shell_expecting(0, "%s", bench).out, "# With nic.count=8 machine=a100\n");
  assert_lines(shell_expecting(0, "%s --json", bench),
               "{'member': 'nic.count=1 machine=h100'}, {}, {}, {}");
  assert_answer("SELECT count(*), count(DISTINCT time_us) FROM latest_runs", "4,4");
}

// The first member is the slowest. Among the rest are failures, refusals and a file that is bad.
static void side_by_side_gives_what_one_at_a_time_gives(void **state) {
  write_loop();
  write_hang();
  write_file("bad.yaml", "scenario: [\n");
  for (int jobs = 1; jobs <= 4; jobs += 3) {
    shell_expecting(2,
                    "mkdir %d && cp *.yaml %d && cd %d && rehearse run \"$PWD\"/../%d/loop.yaml"
                    " bad.yaml hang.yaml --backend mock,sim,mock --repeat 2 --set sum=3,4"
                    " --set turns=300,13,-1,1 --junit junit --trace trace --tag t -j %d >out 2>&1",
                    jobs, jobs, jobs, jobs, jobs);
    shell_expecting(
        0,
        "cd %d && rehearse query --csv 'SELECT scenario_file, parameters, backend, tag,"
        " conclusion, (SELECT count(*) FROM ops WHERE run_id = id), (SELECT count(*)"
        " FROM buffers JOIN contents USING (digest) WHERE run_id = id) FROM runs ORDER"
        " BY recorded_at, rowid' >rows && wc -l <trace | cat - out junit rows | sed -E"
        " 's/[0-9a-f]{8}//g; s|\\.\\./%d||g; s|/%d/|/|g; /host/s/[0-9.]+ .?s|ratio of .*//g;"
        " s/ time(stamp)?=\"[^\"]*\"//g' >../all%d",
        jobs, jobs, jobs, jobs);
  }
  assert_string_equal(shell("diff all1 all4").out, "");
  assert_string_equal(shell("grep -c ^loop.yaml, all4").out, "36\n");
}

static void the_first_failure_in_order_is_shrunk(void **state) {
  write_loop();
  assert_contains(
      shell_expecting(
          1, "rehearse run loop.yaml --set sum=3,44,55 --seed 6,7 -j 4 --shrink small.yaml")
          .err,
      "rehearse run --seed 6 small.yaml");
  shell_expecting(0, "grep -q 44 small.yaml");
}

static bool has_four_logs(pid_t sweep) {
  return shell("test $(ls -l /proc/%d/fd | grep -c memfd:events) = 4", sweep).status == 0;
}

static pid_t start_sweep(const char *options) {
  write_loop();
  const pid_t sweep = fork();
  if (sweep == 0) {
    signal(SIGINT, SIG_DFL);
    execl("/bin/sh", "sh", "-c", "exec \"$0\" run loop.yaml -j 2 $1 >out 2>err",
          BUILD_FOLDER "/rehearse", options, NULL);
    _exit(127);
  }
  return sweep;
}

// The first and last members never end. The last starts once the two between them have finished.
static pid_t start_endless_sweep(void) {
  const pid_t sweep = start_sweep("--set turns=1e12,1,2,2e12");
  await(has_four_logs(sweep));
  return sweep;
}

static int end_of(pid_t sweep) {
  int status = 0;
  assert_int_equal(waitpid(sweep, &status, 0), sweep);
  await(no_process_is_left());
  return status;
}

static void an_interrupt_keeps_the_runs_that_wait_for_their_turn(void **state) {
  const pid_t sweep = start_endless_sweep();
  kill(sweep, SIGINT);
  assert_int_equal(end_of(sweep), SIGINT);
  assert_answer("SELECT group_concat(json_extract(parameters, '$.turns'), ' ') FROM runs", "1 2");
  assert_string_equal(shell("grep -c ^PASS out").out, "2\n");
}

static bool kills_two_children(pid_t sweep) {
  return shell("set -- $(cat /proc/%d/task/%d/children) && test $# = 2 && kill -USR1 $@", sweep,
               sweep)
             .status == 0;
}

static void a_member_that_crashes_costs_no_other(void **state) {
  const pid_t sweep = start_endless_sweep();
  await(kills_two_children(sweep));
  assert_int_equal(WEXITSTATUS(end_of(sweep)), 4);
  assert_contains(shell("cat err").out, "loop: its process ended without a result");
  assert_answer("SELECT count(*) FROM runs", "2");
}

static void no_member_outlives_a_killed_sweep(void **state) {
  const pid_t sweep = start_endless_sweep();
  kill(sweep, SIGKILL);
  assert_int_equal(end_of(sweep), SIGKILL);
}

static bool has_one_large_child(pid_t sweep) {
  return shell("set -- $(cat /proc/%d/task/%d/children) && test $# = 1 &&"
               " awk '/^RssAnon/ { exit $2 < 60000 }' /proc/$1/status",
               sweep, sweep)
             .status == 0;
}

// Each takes 64 MiB of the 100 that all of them may have.
static void members_that_fit_only_alone_all_finish(void **state) {
  const pid_t sweep = start_sweep("--set turns=1e12,2e12 --set count=4MiB --max-memory 100MiB");
  await(has_one_large_child(sweep));
  kill(sweep, SIGINT);
  end_of(sweep);
  shell_expecting(0, "rehearse run loop.yaml --set count=4MiB --set turns=2 --seed 1..4 -j 4"
                     " --max-memory 100MiB");
  assert_answer("SELECT group_concat(seed, ' '), min(passed) FROM runs", "1 2 3 4,1");
}

// Here the tasks come one after the other, so the first takes every member.
static void a_task_takes_the_verdicts_of_members_that_another_has_claimed(void **state) {
  const char *task = "SLURM_JOB_ID=7 SLURM_STEP_NUM_TASKS=2 rehearse run sum.yaml --set sum=3,4"
                     " --json --junit junit";
  write_sum();
  for (int turn = 0; turn < 2; turn++) {
    assert_lines(shell_expecting(1, "SLURM_PROCID=%d %s", turn, task), "{}, {}");
    assert_lines(shell_expecting(1, "rm junit; SLURM_PROCID=%d %s", 1 - turn, task), "");
    assert_string_equal(shell("grep -c '<testcase' junit").out, "2\n");
  }
  assert_lines(shell_expecting(1, "SLURM_PROCID=0 %s", task), "{}, {}");
  assert_lines(shell_expecting(1, "SLURM_PROCID=1 %s --seed 1", task), "{}, {}");
  assert_lines(shell_expecting(1, "SLURM_PROCID=1 SLURM_STEP_ID=1 %s", task), "{}, {}");
  assert_answer("SELECT count(*) FROM runs", "10");
}

static void a_member_whose_task_was_interrupted_fails_in_the_others(void **state) {
  const char *task = "SLURM_STEP_NUM_TASKS=2 rehearse run loop.yaml --set turns=1e12,1";
  write_loop();
  const reply printed = shell_expecting(
      4,
      "SLURM_PROCID=0 %s & until ls results/*.claims/*/*.0-* 2>/dev/null; do sleep 0.02; done;"
      " kill $!; wait; SLURM_PROCID=1 %s",
      task, task);
  assert_contains(printed.err, "the task that ran it ended without a result");
  assert_answer("SELECT count(*) FROM runs", "1");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(each_member_has_its_own_identity_label_and_partner),
      shell_test(a_figure_acts_as_it_does_in_a_machine_file),
      shell_test(seeds_come_in_lists_and_ranges_and_once_each),
      shell_test(a_list_that_no_backend_heeds_runs_once),
      shell_test(bad_lists_are_refused),
      shell_test(bench_prints_a_table_for_each_member),
      shell_test(side_by_side_gives_what_one_at_a_time_gives),
      shell_test(the_first_failure_in_order_is_shrunk),
      shell_test(an_interrupt_keeps_the_runs_that_wait_for_their_turn),
      shell_test(a_member_that_crashes_costs_no_other),
      shell_test(no_member_outlives_a_killed_sweep),
      shell_test(members_that_fit_only_alone_all_finish),
      shell_test(a_task_takes_the_verdicts_of_members_that_another_has_claimed),
      shell_test(a_member_whose_task_was_interrupted_fails_in_the_others),
  };
  adopt_orphans();
  return cmocka_run_group_tests(tests, NULL, NULL);
}
