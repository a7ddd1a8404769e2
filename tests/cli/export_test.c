// --junit and --trace. libxml2 reads the XML.
#include "samples.h"

static const char *xpath(const char *expression) {
  return shell_expecting(0, "printf %%s \"$(xmllint --xpath \"%s\" out.xml)\"", expression).out;
}

// Counts the elements, and holds the totals that the file states to them.
static void assert_cases(const char *tests_failures_errors_skipped) {
  assert_string_equal(xpath("concat(count(//testcase), ' ', count(//failure), ' ', count(//error),"
                            " ' ', count(//skipped))"),
                      tests_failures_errors_skipped);
  assert_string_equal(xpath("concat(/*/@tests, ' ', /*/@failures, ' ', /*/@errors, ' ', "
                            "/*/@skipped)"),
                      tests_failures_errors_skipped);
  assert_string_equal(xpath("count(//testsuite[@tests != count(testcase)])"), "0");
}

static void write_samples(void) {
  write_sum();
  write_hang();
  write_file("bad.yaml", "scenario: 1\ndevices: many\n");
  write_file("torn.yaml", "scenario: [\n");
  write_file("assumes.yaml",
             "scenario: 1\ndevices: 1\nassume: {kernel_overlap: false}\nthunks: [sync: {}]");
}

static void junit_agrees_with_the_exit_status(void **state) {
  static const struct {
    const char *words;
    int status;
    const char *cases;
    const char *text;
  } rows[] = {
      {"run sum.yaml --backend mock,sim", 0, "4 0 0 2", "AGREE  sum"},
      {"run sum.yaml --backend sim", 0, "2 0 0 1", "judged: outcome + findings"},
      {"run hang.yaml sum.yaml --json", 1, "2 1 0 0", "device 1 never arrived"},
      {"run sum.yaml --set sum=3,4", 1, "2 1 0 0", "expected 4"},
      {"run bad.yaml torn.yaml absent.yaml sum.yaml", 2, "4 0 3 0", "bad.yaml:2:"},
      {"run sum.yaml --set count=4,many", 2, "2 0 1 0", "count=many"},
      {"run sum.yaml --backend simm", 2, "1 0 1 0", "did you mean 'sim'?"},
      {"run sum.yaml --db hang.yaml", 2, "1 0 1 0", "not a results database"},
      {"run sum.yaml --max-steps 1", 3, "1 0 0 1", "OPEN  sum"},
      {"run sum.yaml --backend stub", 4, "1 0 1 0", "implemented"},
      {"run $SOURCE/scenarios/hang.yaml --set gpus=2000 --backend lookalike", 4, "1 0 1 0", "2000"},
      {"run sum.yaml >/dev/full", 4, "2 0 1 0", "cannot write the output"},
      {"run assumes.yaml --backend lookalike", 3, "1 0 0 1", "--force"},
      {"run assumes.yaml --backend mock,lookalike", 0, "2 0 0 1", "--force"},
      {"check sum.yaml hang.yaml", 1, "2 1 0 0", "replay: rehearse run hang.yaml --schedule"},
      {"check sum.yaml --max-steps 1", 3, "1 0 0 1", "inconclusive"},
      {"check $SOURCE/scenarios/hang.yaml bad.yaml", 2, "2 0 1 0", "PASS  hang"},
  };
  write_samples();
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    shell_expecting(rows[i].status, "rm -f out.xml; rehearse %s --junit out.xml", rows[i].words);
    assert_cases(rows[i].cases);
    assert_contains(xpath("string(/)"), rows[i].text);
  }
}

// Each run is as the scenario expects, so only the comparison can fail.
static void a_disagreement_is_a_failure(void **state) {
  write_file("s.yaml", "scenario: 1\ndevices: 2\nbuffers: {x: {count: 1, init: 1}}\n"
                       "thunks: [all_reduce: {in: x}]\nexpect: {outcome: [completed, error]}\n");
  shell_expecting(1, "rehearse run s.yaml --backend mock,stub --junit out.xml");
  assert_cases("3 1 0 1");
  assert_string_equal(xpath("string(//failure/@message)"), "it differs from the run on mock");
}

static void each_case_has_a_name_of_its_own(void **state) {
  write_samples();
  shell_expecting(1, "rehearse run sum.yaml hang.yaml --set count=1,2 --backend sim --repeat 2 "
                     "--junit out.xml");
  assert_string_equal(xpath("//testcase[not(skipped)]/@name"),
                      " name=\"sum (count=1) on sim\"\n name=\"sum (count=1) on sim #2\"\n"
                      " name=\"sum (count=2) on sim\"\n name=\"sum (count=2) on sim #2\"\n"
                      " name=\"hang on sim\"\n name=\"hang on sim #2\"");
  assert_string_equal(xpath("string(//testsuite[2]/testcase/@file)"), "hang.yaml");
  assert_contains(xpath("string(//failure/@message)"), "deadlock: ");
}

static void any_name_gives_well_formed_xml(void **state) {
  write_file("\xff\xed\xa0\x80&.yaml", "scenario: [");
  write_file("odd.yaml", "scenario: 1\ndevices: 1\nthunks: [sync: {}]\n"
                         "name: \"<a b=\\\"'&amp;]]>\\x01\\n\\uffff\\u00e9[[ATTACHMENT|x]]\"\n");
  shell_expecting(2, "rehearse run *.yaml --junit out.xml");
  assert_cases("2 0 1 0");
  assert_string_equal(xpath("string(//testcase[system-out]/@classname)"),
                      "<a b=\"'&amp;]]>\\x01\\x0a\\uffff\xc3\xa9[ [ATTACHMENT|x]]");
  assert_string_equal(xpath("string(//testcase[error]/@file)"), "\\xff\\xed\\xa0\\x80&.yaml");
}

static void a_trace_has_every_run(void **state) {
  write_samples();
  const char *both =
      shell_expecting(1, "rehearse run sum.yaml hang.yaml --backend sim --trace t.json >&2;"
                         "status=$?; cat t.json; exit $status")
          .out;
  json_t *trace = json_loads(both, 0, NULL);
  assert_true(json_array_size(json_object_get(trace, "traceEvents")) > 0);
  json_decref(trace);
  assert_contains(both, "total");
  assert_contains(both, "hang");
  assert_string_equal(shell_expecting(0, "rehearse show sim --trace u.json >&2 && cat u.json").out,
                      both);
  assert_null(
      strstr(shell_expecting(0, "rehearse show --trace u.json >&2; cat u.json").out, "total"));
  assert_contains(shell_expecting(2, "rehearse run bad.yaml --trace t.json").err, "not written");
  assert_string_equal(shell("cat t.json").out, both);
}

static void a_bad_path_is_refused_before_any_run(void **state) {
  static const char *const rows[][2] = {
      {"run sum.yaml --junit absent/out.xml", "cannot write there"},
      {"run sum.yaml --trace /proc/t.json", "cannot write there"},
      {"check sum.yaml --junit .", "name a file"},
      {"check sum.yaml --junit -", "name a file"},
      {"run sum.yaml --junit link", "would overwrite sum.yaml"},
      {"run . --trace ./sum.yaml", "would overwrite"},
      {"run --junit *.yaml", "would overwrite a scenario"},
      {"run uses.yaml --trace cluster", "would overwrite a scenario or a machine"},
      {"run sum.yaml --junit out --trace ./out", "would overwrite"},
      {"check sum.yaml --junit out --schedule out", "would overwrite"},
      {"run sum.yaml --junit new.db --db ./new.db", "would overwrite ./new.db"},
      {"run sum.yaml --junit old.db-journal --db old.db", "would overwrite old.db-journal"},
      {"run sum.yaml --junit old.db", "would overwrite the database"},
      {"show --db old.db --trace old.db", "would overwrite old.db"},
      {"exec -o sum.yaml -- cat sum.yaml", "would overwrite sum.yaml"},
      {"exec -o new.db --db new.db -- echo ran", "would overwrite new.db"},
  };
  write_sum();
  write_file("cluster", "machine: 1\npreset: h100\n");
  write_file("uses.yaml", "scenario: 1\ndevices: 1\nmachine: cluster\nthunks: [sync: {}]\n");
  shell_expecting(0, "ln -s sum.yaml link && rehearse run sum.yaml --db old.db");
  const char *before = shell("cksum * 2>&1").out;
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    const reply printed = shell_expecting(2, "rehearse %s", rows[i][0]);
    assert_contains(printed.err, rows[i][1]);
    assert_string_equal(printed.out, "");
  }
  assert_string_equal(shell("cksum * 2>&1").out, before);
  shell_expecting(0, "rehearse run sum.yaml --junit results/out.xml && test -s results/out.xml");
}

static void a_failed_write_leaves_the_old_file(void **state) {
  write_sum();
  write_file("old", "precious");
  shell_expecting(0, "rehearse run sum.yaml --backend sim");
  shell_expecting(4, "ulimit -f 1; rehearse show --trace old >/dev/null");
  shell_expecting(2, "rehearse exec -o old -- ./missing");
  assert_string_equal(shell("cat old*").out, "precious");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(junit_agrees_with_the_exit_status),
      shell_test(a_disagreement_is_a_failure),
      shell_test(each_case_has_a_name_of_its_own),
      shell_test(any_name_gives_well_formed_xml),
      shell_test(a_trace_has_every_run),
      shell_test(a_bad_path_is_refused_before_any_run),
      shell_test(a_failed_write_leaves_the_old_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
