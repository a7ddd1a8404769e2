// `import` of nccl-tests' output: its files, its tags, and comparing with `bench`.
#include "import/sweep_text.h"
#include "support/database.h"
#include "support/json_match.h"

static void a_bad_file_does_not_stop_the_rest(void **state) {
  shell_expecting(0, "mkdir -p logs/deep none && echo hello >logs/notes && : >empty");
  write_file("logs/deep/run", HEADER ROWS);
  write_file("crashed", HEADER);
  assert_contains(shell_expecting(0, "rehearse import logs --db first.db").err,
                  "skipped logs/notes");
  shell_expecting(
      0, "iconv -t UTF-16LE logs/deep/run >wide && gzip <logs/deep/run | head -c 40 >packed");
  const reply printed = shell_expecting(
      2, "rehearse import absent none empty crashed wide packed logs/notes logs/deep/run --json");
  assert_lines(printed, "{'source': 'logs/deep/run', 'added': 2}");
  static const char *const causes[] = {"absent: No such",
                                       "none: this folder has no",
                                       "empty: the file is empty",
                                       "crashed: there is no row",
                                       "UTF-16",
                                       "packed: the file cannot be read or unpacked",
                                       "notes: this is no"};
  for (size_t i = 0; i < RH_LENGTH(causes); i++)
    assert_contains(printed.err, causes[i]);
  assert_lines(shell_expecting(0, "rehearse merge first.db --json"), "{'added': 0, 'present': 2}");
  shell_expecting(0, "rehearse merge first.db --db second.db && rehearse import logs --db "
                     "second.db | grep '2 already'");
}

static void names_stay_text(void **state) {
  write_file("\xff\n", "# Rank 0 Pid 1 on a device 0 G\xe9')--\x1b]0\n" HEADING
                       "4 1 float sum -1 1.00 0.00 0.00 0\n");
  assert_contains(shell_expecting(0, "rehearse import ?? --collective all_reduce").out,
                  "\\xff\\n:1: all_reduce on 1 node of 1 x G\\xe9')--\\x1b]0,");
  assert_lines(shell_expecting(0, "rehearse import ?? --collective all_reduce --json"),
               "{'source': '\\ufffd\\n', 'present': 1}");
  assert_answer("SELECT hex(json_extract(hardware, '$.gpu')) FROM runs", "47EFBFBD27292D2D1B5D30");
}

static void a_tag_labels_rows_that_are_there(void **state) {
  write_file("run", HEADER ROWS);
  shell_expecting(
      0, "for tag in '' '--tag a' '--tag a' '' '--tag b'; do rehearse import run $tag; done");
  assert_answer("SELECT tag, count(*) FROM runs GROUP BY tag", "a,2\nb,2");
}

static void imported_rows_pair_with_those_of_bench(void **state) {
  const char *const bench = "rehearse bench all_reduce --devices 4 --backend sim -n 3 -b 1K";
  write_file("run", HEADER ROWS);
  shell_expecting(0, "rehearse import run && %s -e 1K", bench);
  assert_contains(shell_expecting(2, "rehearse compare nccl sim").err, "gpus_per_node=4");
  shell_expecting(0, "%s -e 16M -i 7998976 --gpus-per-node 2 --tag near", bench);
  alter(DATABASE,
        "UPDATE runs SET time_us = iif(parameters LIKE '%1024%', 25.6, 55) WHERE tag = 'near'");
  const reply printed = shell_expecting(3, "rehearse compare nccl near");
  assert_contains(printed.out, "2 times: B is off A by a median of 35.0% and at most 45.0%; with "
                               "signs, the median is -10.0%");
  assert_contains(printed.err, "has no partner in 'nccl' at 15.26 MiB");
  assert_answer("SELECT round(error_percent) FROM simulated_against_measured ORDER BY 1",
                "-45\n25");
  assert_contains(shell_expecting(1, "rehearse compare nccl near --fail-slower 20").out,
                  "too slow");
  shell_expecting(0, "%s -e 1K --gpus-per-node 2 -g 2 && %s -e 1K --gpus-per-node 2", bench, bench);
  assert_lines(shell_expecting(3, "rehearse compare sim nccl --json"),
               "{'a': {'parameters': {'bytes': 8000000, 'gpus_per_thread': 1}}},"
               " {'a': {'parameters': {'bytes': 1024, 'gpus_per_thread': 2}}}");
  assert_answer("SELECT count(*) FROM simulated_against_measured", "2");
  shell_expecting(0, "rehearse bench all_reduce --devices 4 -b 1K -e 1K");
  assert_lines(shell_expecting(3, "rehearse compare mock nccl --json"),
               "{'values_agree': true, 'time_ratio': null}");
  shell_expecting(1, "sed 's/20.48 0.05 0.07 0/20.50 0.05 0.07 2/' run | rehearse import -");
  assert_lines(shell_expecting(1, "rehearse compare mock nccl --json"),
               "{'values_agree': true}, {'values_agree': false}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_bad_file_does_not_stop_the_rest),
      shell_test(names_stay_text),
      shell_test(a_tag_labels_rows_that_are_there),
      shell_test(imported_rows_pair_with_those_of_bench),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
