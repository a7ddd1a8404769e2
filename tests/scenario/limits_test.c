// A file past a limit is refused with the limit's name, before it can take much time or memory.
#include "refusal.h"
#include "support/shell.h"

#define SMALL_SCENARIO "scenario: 1\ndevices: 1\nthunks: [sync: {}]\n"
#define MILLION_DEVICES "scenario: 1\ndevices: 1048576\nthunks: []\n"

// AddressSanitizer reserves terabytes of address space, and is too slow for inputs that are long
// enough to tell linear time from quadratic.
#ifdef RH_SANITIZED
#define CAPS "ulimit -t 60; "
#define MANY 2000
#else
#define CAPS "ulimit -t 10; ulimit -v 500000; "
#define MANY 60000
#endif

static void add_copies(rh_string_builder *text, const char *piece, int count) {
  for (int i = 0; i < count; i++)
    rh_append(text, "%s", piece);
}

// Runs the program on the text as test.yaml. The caps are far above what it needs, and far below
// what the text would take if the limit or the bound under test were gone.
static reply run_capped(int status, const rh_string_builder *text, const char *options) {
  require(!text->failed, "out of memory");
  write_file("test.yaml", text->data);
  rh_arena_free(text->arena);
  return shell_expecting(status, CAPS "rehearse run test.yaml %s 2>&1", options);
}

static void assert_past(const rh_string_builder *text, const char *limit) {
  assert_contains(run_capped(2, text, "").out, limit);
}

static rh_string_builder text_from(rh_arena *arena, const char *opening) {
  rh_string_builder text = {.arena = arena};
  rh_append(&text, "%s", opening);
  return text;
}

// Lines of `before`, a number that counts up, and `after`.
static void add_numbered(rh_string_builder *text, const char *before, const char *after,
                         int count) {
  for (int i = 0; i < count; i++)
    rh_append(text, "%s%d%s\n", before, i, after);
}

static void input_past_256_mib_is_refused_even_if_it_never_ends(void **state) {
  static const char *const commands[] = {
      "truncate -s 268435457 large.yaml && rehearse run large.yaml",
      "rehearse run test.yaml --schedule large.yaml",
      "rehearse run test.yaml --backend sim --machine large.yaml",
      "mkfifo pipe; cat /dev/zero >pipe & rehearse run pipe",
  };
  write_file("test.yaml", SMALL_SCENARIO);
  for (size_t i = 0; i < RH_LENGTH(commands); i++)
    assert_contains(shell_expecting(2, CAPS "%s", commands[i]).err,
                    ":1:1: the file is past the size limit of 256 MiB");
}

static void a_pipe_longer_than_its_first_buffer_is_read_whole(void **state) {
  write_file("end.yaml", SMALL_SCENARIO);
  shell_expecting(0, "(yes '# padding' | head -n 100000; cat end.yaml) | rehearse run /dev/stdin");
}

static void nesting_ends_at_128(void **state) {
  for (int lists = 127; lists <= 128; lists++) {
    rh_string_builder text = {.arena = &(rh_arena){0}};
    rh_append(&text, SMALL_SCENARIO "name: ");
    add_copies(&text, "[", lists);
    add_copies(&text, "]", lists);
    assert_past(&text, lists == 128 ? "nesting limit of 128" : "'name' is a list");
  }
}

static void brackets_that_never_close_meet_the_nesting_limit(void **state) {
  rh_string_builder text = {.arena = &(rh_arena){0}};
  add_copies(&text, "[[[[[[[[[[", 100000);
  assert_past(&text, "test.yaml:1:129: the file is past the nesting limit of 128");
}

static void aliases_count_toward_nesting(void **state) {
  rh_string_builder text = {.arena = &(rh_arena){0}};
  rh_append(&text, "a0: &a0 []\n");
  for (int level = 1; level < 200; level++)
    rh_append(&text, "a%d: &a%d [*a%d]\n", level, level, level - 1);
  assert_past(&text, "test.yaml:128:14: the file is past the nesting limit of 128");
}

static void alias_bombs_meet_the_node_limit(void **state) {
  static const char *const brackets[][2] = {{"[", "]"}, {"{k: {<<: [", "]}}"}};
  for (size_t form = 0; form < RH_LENGTH(brackets); form++) {
    rh_string_builder text = {.arena = &(rh_arena){0}};
    rh_append(&text, "a0: &a0 {k: 1}\n");
    for (int level = 1; level < 30; level++) {
      rh_append(&text, "a%d: &a%d {", level, level);
      for (int key = 0; key < 10; key++)
        rh_append(&text, "k%d: %s*a%d%s, ", key, brackets[form][0], level - 1, brackets[form][1]);
      rh_append(&text, "}\n");
    }
    assert_past(&text, "limit of 10 million nodes");
  }
}

static void expressions_have_a_nesting_limit_too(void **state) {
  rh_string_builder text = {.arena = &(rh_arena){0}};
  rh_append(&text, SMALL_SCENARIO "processes: ");
  add_copies(&text, "(", 10000);
  assert_past(&text, "this expression is past the nesting limit of 128");
  text = text_from(text.arena, SMALL_SCENARIO "buffers: {x: {count: 1");
  add_copies(&text, "+device", 5000);
  rh_append(&text, "}}");
  assert_past(&text, "this expression is past the limit of 4096 chained operators");
}

static void a_number_may_have_400_digits(void **state) {
  rh_string_builder text = text_from(&(rh_arena){0}, SMALL_SCENARIO "processes: ");
  rh_append(&text, "%0400d", 1);
  run_capped(0, &text, "");
  text = text_from(text.arena, SMALL_SCENARIO "processes: ");
  rh_append(&text, "%0401d", 1);
  assert_past(&text, "this number has more than 400 digits");
}

static void aliases_of_a_long_text_meet_the_size_limit(void **state) {
  rh_string_builder text =
      text_from(&(rh_arena){0}, "scenario: 1\ndevices: 1\ndescription: &long ");
  add_copies(&text, "xxxxxxxxxx", 10000);
  rh_append(&text, "\nthunks:\n- &step {sync: {name: *long}}\n");
  add_copies(&text, "- *step\n", 30000);
  assert_past(&text, "with aliases expanded, the file is past the size limit of 256 MiB");
}

static void tag_directives_have_a_limit(void **state) {
  rh_string_builder text = {.arena = &(rh_arena){0}};
  add_numbered(&text, "%TAG !t", "! u", 200000);
  assert_past(&text, "past the limit of 1000 %TAG directives");
}

static void groups_and_splits_have_limits(void **state) {
  rh_string_builder text = text_from(&(rh_arena){0}, SMALL_SCENARIO
                                     "cliques: {a: '[1048576,1048576]<=[1048576,1048576]'}");
  assert_past(&text, "these groups are past the device limit of 1048576");
  text = text_from(text.arena, SMALL_SCENARIO "cliques: {a: 'mesh[x=1048576,y=4096] {x}'}");
  assert_past(&text, "these groups are past the device limit of 1048576");
  text = text_from(text.arena, SMALL_SCENARIO "cliques:\n  c0: {}\n");
  for (int i = 0; i < 65; i++)
    rh_append(&text, "  c%d: {split_from: c%d}\n", i + 1, i);
  assert_past(&text, "past the limit of 64 splits in a row");
}

static void work_for_each_of_a_million_devices_is_added_up_first(void **state) {
  static const struct {
    const char *opening, *before, *after, *closing, *limit;
  } rows[] = {
      {"cliques:\n", "  c", ": '[524288,2]<=[1048576]'", "", "limit of 2^28 members"},
      {"cliques:\n", "  c", ": {groups: [[0]], mode: cross_partition}", "",
       "limit of 2^28 members"},
      {"buffers:\n", "  b", ": {count: device}", "", "limit of 2^32"},
      {"buffers: {x: {count: 5000, init: [\n", "", ",", "]}}", "limit of 2^32"},
      {"buffers: {x: {count: 'min(\n", "device + ", ",", "0)'}}", "limit of 2^32"},
      {"buffers: {x: {count: 1}}\nexpect: {buffers: {x: [\n", "equals: ", ",", "]}}",
       "limit of 2^32"},
  };
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    rh_string_builder text = text_from(&(rh_arena){0}, MILLION_DEVICES);
    rh_append(&text, "%s", rows[i].opening);
    add_numbered(&text, rows[i].before, rows[i].after, 5000);
    rh_append(&text, "%s", rows[i].closing);
    assert_past(&text, rows[i].limit);
  }
}

// The last line is wrong, so that all is read and nothing runs.
static void many_keys_and_small_cliques_are_read_quickly(void **state) {
  rh_string_builder text = text_from(&(rh_arena){0}, MILLION_DEVICES "params:\n");
  add_numbered(&text, "  p", ": 1", MANY);
  rh_append(&text, "cliques:\n");
  add_numbered(&text, "  c", ": [[0, 1]]", MANY / 20);
  rh_append(&text, "acquire: never\n");
  assert_past(&text, "unknown way to acquire 'never'");
}

static void so_do_long_chains_of_programs_and_many_faults(void **state) {
  rh_string_builder text = text_from(&(rh_arena){0}, "scenario: 1\ndevices: 1\nprograms:\n");
  for (int i = 0; i < MANY; i++)
    rh_append(&text, "- {name: p%d, after: p%d, thunks: [sync: {name: s%d}]}\n", i + 1, i, i);
  rh_append(&text, "- {name: p0, thunks: [sync: {name: last}]}\nfaults:\n");
  add_copies(&text, "- kill: {device: 0, before: last}\n", MANY / 10);
  rh_append(&text, "assume: {}\nexpect: never");
  assert_past(&text, "'expect' is a single value");
}

static void a_run_ends_at_its_limits(void **state) {
  static const struct {
    const char *thunk, *options, *words;
  } rows[] = {
      {"repeat: {times: 1 << 62, do: []}", "--max-steps 1e5", "the step limit ran out"},
      {"while: {buffer: x, do: []}", "--max-steps 1e5", "the step limit ran out"},
      {"while: {buffer: x, do: [all_reduce: {in: x, op: max}]}", "--max-steps 1e4 --backend sim",
       "the step limit ran out"},
      {"repeat: {times: 1 << 62, do: []}", "--max-steps 1e18 --timeout 20ms", "--timeout"},
      {"group: {do: [repeat: {times: 1 << 62, do: [all_reduce: {in: x}]}]}", "--max-memory 4MiB",
       "the memory limit of 4 MiB ran out"},
      {"sync: {}", "--set count=1e16", "past the memory limit of"},
  };
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    rh_string_builder text =
        text_from(&(rh_arena){0}, "scenario: 1\ndevices: 2\nparams: {count: 1}\n");
    rh_append(&text, "buffers: {x: {count: count, init: 1}}\nthunks: [%s]", rows[i].thunk);
    assert_contains(run_capped(3, &text, rows[i].options).out, rows[i].words);
  }
}

static void the_memory_limit_covers_reading(void **state) {
  // Each thunk keeps its name, and a tree that is far larger than the text of its `when`.
  rh_string_builder text =
      text_from(&(rh_arena){0}, "scenario: 1\ndevices: 1\nthunks:\n- &a {sync: {name: ");
  add_copies(&text, "xxxxxxxxxx", 10000);
  rh_append(&text, ", when: device");
  add_copies(&text, "+1", 100);
  rh_append(&text, "}}\n");
  add_copies(&text, "- *a\n", 2600);
  assert_contains(run_capped(2, &text, "--max-memory 1MiB").out,
                  "the scenario alone is past the memory limit of 256 MiB");
}

static void devices_end_at_1048576(void **state) {
  static const refusal rows[] = {
      {"@1048577", "device limit of 1048576"},
      {"@1 << 40", "device limit of 1048576"},
      {"@{replicas: 65536, partitions: 65536}", "device limit of 1048576"},
  };
  static const char most[] = "scenario: 1\nthunks: []\ndevices: 1048576";
  assert_refused("scenario: 1\nthunks: []\ndevices: ", rows);
  assert_ok(load(most, strlen(most)));
  const rh_string_builder text = text_from(&(rh_arena){0}, "scenario: 1\ndevices: 4e9\nthunks: []");
  assert_past(&text, "device limit of 1048576");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(input_past_256_mib_is_refused_even_if_it_never_ends),
      shell_test(a_pipe_longer_than_its_first_buffer_is_read_whole),
      shell_test(nesting_ends_at_128),
      shell_test(brackets_that_never_close_meet_the_nesting_limit),
      shell_test(aliases_count_toward_nesting),
      shell_test(alias_bombs_meet_the_node_limit),
      shell_test(expressions_have_a_nesting_limit_too),
      shell_test(a_number_may_have_400_digits),
      shell_test(aliases_of_a_long_text_meet_the_size_limit),
      shell_test(tag_directives_have_a_limit),
      shell_test(groups_and_splits_have_limits),
      shell_test(work_for_each_of_a_million_devices_is_added_up_first),
      shell_test(many_keys_and_small_cliques_are_read_quickly),
      shell_test(so_do_long_chains_of_programs_and_many_faults),
      shell_test(a_run_ends_at_its_limits),
      shell_test(the_memory_limit_covers_reading),
      shell_test(devices_end_at_1048576),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
