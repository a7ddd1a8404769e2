// Flight Recorder dumps as files come: under any names, damaged, or with words that are unknown.
#include "dump_writer.h"

static void ranks_and_hosts_come_from_any_names(void **state) {
  static const char *const names[][4] = {
      {"gpu7_trace_0", "gpu7_trace_1", "gpu12_trace_2", "gpu12_trace_3"},
      {"trace_0_gpu7.json", "trace_1_gpu7.json", "trace_2_gpu12.json", "trace_3_gpu12.json"},
      {"gpu7-rank0.9001.pkl", "gpu7-rank1.9002.pkl", "gpu12-rank2.77.pkl", "gpu12-rank3.78.pkl"},
      {"gpu7/2025_0_51", "gpu7/2025_1_52", "gpu12/2025_2_53", "gpu12/2025_3_54"}};
  for (size_t i = 0; i < RH_LENGTH(names); i++) {
    shell_expecting(0, "rm -rf job && mkdir -p job/gpu7 job/gpu12 && echo notes >job/README");
    for (int rank = 0; rank < 4; rank++)
      dump_as(&usual, rank, rh_format("job/%s", names[i][rank]).text,
              rank == 2 ? STEP : STEP WORLD("s"));
    assert_diagnosis(1, "{'culprits': [2], 'hosts': ['gpu12'], 'unreadable': []}", NULL);
  }
  shell_expecting(0, "mkdir two && cp -r job/gpu7 two/a && cp -r job/gpu7 two/b");
  dump_as(&usual, 0, "two/b/2025_0_51", STEP);
  shell_expecting(0, "touch two/*/*");
  assert_contains(shell_expecting(2, "rehearse diagnose two").err, "are both dumps of rank 0");
  assert_lines(shell_expecting(0, "rehearse import two --json"),
               "{'source': 'two/a/'}, {'source': 'two/b/'}");
}

static void a_bad_dump_is_listed_and_does_not_stop_the_rest(void **state) {
  static const struct {
    const char *command;
    const char *fault;
  } cases[] = {
      {"head -c 40 job/trace_0", "byte 40: the pickle is cut short"},
      {"printf '\\200\\2cbuiltins\\nlen\\n.'",
       "byte 2: opcode 0x63 would build an object or call something"},
      {"printf '\\200\\2))R.'", "byte 4: opcode 0x52 would build"},
      {"printf '\\200\\2N'; yes | head -99 | tr -d '\\n' | tr y '\\205'", "past the nesting limit"},
      {"printf '\\200\\2Nr\\377\\377\\377\\177.'", "byte 3: the pickle's memo skips ahead"},
      {"printf '\\200\\2h\\1.'", "byte 2: the pickle is damaged"},
      {"printf '\\200\\2]q\\0h\\0a.'", "this is no Flight Recorder dump"},
      {"printf '{\"pg_config\": {},\\n \"entries\": [{]}'", "line 2, column 15"},
      {"printf '{\"pg_config\": {}, \"entries\": [{}]}'", "entry 0: it has no profiling_name"},
      {"printf '{\"pg_config\": {}, \"entries\": [{\"profiling_name\": 1}]}'",
       "entry 0: its profiling_name has a value that PyTorch never writes"},
      {"true", "the file is empty"},
      {"echo Killed", "this is no Flight Recorder dump"}};
  dump_four(&usual, STEP, WORLD("s"), "", WORLD("s"), NULL);
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    shell_expecting(0, "(%s) >job/trace_3", cases[i].command);
    const char *said = screen(1);
    assert_contains(said, "culprit: rank 1\n");
    assert_contains(said, "unreadable: job/trace_3: ");
    assert_contains(said, cases[i].fault);
  }
  shell_expecting(0, "head -c 40 job/trace_0 >job/trace_3");
  assert_contains(shell_expecting(0, "rehearse import job").out,
                  "unreadable: job/trace_3: byte 40");
  assert_contains(shell_expecting(2, "rehearse diagnose job/trace_3").err, "job/trace_3: byte 40");
  assert_contains(shell_expecting(2, "cat job/trace_0 | rehearse diagnose /dev/fd/0").err,
                  "a dump must be a file");
  assert_contains(shell_expecting(2, "rehearse diagnose job -o job/trace_0").err,
                  "would replace one of the inputs");
}

// Some tools that rewrite JSON put a point in every number.
static void a_whole_number_may_have_a_point(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++)
    dump_as(&usual, rank, rh_format("job/%d.json", rank).text, rank == 2 ? STEP : STEP WORLD("s"));
  const char *plain = screen(1);
  shell_expecting(0, "sed -Ei 's/( [0-9]+)(,?)$/\\1.0\\2/' job/* && grep -q ' 16.0$' job/0.json");
  assert_string_equal(screen(1), plain);
}

static void unknown_words_are_noted(void **state) {
  dump_four(&usual, "w.shuffle/1;" STEP, "", "", "", "");
  shell_expecting(0, "LC_ALL=C sed -i 's/Float/Posit/g' job/*");
  const char *said = screen(0);
  assert_contains(said,
                  "  note: unknown calls, such as 'nccl:shuffle', are taken to match any other\n"
                  "  note: unknown types, such as 'Posit', are taken as bytes\n");
}

static void names_stay_text(void **state) {
  const style named = {"job/trace_", "nccl", "{\"0\": {\"desc\": \"a\\n  culprit: \\\"b\\\" #\"}}",
                       2, 9};
  dump_four(&named, STEP, WORLD("s"), "", WORLD("s"), WORLD("s"));
  // A name of the same length, so that the pickles stay whole.
  shell_expecting(0, "LC_ALL=C sed -i 's/train.py/\\x1b[\\n  \"}\\xff/g' job/*");
  const char *said = screen(1);
  assert_contains(said, "on group 0 (a   culprit: \"b\" #), 1 x f32, at \\x1b[   \"}\\xff:10,");
  assert_diagnosis(1, "{'culprits': [1]}", "deadlock");
  assert_contains(shell("rehearse diagnose job --json").out, "\\u001B[\\n  \\\"}\xef\xbf\xbd:10");
  assert_contains(shell("cat small.yaml").out, "name: \"\\e[\\n  \\\"}\xef\xbf\xbd:10\"");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(ranks_and_hosts_come_from_any_names),
      shell_test(a_bad_dump_is_listed_and_does_not_stop_the_rest),
      shell_test(a_whole_number_may_have_a_point),
      shell_test(unknown_words_are_noted),
      shell_test(names_stay_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
