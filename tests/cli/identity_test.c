// Which runs take each other's place under a tag, and what is said of those that do not.
#include "samples.h"
#include "support/inspection.h"

static void write_step(const char *folder, const char *time) {
  shell_expecting(0,
                  "mkdir -p %s && printf 'scenario: 1\\ndevices: 2\\nthunks:\\n"
                  "  - compute: {time: %s}\\n' >%s/step.yaml",
                  folder, time, folder);
}

static void files_of_one_name_are_all_compared(void **state) {
  write_step("base/a", "1ms");
  write_step("base/b", "5ms");
  write_step("new/a", "3ms");
  write_step("new/b", "5ms");
  shell_expecting(0, "for t in base new; do rehearse run $t --backend sim --tag $t; done");
  assert_lines(shell_expecting(1, "rehearse compare base new --fail-slower 5 --json"),
               "{'time_ratio': 3.0, 'changes': ['base/a/step.yaml and new/a/step.yaml differ,"
               " from line 4']}, {'time_ratio': 1.0, 'changes': []}");
  shell_expecting(0, "rehearse compare new base --fail-slower 5");
  shell_expecting(0, "rehearse run new/b --backend sim --tag half");
  assert_contains(shell_expecting(3, "rehearse compare base half").err, "path base/a/step.yaml");
}

static void a_file_is_one_however_it_is_named(void **state) {
  write_step("a", "1ms");
  write_step("b", "1ms");
  shell_expecting(0, "rehearse run a/step.yaml ./a b/../a \"$PWD/a\""
                     " && for f in a b; do (cd $f && rehearse run step.yaml --db ../" DATABASE
                     "); done");
  assert_answer("SELECT scenario_file FROM latest_runs ORDER BY 1", "a/step.yaml\nb/step.yaml");
}

static void each_option_that_shapes_a_run_is_stored_and_keeps_it_apart(void **state) {
  static const char *const cases[][3] = {
      {"mock", "--assume send_buffering=1KiB",
       "{'options': {'assume': {'send_buffering': '1024'}}}"},
      {"mock", "--seed 3", "{'seed': 3}"},
      {"mock", "--no-races", "{'options': {'no_races': true}}"},
      {"sim", "--machine a100", "{'machine': {'name': 'a100'}}"},
      {"sim", "--machine ./ours.yaml", "{'options': {'machine': 'ours.yaml'}}"},
      {"sim", "--algorithm Ring", "{'options': {'algorithm': 'ring'}}"},
      {"sim", "--protocol ll", "{'options': {'protocol': 'll'}}"},
      {"lookalike", "--warmup 2", "{'options': {'warmup': 2}}"},
      {"lookalike", "--timing none", "{'options': {'timing': 'none'}}"},
  };
  write_sum();
  write_file("ours.yaml", "machine: 1\nname: h100\npreset: h100\n");
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    shell_expecting(0, "r='rehearse run sum.yaml --backend %s --tag t%zu'; $r && $r %s",
                    cases[i][0], i, cases[i][1]);
    assert_lines(shell_expecting(0, "rehearse show t%zu --json", i),
                 rh_format("{}, %s", cases[i][2]).text);
  }
  assert_contains(shell_expecting(0, "rehearse show t0").out, "assume send_buffering=1024");
}

static void a_replayed_schedule_is_not_replaced_by_another(void **state) {
  shell_expecting(0, "cp \"$SOURCE\"/tests/store/released/locks.* .;"
                     " rehearse run locks.yaml --schedule locks.schedule; rehearse run locks.yaml;"
                     " rehearse runs");
  assert_answer("SELECT length(json_extract(options, '$.schedule')) FROM latest_runs ORDER BY 1",
                "\n16");
}

static void a_pass_under_an_assumption_does_not_hide_a_failure_without_it(void **state) {
  write_file("s.yaml", "scenario: 1\ndevices: 2\nbuffers: {a: {count: 4, init: 1}, b: {count: 4}}\n"
                       "thunks: [send: {in: a, peer: 1 - rank}, recv: {out: b, peer: 1 - rank}]\n");
  const char *const lenient = "--assume send_buffering=1MiB,first_use_blocks_host=false";
  shell_expecting(0,
                  "rehearse run s.yaml --tag both; rehearse run s.yaml --tag plain;"
                  " for t in both lenient; do rehearse run s.yaml --tag $t %s; done",
                  lenient);
  assert_lines(shell_expecting(0, "rehearse show both --json"),
               "{'passed': false}, {'passed': true}");
  shell_expecting(3, "rehearse compare lenient both");
  assert_contains(shell_expecting(1, "rehearse compare plain lenient").out,
                  "assume.send_buffering none against 1048576");
}

static void machines_pair_with_their_like_and_an_edit_is_named(void **state) {
  write_sum();
  write_file("ours.yaml", "machine: 1\nname: ours\npreset: h100\n");
  shell_expecting(0, "r='rehearse run sum.yaml --backend sim --machine';"
                     " for m in ours.yaml a100; do $r $m --tag before; done;"
                     " echo 'nvlink: {hop_latency: 1ms}' >>ours.yaml;"
                     " for m in a100 ours.yaml; do $r $m --tag after; done; $r a100 --tag one");
  assert_lines(shell_expecting(1, "rehearse compare before after --fail-slower 5 --json"),
               "{'b': {'ran_on': 'ours'}, 'too_slow': true}, {'time_ratio': 1.0, 'changes': []}");
  assert_contains(shell_expecting(0, "rehearse compare before after").out,
                  "changed: the machine was edited: nvlink.hop_latency ");
  assert_contains(shell_expecting(3, "rehearse compare before one").err, "on ours");
}

static void machines_that_are_left_over_do_not_pair_with_each_other(void **state) {
  write_sum();
  shell_expecting(0, "r='rehearse run sum.yaml --backend sim --machine';"
                     " for m in h100 a100; do $r $m --tag before; done;"
                     " for m in h100 b200; do $r $m --tag after; done");
  assert_contains(shell_expecting(3, "rehearse compare before after --fail-slower 50").out,
                  "OPEN  in all: 2 with no partner, 1 in agreement");
}

static void imported_gpus_pair_with_their_like(void **state) {
  write_measurements("1", "NVIDIA A100-SXM4-80GB");
  write_measurements("2", "NVIDIA H100 80GB HBM3");
  shell_expecting(0, "rehearse import 1 2 --tag before && mv 1 0 && mv 2 1 && mv 0 2"
                     " && rehearse import 1 2 --tag after && rehearse bench all_reduce --devices 2"
                     " --backend sim --machine h100 -b 1000000 -e 1000000");
  assert_lines(
      shell_expecting(0, "rehearse compare before after --json"),
      "{'a': {'path': '1'}, 'b': {'path': '2'}}, {'a': {'path': '2'}, 'b': {'path': '1'}}");
  assert_lines(shell_expecting(3, "rehearse compare before sim --json"), "{'a': {'path': '2'}}");
}

static void an_edit_between_two_backends_is_named(void **state) {
  write_sum();
  shell_expecting(1, "rehearse run sum.yaml --backend lookalike"
                     " && sed -i 's/device + 1/device/' sum.yaml && rehearse run sum.yaml");
  assert_contains(shell_expecting(1, "rehearse compare mock lookalike").out,
                  "\n  changed: sum.yaml was edited between the runs, from line 4\n");
}

static void a_deleted_run_leaves_nothing_behind(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --backend mock,sim && cp " DATABASE " copy.db");
  alter(DATABASE, "DELETE FROM runs");
  assert_string_equal(answer("PRAGMA foreign_key_check"), "");
  assert_lines(shell_expecting(0, "rehearse merge copy.db --json"), "{'added': 2}");
  assert_answer(
      "SELECT count(*) FROM sqlite_schema AS t, pragma_foreign_key_list(t.name)"
      " WHERE \"table\" = 'runs' AND NOT instr((SELECT group_concat(sql) FROM sqlite_schema"
      " WHERE type = 'trigger'), 'FROM ' || t.name || ' ')",
      "0");
}

static void what_was_left_behind_in_an_older_database_is_cleared(void **state) {
  restore_release(5, "whole.db");
  restore_release(5, "emptied.db");
  alter("emptied.db", "DELETE FROM runs");
  assert_lines(shell_expecting(0, "rehearse merge whole.db --db emptied.db --json"),
               "{'present': 0}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(files_of_one_name_are_all_compared),
      shell_test(a_file_is_one_however_it_is_named),
      shell_test(each_option_that_shapes_a_run_is_stored_and_keeps_it_apart),
      shell_test(a_replayed_schedule_is_not_replaced_by_another),
      shell_test(a_pass_under_an_assumption_does_not_hide_a_failure_without_it),
      shell_test(machines_pair_with_their_like_and_an_edit_is_named),
      shell_test(machines_that_are_left_over_do_not_pair_with_each_other),
      shell_test(imported_gpus_pair_with_their_like),
      shell_test(an_edit_between_two_backends_is_named),
      shell_test(a_deleted_run_leaves_nothing_behind),
      shell_test(what_was_left_behind_in_an_older_database_is_cleared),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
