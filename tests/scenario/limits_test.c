// A file past a limit is refused with the limit's name, before it can take much time or memory.
#include "refusal.h"
#include "support/shell.h"

#define EMPTY_SCENARIO "scenario: 1\ndevices: 1\nthunks: []\n"

static void add_copies(rh_text *text, const char *piece, int count) {
  for (int i = 0; i < count; i++)
    rh_text_add(text, "%s", piece);
}

static void assert_past(const rh_text *text, const char *limit) {
  require(!text->failed, "out of memory");
  assert_fails(load(text->data, text->length), RH_INVALID_ARGUMENT, limit);
  rh_arena_free(text->arena);
}

static void a_file_past_256_mib_is_refused(void **state) {
  const reply printed =
      shell_expecting(2, "truncate -s 268435457 large.yaml && rehearse run large.yaml");
  assert_contains(printed.err, "large.yaml:1:1: the file is past the size limit of 256 MiB");
}

static void a_pipe_longer_than_its_first_buffer_is_read_whole(void **state) {
  write_file("end.yaml", EMPTY_SCENARIO);
  shell_expecting(0, "(yes '# padding' | head -n 100000; cat end.yaml) | rehearse run /dev/stdin");
}

static void nesting_ends_at_128(void **state) {
  for (int lists = 127; lists <= 128; lists++) {
    rh_text text = {.arena = &(rh_arena){0}};
    rh_text_add(&text, EMPTY_SCENARIO "name: ");
    add_copies(&text, "[", lists);
    add_copies(&text, "]", lists);
    assert_past(&text, lists == 128 ? "nesting limit of 128" : "'name' is a list");
  }
}

static void brackets_that_never_close_meet_the_nesting_limit(void **state) {
  rh_text text = {.arena = &(rh_arena){0}};
  add_copies(&text, "[[[[[[[[[[", 100000);
  assert_past(&text, "test.yaml:1:129: the file is past the nesting limit of 128");
}

static void aliases_count_toward_nesting(void **state) {
  rh_text text = {.arena = &(rh_arena){0}};
  rh_text_add(&text, "a0: &a0 []\n");
  for (int level = 1; level < 200; level++)
    rh_text_add(&text, "a%d: &a%d [*a%d]\n", level, level, level - 1);
  assert_past(&text, "test.yaml:128:14: the file is past the nesting limit of 128");
}

static void alias_bombs_meet_the_node_limit(void **state) {
  static const char *const brackets[][2] = {{"[", "]"}, {"{k: {<<: [", "]}}"}};
  for (size_t form = 0; form < RH_LENGTH(brackets); form++) {
    rh_text text = {.arena = &(rh_arena){0}};
    rh_text_add(&text, "a0: &a0 {k: 1}\n");
    for (int level = 1; level < 30; level++) {
      rh_text_add(&text, "a%d: &a%d {", level, level);
      for (int key = 0; key < 10; key++)
        rh_text_add(&text, "k%d: %s*a%d%s, ", key, brackets[form][0], level - 1, brackets[form][1]);
      rh_text_add(&text, "}\n");
    }
    assert_past(&text, "limit of 10 million nodes");
  }
}

static void expressions_have_a_nesting_limit_too(void **state) {
  rh_text text = {.arena = &(rh_arena){0}};
  rh_text_add(&text, EMPTY_SCENARIO "processes: ");
  add_copies(&text, "(", 10000);
  assert_past(&text, "this expression is past the nesting limit of 128");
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
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_file_past_256_mib_is_refused),
      shell_test(a_pipe_longer_than_its_first_buffer_is_read_whole),
      shell_test(nesting_ends_at_128),
      shell_test(brackets_that_never_close_meet_the_nesting_limit),
      shell_test(aliases_count_toward_nesting),
      shell_test(alias_bombs_meet_the_node_limit),
      shell_test(expressions_have_a_nesting_limit_too),
      shell_test(devices_end_at_1048576),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
