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
      {"run sum.yaml --machine absent", "the presets are"},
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

static void calibrate_warns_of_different_gpus(void **state) {
  write_measurements("a.txt", "NVIDIA H100");
  write_measurements("b.txt", "NVIDIA A100");
  assert_contains(shell_expecting(0, "rehearse calibrate a.txt b.txt --machine h100 -o m.yaml").err,
                  "this ran on NVIDIA A100 and an earlier sweep on NVIDIA H100");
  assert_null(
      strstr(shell_expecting(0, "rehearse calibrate a.txt a.txt --machine h100 -o m.yaml").err,
             "an earlier sweep"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(bad_usage_exits_2_and_creates_nothing),
      shell_test(numbers_and_backends_are_spelt_as_in_a_scenario),
      shell_test(output_that_cannot_be_written_exits_4),
      shell_test(a_folder_may_hold_a_pipe),
      shell_test(calibrate_warns_of_different_gpus),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
