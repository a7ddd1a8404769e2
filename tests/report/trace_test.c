#include <math.h>

#include "base/text.h"
#include "report/chrome_trace.h"
#include "support/database.h"

static json_t *trace;

static int leave(void **state) {
  json_decref(trace);
  trace = NULL;
  return leave_scratch_folder(state);
}

#define trace_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave)

// The events of the runs that a command line records.
static const json_t *trace_of(const char *arguments) {
  const json_t *runs = json_lines(shell("rehearse run %s --json", arguments));
  const char *ids[8];
  size_t count = 0;
  for (size_t i = 0; i < json_array_size(runs); i++)
    if (json_object_get(json_array_get(runs, i), "op_count"))
      ids[count++] = json_string_value(json_object_get(json_array_get(runs, i), "run"));
  require(count > 0, "nothing ran: %s", arguments);
  rh_store store;
  rh_arena arena = {0};
  const char *text;
  assert_ok(rh_store_open(&store, DATABASE, RH_STORE_READ));
  assert_ok(rh_chrome_trace(&store, ids, count, &arena, &text));
  json_error_t error;
  trace = json_loads(text, JSON_REJECT_DUPLICATES, &error);
  rh_store_close(&store);
  rh_arena_free(&arena);
  require(trace, "line %d: %s", error.line, error.text);
  return json_object_get(trace, "traceEvents");
}

static const char *text_of(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static double number_of(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

// The name of the event's "process" or "thread".
static const char *owner_of(const json_t *events, const json_t *event, const char *kind) {
  const char *id = *kind == 'p' ? "pid" : "tid";
  for (size_t i = 0; i < json_array_size(events); i++) {
    const json_t *other = json_array_get(events, i);
    if (strcmp(text_of(other, "name"), rh_format("%s_name", kind).text) == 0 &&
        number_of(other, id) == number_of(event, id))
      return text_of(json_object_get(other, "args"), "name");
  }
  return "";
}

// The first event of that name, in a process whose name starts with `process`; or NULL.
static const json_t *find(const json_t *events, const char *process, const char *thread,
                          const char *name) {
  for (size_t i = 0; i < json_array_size(events); i++) {
    const json_t *event = json_array_get(events, i);
    if (strcmp(text_of(event, "name"), name) == 0 &&
        strncmp(owner_of(events, event, "process"), process, strlen(process)) == 0 &&
        strcmp(owner_of(events, event, "thread"), thread) == 0)
      return event;
  }
  return NULL;
}

static void waiting_is_told_from_transfer(void **state) {
  write_file("late.yaml", "scenario: 1\ndevices: 2\n"
                          "buffers: {x: {type: f32, count: 256}}\n"
                          "thunks:\n"
                          "  - sleep: {time: 1ms, when: device == 1}\n"
                          "  - all_reduce: {name: '</script>\"\\', in: x, stream: comm}\n");
  const json_t *events = trace_of("late.yaml --backend sim");
  const json_t *call = find(events, "device 0", "stream comm", "all_reduce </script>\"\\");
  const json_t *waiting = find(events, "device 0", "stream comm", "waiting");
  const json_t *transfer = find(events, "device 0", "stream comm", "transfer");
  assert_true(call && waiting && transfer);
  assert_true(fabs(number_of(waiting, "dur") - 1000) < 0.001);
  assert_true(fabs(number_of(transfer, "ts") - number_of(call, "ts") - 1000) < 0.001);
  assert_true(fabs(number_of(call, "dur") - number_of(transfer, "dur") - 1000) < 0.001);
  assert_null(find(events, "device 1", "stream comm", "waiting"));
  const json_t *arguments = json_object_get(call, "args");
  assert_true(number_of(arguments, "line") == 6 && number_of(arguments, "bytes") == 1024);
  assert_string_equal(text_of(arguments, "clique"), "world");
  assert_contains(owner_of(events, call, "process"), "(simulated clock)");
  const json_t *sleep = find(events, "device 1", "host", "sleep");
  assert_true(json_is_true(json_object_get(json_object_get(sleep, "args"), "critical")));
  assert_true(
      number_of(find(events, "device 1", "host", "enqueue all_reduce </script>\"\\"), "ts") > 1000);
}

static void a_hang_shows_what_never_ended(void **state) {
  const json_t *events = trace_of(
      "$SOURCE/scenarios/gallery/ungrouped-ring.broken.yaml --assume first_use_blocks_host=false");
  assert_true(number_of(find(events, "device 2", "stream main", "send (never finished)"), "dur") >
              0);
  assert_non_null(find(events, "device 2", "host", "enqueue recv (never started)"));
  assert_null(find(events, "device 2", "stream main", "transfer"));
  assert_contains(owner_of(events, find(events, "run ", "outcome", "deadlock"), "process"),
                  "on mock (host clock)");
  assert_non_null(find(events, "run ", "finding 1",
                       "deadlock: wait cycle: device 0 stream main -> device 1 stream main -> "
                       "device 2 stream main -> device 0 stream main"));
}

static void a_sample_is_announced(void **state) {
  // A run that is really sampled has over 100,000 ops.
  shell_expecting(0, "rehearse run $SOURCE/scenarios/hang.yaml");
  alter(DATABASE, "CREATE TRIGGER sample AFTER INSERT ON runs"
                  " BEGIN UPDATE runs SET ops_sample = 'the ops of one device in 3'; END");
  const json_t *events = trace_of("$SOURCE/scenarios/gallery/ungrouped-ring.fixed.yaml");
  assert_contains(owner_of(events, find(events, "run ", "outcome", "completed"), "process"),
                  "the ops of one device in 3");
}

static void a_culprit_with_no_ops_is_there(void **state) {
  write_file("s.yaml", "scenario: 1\ndevices: 3\nbuffers: {x: {count: 1}}\n"
                       "thunks: [all_reduce: {in: x, when: device != 1}]\n");
  assert_non_null(find(trace_of("s.yaml"), "device 1 of", "culprit", "no op was recorded"));
}

// In whole nanoseconds, as a reader gets them that drops the fraction and one that rounds it.
static void assert_nesting(const json_t *events, double (*whole)(double)) {
  double ends[8];
  size_t depth = 0;
  double thread = 0;
  double latest_start = 0;
  for (size_t i = 0; i < json_array_size(events); i++) {
    const json_t *event = json_array_get(events, i);
    if (strcmp(text_of(event, "ph"), "X") != 0)
      continue;
    const double start = whole(1000 * number_of(event, "ts"));
    const double end = start + whole(1000 * number_of(event, "dur"));
    if (number_of(event, "tid") != thread)
      depth = 0;
    else
      require(start >= latest_start, "event %zu is out of order", i);
    thread = number_of(event, "tid");
    latest_start = start;
    while (depth && ends[depth - 1] <= start)
      depth--;
    const bool is_phase = !json_object_get(event, "args");
    require(depth == is_phase && (!depth || end <= ends[depth - 1]), "event %zu overlaps", i);
    ends[depth++] = end;
  }
}

static void slices_nest_even_in_a_group(void **state) {
  const json_t *events = trace_of("$SOURCE/scenarios/pipeline-1f1b.yaml --backend sim,mock"
                                  " $SOURCE/scenarios/gallery/ungrouped-ring.fixed.yaml"
                                  " $SOURCE/scenarios/gallery/two-threads.broken.yaml");
  assert_nesting(events, trunc);
  assert_nesting(events, round);
  assert_non_null(find(events, "device 1", "stream main #2", "recv"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      trace_test(waiting_is_told_from_transfer), trace_test(a_hang_shows_what_never_ended),
      trace_test(a_sample_is_announced),         trace_test(a_culprit_with_no_ops_is_there),
      trace_test(slices_nest_even_in_a_group),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
