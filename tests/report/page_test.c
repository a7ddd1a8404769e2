// What goes into a page. pages.py looks at how a browser draws it.
#include "report/html/source_excerpt.h"
#include "store/statement.h"
#include "support/database.h"
#include "support/json_match.h"

#define HANG "$SOURCE/scenarios/hang.yaml"
#define GALLERY "$SOURCE/scenarios/gallery/"

// The data of the page that `report` writes. Valid until the test ends.
static json_t *page_of(const char *selectors) {
  shell_expecting(0, "rehearse report %s -o page.html && test $(wc -c <page.html) -lt 5000000",
                  selectors);
  const reply data =
      shell_expecting(0, "grep -F 'id=\"data\">' page.html | cut -d'>' -f2- | cut -d'<' -f1");
  return json_array_get(json_lines(data), 0);
}

static json_t *at(const json_t *object, const char *list, size_t index) {
  return json_array_get(json_object_get(object, list), index);
}

static json_t *timeline_of(const json_t *page, size_t run) {
  const char *id = rh_row_text(at(page, "runs", run), "run");
  return json_object_get(json_object_get(json_object_get(page, "details"), id), "timeline");
}

static json_int_t integer_of(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

// The pattern has ' in place of ".
static void assert_matches(json_t *value, const char *pattern) {
  char *text = json_dumps(value, JSON_ENCODE_ANY);
  require(text, "nothing is there to match %s", pattern);
  write_file("value.json", text);
  free(text);
  assert_lines(shell_expecting(0, "echo '{\"it\":' | cat - value.json | tr -d '\\n'; echo '}'"),
               rh_format("{'it': %s}", pattern).text);
}

static void it_takes_the_latest_or_what_is_named(void **state) {
  shell_expecting(1, "rehearse run " HANG " --set steps=0;"
                     " rehearse run " HANG " --set steps=0");
  shell_expecting(0, "rehearse run " HANG " --tag kept --backend mock,sim");
  assert_lines(
      shell_expecting(0, "rehearse report -o page.html --json"),
      "{'output': 'page.html', 'runs': 3, 'timelines': 3, 'curves': 0, 'left_out': ['1"
      " earlier run with the scenario, parameters, backend, machine, options and tag of a later"
      " one, of which 1 failed']}");
  assert_matches(json_object_get(page_of(""), "runs"),
                 "[{'passed': 0}, {'backend': 'sim', 'machine': 'h100'}, {'backend': 'mock'}]");
  assert_matches(page_of("kept sim"),
                 "{'runs': [{'tag': 'kept'}, {'tag': 'kept'}],"
                 " 'left_out': ['2 other runs in the database, of which 2 failed']}");
}

static void a_refusal_spares_the_old_page_and_the_database(void **state) {
  assert_contains(shell_expecting(2, "rehearse report -o page.html").err, "has no runs");
  shell_expecting(0, "test ! -e results && rehearse run " HANG " && cp " DATABASE " before.db"
                     " && ln -s " DATABASE " link.html && echo old >page.html");
  assert_contains(shell_expecting(2, "rehearse report").err, "-o report.html");
  assert_contains(shell_expecting(2, "rehearse report mock absent -o page.html").err, "'absent'");
  assert_contains(shell_expecting(2, "rehearse report -o link.html").err, "would overwrite");
  assert_contains(shell_expecting(2, "rehearse report -o nowhere/page.html").err, "nowhere");
  assert_string_equal(shell_expecting(0, "cmp before.db " DATABASE " && cat page.html").out,
                      "old\n");
}

static void the_page_can_go_to_standard_output(void **state) {
  shell_expecting(0, "rehearse run " HANG " && rehearse report -o page.html");
  assert_contains(shell_expecting(0, "rehearse report -o - | cmp - page.html && test ! -e -").err,
                  "wrote standard output");
  assert_contains(shell_expecting(2, "rehearse report -o - --json").err, "both want");
}

// The stub ends in an error. A run with other values is passed off as one on mpi.
static void backends_that_differ_are_named(void **state) {
#define SUM(init)                                                                       \
  "scenario: 1\nparams: {n: 1}\ndevices: 2\nbuffers: {x: {count: 1, init: " init "}}\n" \
  "thunks: [all_reduce: {in: x}]\nexpect: {outcome: [completed, error]}\n"
  write_file("s.yaml", SUM("n"));
  shell_expecting(0,
                  "rehearse run s.yaml --backend mock,sim; rehearse run s.yaml --set n=2 --tag 2;"
                  " rehearse check s.yaml");
  write_file("s.yaml", SUM("3"));
  shell_expecting(0, "rehearse run s.yaml --backend stub --tag edited");
  assert_matches(page_of(""), "{'differences': []}");
  alter(DATABASE, "UPDATE runs SET backend = 'mpi', parameters = replace(parameters, '2', '1')"
                  " WHERE tag = '2'");
  shell_expecting(0, "rehearse run s.yaml --tag edited");
  const json_t *page = page_of("");
  assert_int_equal(json_array_size(json_object_get(page, "differences")), 2);
  assert_matches(at(page, "differences", 0), "{'a': {'backend': 'stub'}, 'b': {'backend': 'mock'},"
                                             " 'what': 'the outcome is error against completed'}");
  assert_contains(rh_row_text(at(page, "differences", 1), "what"),
                  "x[0] on device 0 is 2 against 4");
}

static void the_wait_graph_is_recorded_with_its_edges(void **state) {
  write_file("ring.yaml", "scenario: 1\ndevices: 100\nbuffers: {x: {count: 1}}\n"
                          "thunks: [send: {in: x, peer: (rank + 1) % ranks},\n"
                          "         recv: {out: x, peer: (rank + 99) % ranks}]\n"
                          "assume: {first_use_blocks_host: false}\n");
  shell_expecting(1, "rehearse run ring.yaml " GALLERY "recovery.broken.yaml");
#define WAITS(scenario)                                                                     \
  "SELECT replace(waits.devices || ' ' || coalesce(actor, state) || ' ' || is_cause || ' '" \
  " || awaits, ',', '+') FROM waits JOIN runs ON id = run_id WHERE scenario = '" scenario   \
  "' ORDER BY sequence"
  assert_answer(WAITS("ring"), "0 stream main 1 [1]\n1 stream main 1 [2]\n2 stream main 1 [3]\n"
                               "3 stream main 1 [4]\n4 stream main 1 [5]\n5 stream main 1 [6]\n"
                               "6-99 stream main 1 [0+6]\n0-99 host 0 [0+1+2+3+4+5+6]");
  assert_answer(WAITS("recovery.broken"),
                "3 was killed 1 []\n1-2 stream main 0 [0+4]\n0-2 host 0 [1+3]\n"
                "0 stream main 0 [1]\n0 aborted the communicator 0 []");
}

static void too_many_ways_are_summed_up(void **state) {
  shell_expecting(1, "{ printf 'scenario: 1\\ndevices: 41\\nbuffers: {x: {count: 1}}\\nthunks:\\n';"
                     " seq 40 | sed 's/.*/- all_reduce: {in: x, when: device == &}/'; } >each.yaml;"
                     " rehearse run each.yaml");
  assert_answer(
      "SELECT count(*), max(sequence || ' ' || iif(sequence = 23, state, NULL)) FROM waits",
      "24,23 19 more waits");
  const json_t *timeline = timeline_of(page_of(""), 0);
  assert_int_equal(json_array_size(json_object_get(timeline, "classes")), 40);
  assert_int_equal(integer_of(timeline, "devices_left_out"), 0);
}

static void devices_are_classed_by_their_times(void **state) {
  write_file("drift.yaml", "scenario: 1\nparams: {gpus: 64, drift: 0}\ndevices: gpus\n"
                           "buffers: {x: {count: 1}}\nthunks:\n"
                           "- compute: {time: 1ms + 1ms * (device == 5) + drift * device}\n"
                           "- all_reduce: {in: x}\n");
  shell_expecting(0, "rehearse run drift.yaml --backend sim --set gpus=8,64 --set drift=0,10");
  const json_t *page = page_of("");
  size_t checked = 0;
  for (size_t i = 0; i < 4; i++) {
    const json_t *parameters = json_object_get(at(page, "runs", i), "parameters");
    json_t *timeline = timeline_of(page, i);
    json_t *classes = json_object_get(timeline, "classes");
    if (integer_of(parameters, "gpus") == 8) {
      assert_int_equal(json_array_size(classes), 8);
    } else if (integer_of(parameters, "drift") == 0) {
      assert_matches(timeline,
                     "{'spread': 0, 'classes': [{'devices': 'devices 0-4,6-63', 'count': 63},"
                     " {'devices': 'device 5'}]}");
      checked++;
    } else {
      assert_in_range(json_array_size(classes), 3, 8);
      assert_in_range(integer_of(timeline, "spread"), 10, 630);
      assert_matches(json_array_get(classes, 1), "{'devices': 'device 5'}");
      checked++;
    }
  }
  assert_int_equal(checked, 2);
}

// Each stage starts when the one before it has ended.
static void stages_with_the_same_ops_stay_apart(void **state) {
  write_file("stages.yaml", "scenario: 1\ndevices: 100\n"
                            "thunks: [sleep: {time: 1ms * (device + 1)}, compute: {time: 1ms}]\n");
  shell_expecting(0, "rehearse run stages.yaml --backend sim");
  const json_t *timeline = timeline_of(page_of(""), 0);
  assert_int_equal(json_array_size(json_object_get(timeline, "classes")), 100);
  assert_matches(at(timeline, "classes", 99),
                 "{'devices': 'device 99', 'rows': [{'is_overview': true, 'tracks': 2}]}");
}

static void a_large_run_has_every_class_to_its_end(void **state) {
  write_file("large.yaml", "scenario: 1\ndevices: 512\nbuffers: {x: {count: 1}}\nthunks:\n"
                           "- repeat: {times: 300, do: [compute: {time: 1ms * (1 + device / 128)},"
                           " all_reduce: {in: x}]}\n");
  shell_expecting(0, "rehearse run large.yaml --backend sim --trace trace.json");
  json_t *timeline = timeline_of(page_of(""), 0);
  assert_matches(timeline, "{'classes': [{'devices': 'devices 0-127'}, {'count': 128},"
                           " {'count': 128}, {'devices': 'devices 384-511'}]}");
  assert_null(json_object_get(timeline, "sample"));
  for (size_t i = 0; i < 4; i++)
    assert_int_equal(
        json_array_size(json_object_get(at(at(timeline, "classes", i), "rows", 0), "bars")), 1200);
  shell_expecting(0, "grep -q ', for devices 384-511' trace.json && ! grep 'ops kept' trace.json");
}

// The figures are made up.
static void files_of_two_clusters_are_two_curves(void **state) {
  write_file("slow.log",
             "1048576 262144 float sum -1 104.86 10.00 17.50 0 104.86 10.00 17.50 0\n"
             "4194304 1048576 float sum -1 419.43 10.00 17.50 0 419.43 10.00 17.50 0\n");
  write_file("fast.log", "1048576 262144 float sum -1 52.43 20.00 35.00 0 52.43 20.00 35.00 0\n"
                         "2097152 524288 float sum -1 104.86 20.00 35.00 0 104.86 20.00 35.00 0\n");
  shell_expecting(0, "for log in slow.log fast.log; do rehearse import $log --devices 8"
                     " --gpus-per-node 8 --collective all_reduce || exit; done");
  json_t *page = page_of("");
  assert_matches(page, "{'runs': [], 'left_out': [], 'curves': [{'file': 'fast.log'},"
                       " {'file': 'slow.log', 'clock': 'gpu', 'size_count': 2}]}");
  const json_t *point = at(at(page, "curves", 1), "points", 1);
  assert_in_range(100 * json_number_value(json_array_get(point, 1)), 1749, 1751);
}

static void a_long_scenario_shows_the_lines_that_a_message_names(void **state) {
  shell_expecting(
      1, "{ printf 'scenario: 1\\ndevices: 1\\nthunks:\\n'; yes -- '- sync: {}' | head -300;"
         " echo '- sleep: {time: 1 / device}'; } >long.yaml; rehearse run long.yaml");
  const json_t *page = page_of("");
  const json_t *detail =
      json_object_get(json_object_get(page, "details"), rh_row_text(at(page, "runs", 0), "run"));
  assert_matches(at(detail, "involved", 0), "{'line': 304}");
  assert_matches(at(detail, "lines", 35), "[304, '- sleep: {time: 1 / device}']");
}

// Every '<' takes six bytes in a page.
static void a_page_is_small_whatever_the_database_holds(void **state) {
  shell_expecting(0, "rehearse run " HANG " --backend sim --set gpus=2 --set steps=200");
  alter(
      DATABASE,
      "CREATE TEMP TABLE copy AS WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n"
      " WHERE i < 2500) SELECT i, printf('%08d', i) AS new FROM n;"
      "INSERT INTO runs SELECT new, recorded_at, new, printf('%.60c', '<'), scenario_hash, path,"
      " parameters, backend, seed, NULL, devices, outcome, printf('%.4000c', '<'), i <> 7, clock,"
      " time_us, setup_us, op_count, ops_sample, versions, hardware,"
      " iif(i = 7, 'failed', 'passed'), scenario_file, options, NULL, NULL,"
      " set_parameters, derived_parameters, NULL, NULL, NULL FROM runs, copy;"
      "INSERT INTO thunks SELECT new, thunk, program, line, kind, name, clique, calls, mean_bytes,"
      " mean_us, waiting_us, min_us, max_us, source FROM thunks, copy WHERE i = 7;"
      "INSERT INTO ops SELECT '00000007', sequence + 1000 * i, device, stream, thunk, line, kind,"
      " name, iteration, clique, ranks, bytes, enqueued_us, started_us + i * 1e6,"
      " arrived_us + i * 1e6, coalesce(finished_us, started_us) + i * 1e6 FROM ops, copy"
      " WHERE i < 8;"
      "UPDATE runs SET parameters = json_object('huge', printf('%.2000000c', '<'))"
      " WHERE id = '00002500'");
  const json_t *page = page_of("");
  assert_matches(at(page, "runs", 0), "{'run': '00000007'}");
  assert_non_null(timeline_of(page, 0));
  const size_t listed = json_array_size(json_object_get(page, "runs"));
  assert_in_range(listed, 1000, 1999);
  assert_contains(json_string_value(at(page, "left_out", 0)),
                  rh_format("%zu runs that the table has no room for", 2501 - listed).text);
  assert_contains(json_string_value(at(page, "left_out", 1)),
                  rh_format("%zu timelines", listed - 60).text);
}

static void assert_excerpt(const char *source, json_int_t marked_line, size_t index,
                           const char *line, size_t kept, size_t all) {
  json_t *marked = json_pack("[{s:I}]", "line", marked_line);
  json_t *lines = json_array();
  size_t count;
  assert_ok(rh_page_add_excerpt(source, marked, lines, &count));
  assert_int_equal(count, all);
  assert_int_equal(json_array_size(lines), kept);
  assert_matches(json_array_get(lines, index), line);
  json_decref(marked);
  json_decref(lines);
}

static void lines_are_counted_as_yaml_counts_them(void **state) {
  const char *saved = "\xef\xbb\xbfone\r\ntwo\rthree\xc2\x85\xc2\xb5s\xe2\x80\xa8\nsix";
  assert_excerpt(saved, 0, 0, "[1, 'one']", 6, 6);
  assert_excerpt(saved, 0, 3, "[4, '\xc2\xb5s']", 6, 6);
  assert_excerpt(shell_expecting(0, "seq 1000").out, 500, 30, "[495, '495']", 41, 1000);
  // The cut falls inside a character.
  const char *wide = shell_expecting(0, "printf x; yes \xc2\xb5 | head -200 | tr -d '\\n'").out;
  json_t *lines = json_array();
  size_t count;
  assert_ok(rh_page_add_excerpt(wide, NULL, lines, &count));
  assert_int_equal(json_string_length(json_array_get(json_array_get(lines, 0), 1)), 299 + 4);
  json_decref(lines);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(it_takes_the_latest_or_what_is_named),
      shell_test(a_refusal_spares_the_old_page_and_the_database),
      shell_test(the_page_can_go_to_standard_output),
      shell_test(backends_that_differ_are_named),
      shell_test(the_wait_graph_is_recorded_with_its_edges),
      shell_test(too_many_ways_are_summed_up),
      shell_test(devices_are_classed_by_their_times),
      shell_test(stages_with_the_same_ops_stay_apart),
      shell_test(a_large_run_has_every_class_to_its_end),
      shell_test(files_of_two_clusters_are_two_curves),
      shell_test(a_long_scenario_shows_the_lines_that_a_message_names),
      shell_test(a_page_is_small_whatever_the_database_holds),
      shell_test(lines_are_counted_as_yaml_counts_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
