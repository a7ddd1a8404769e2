// Command lines that are wrong, or doubtful.
#include "samples.h"

static void bad_usage_exits_2_and_creates_nothing(void **state) {
  static const char *const rows[][2] = {
      {"", "Usage: rehearse COMMAND"},
      {"rnu", "did you mean 'run'?"},
      {"--json runs", "a command comes before --json"},
      {"run", "run takes FILE|DIR..., but was given 0 operands"},
      {"runs latest", "runs takes only options"},
      {"run absent.yaml", "absent.yaml: No such file"},
      {"run empty", "this folder has no scenario"},
      {"run sum.yaml --bakend sim", "did you mean 'backend'?"},
      {"run sum.yaml --backend mock,simm", "did you mean 'sim'?"},
      {"run sum.yaml --seed", "--seed needs a value"},
      {"run sum.yaml --json=1", "--json takes no value"},
      {"run sum.yaml --tag ''", "--tag is empty"},
      {"run sum.yaml --repeat 0", "at least 1"},
      {"run sum.yaml --timeout 0", "more than 0"},
      {"run sum.yaml --record al", "did you mean 'all'?"},
      {"run sum.yaml --backend sim --machine absent", "the presets are"},
      {"run sum.yaml --db empty", "this is a folder"},
      {"run sum.yaml --db sum.yaml/results.db", "is a file, not a folder"},
      {"run sum.yaml --set count", "write NAME=VALUE"},
      {"run sum.yaml --set cont=1", "did you mean 'count'?"},
      {"run sum.yaml sum.yaml --set cont=1", "none of these scenarios"},
      {"run sum.yaml --set count=many", "as set by count=many"},
      {"run sum.yaml --set count=1,024", "write 1000 or 1_000"},
      {"run sum.yaml --set count=1,024KiB", "write 1000 or 1_000"},
      {"run sum.yaml --set count=1,sum=3", "a --set of its own"},
      {"run sum.yaml --set count=1,", "a value is missing"},
      {"run sum.yaml --set count=1 --set count=2", "set twice"},
      {"compare mock sim", "has the id, tag or backend 'mock'"},
      {"compare a b --fail-slower much", "give a percentage"},
      {"show", "has no runs"},
      {"query --csv --json 'SELECT 1'", "choose one"},
      {"merge absent.db", "no such database"},
      {"merge sum.yaml", "not a results database"},
  };
  write_sum();
  shell_expecting(0, "mkdir empty");
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    const reply printed = shell_expecting(2, "rehearse %s", rows[i][0]);
    assert_contains(printed.err, rows[i][1]);
    assert_string_equal(printed.out, "");
  }
  assert_string_equal(shell("ls").out, "empty\nsum.yaml\n");
}

static void numbers_and_backends_are_spelt_as_in_a_scenario(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --backend SIM --timeout 1_0e+1 --max-steps 1e6");
  assert_lines(shell_expecting(0, "rehearse show SIM --json"), "{'backend': 'sim'}");
}

static void output_that_cannot_be_written_exits_4(void **state) {
  assert_contains(shell_expecting(4, "rehearse --help >/dev/full").err, "cannot write the output");
}

static void a_folder_may_hold_a_pipe(void **state) {
  write_sum();
  assert_lines(
      shell_expecting(0, "mkfifo a.yaml; timeout 20 rehearse run . --set ' count=8' --json"),
      "{'scenario': 'sum', 'parameters': {'count': 8}}");
}

static void an_option_that_goes_unheeded_is_named(void **state) {
  static const char *const rows[][2] = {
      {"run sum.yaml --machine a100", "--machine has no effect on mock, the default"},
      {"run sum.yaml --backend mock,stub --algorithm ring", "no effect on these backends"},
      {"run sum.yaml --backend sim --warmup 2", "--warmup has no effect on sim;"},
      {"run sum.yaml --timing none", "--timing has no effect on mock"},
      {"run sum.yaml --backend lookalike --seed 2", "it needs --backend mock, sim or stub"},
      {"bench reduce --devices 2 -e 8 -b 8 --share-gpu", "--share-gpu has no effect"},
      {"bench all_gather --devices 2 -e 8 -b 8 -o max", "all_gather reduces nothing"},
      {"bench all_reduce --devices 2 -e 8 -b 8 -r 1", "all_reduce has no root"},
      {"bench reduce --devices 2 -e 8 -b 8 -f 2 -i 8", "-i has no effect"},
  };
  write_sum();
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    const reply printed = shell("rehearse %s", rows[i][0]);
    assert_contains(printed.err, rows[i][1]);
    assert_string_not_equal(printed.out, "");
  }
}

static void an_option_with_no_effect_is_refused(void **state) {
  static const char *const rows[][2] = {
      {"runs --tag a --tag b", "--tag is given twice, as 'a' and 'b'"},
      {"runs --db a.db --db b.db", "--db is given twice"},
      {"bench reduce --devices 2 -b 8 --minbytes 16", "--minbytes is given twice"},
      {"check sum.yaml --assume launch_queue=1 --assume launch_queue=2", "has both"},
      {"bench reduce --devices 2 -g 2 --gpus-per-thread 1", "one option, but differ"},
      {"help run --man", "help prints one thing"},
      {"import hung.log --devices 512 -o out.yaml", "--devices has no effect"},
      {"import hung.log --gpus-per-node 2", "--gpus-per-node has no effect"},
      {"import hung.log --tag a", "--tag has no effect"},
      {"import a.txt -o out.yaml", "-o out.yaml has no effect"},
      {"import a.txt a.txt --devices 4", "--devices 4 does not fit: it shows 2"},
      {"import a.txt --gpus-per-node 1", "--gpus-per-node 1 does not fit"},
      {"calibrate a.txt --machine h100 -o out.yaml --collective reduce", "does not fit"},
  };
  write_sum();
  write_hung_log("hung.log", "node");
  write_measurements("a.txt", "NVIDIA H100");
  for (size_t i = 0; i < RH_LENGTH(rows); i++)
    assert_contains(shell_expecting(2, "rehearse %s", rows[i][0]).err, rows[i][1]);
  assert_string_equal(shell("ls").out, "a.txt\nhung.log\nsum.yaml\n");
  assert_lines(shell_expecting(0, "rehearse run sum.yaml --tag a --tag a --backend mock --backend "
                                  "sim --machine a100 --set count=2 --set sum=3 --json --assume "
                                  "launch_queue=9 --assume kernel_overlap=false"),
               "{'backend': 'mock', 'tag': 'a'}, {'backend': 'sim'}");
  shell_expecting(0, "rehearse import a.txt hung.log --devices 2 --tag a && "
                     "rehearse bench all_gather --devices 2 -b 32 -e 32 -o sum -r 0");
}

static void a_linked_folder_is_walked_once(void **state) {
  write_sum();
  write_hang();
  write_measurements("a.txt", "NVIDIA H100");
  shell_expecting(0, "mkdir jobs other && mv sum.yaml jobs && mv hang.yaml a.txt other && "
                     "ln -s ../other jobs/linked && ln -s ../other jobs/twice && "
                     "ln -s ../jobs other/back && ln -s absent jobs/broken");
  const reply printed = shell_expecting(1, "rehearse run jobs --json");
  assert_lines(printed, "{'path': 'jobs/linked/hang.yaml'}, {'path': 'jobs/sum.yaml'}");
  assert_contains(printed.err, "skipped jobs/broken: No such file");
  shell_expecting(1, "rehearse check jobs");
  assert_lines(shell_expecting(0, "rehearse import jobs --json"),
               "{'source': 'jobs/linked/a.txt'}");
  assert_lines(shell_expecting(0, "rehearse calibrate jobs --machine h100 -o m.yaml --json"),
               "{'rows': 1}");
  write_hung_log("other/hung.log", "node");
  assert_contains(shell("rehearse diagnose jobs --json").out, "\"culprits\"");
}

static void a_faulty_scenario_does_not_pass_for_a_machine(void **state) {
  write_sum();
  write_file("odd.yaml", "machine: h100\ndevice: 2\nthunks: [barrier: {}]\n");
  assert_contains(shell_expecting(2, "rehearse run .").err, "odd.yaml");
}

static void only_tuning_settings_of_nccl_are_stored(void **state) {
  write_sum();
  shell_expecting(0, "NCCL_ALGO=Ring NCCL_TOKEN=hunter2 NCCL_IB_TC=hunter2 NCCL_IB_HCA=hunter2 "
                     "rehearse run sum.yaml --backend lookalike --json >line");
  assert_answer("SELECT versions ->> '$.settings.NCCL_ALGO' FROM runs", "Ring");
  shell_expecting(1, "grep -r hunter2 line results");
  alter(DATABASE, "UPDATE runs SET versions = json_set(versions, '$.settings.NCCL_X', 'hunter2')");
  shell_expecting(0, "(rehearse runs --json && rehearse show --json && rehearse report -o - &&"
                     " rehearse merge " DATABASE " --db copy.db) >out && grep -q Ring copy.db");
  shell_expecting(1, "grep hunter2 out copy.db");
  assert_answer("SELECT versions ->> '$.settings.NCCL_X' FROM runs", "hunter2");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(bad_usage_exits_2_and_creates_nothing),
      shell_test(numbers_and_backends_are_spelt_as_in_a_scenario),
      shell_test(output_that_cannot_be_written_exits_4),
      shell_test(a_folder_may_hold_a_pipe),
      shell_test(an_option_that_goes_unheeded_is_named),
      shell_test(an_option_with_no_effect_is_refused),
      shell_test(a_linked_folder_is_walked_once),
      shell_test(only_tuning_settings_of_nccl_are_stored),
      shell_test(a_faulty_scenario_does_not_pass_for_a_machine),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
