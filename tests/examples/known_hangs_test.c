// Failures that people have reported, each beside its fix. They are kept outside the repository, so
// this suite is skipped where they are absent.
#include <unistd.h>

#include "support/shell.h"

#define CASES SOURCE_FOLDER "/../shared/cases/hangs"

static const char *text_at(const json_t *line, const char *key) {
  const char *text = json_string_value(json_object_get(line, key));
  require(text, "a run has no '%s'", key);
  return text;
}

static const json_t *run_cases(const char *command, const char *patterns) {
  skip_without_shared("cases/hangs");
  const json_t *lines =
      json_lines(shell("cp '%s'/*.yaml . && rehearse %s --json %s", CASES, command, patterns));
  assert_true(json_array_size(lines) > 0);
  for (size_t i = 0; i < json_array_size(lines); i++)
    require(json_is_true(json_object_get(json_array_get(lines, i), "passed")), "%s fails with %s",
            text_at(json_array_get(lines, i), "scenario"), command);
  return lines;
}

static void one_run_finds_each_broken_one(void **state) {
  run_cases("run", "*.broken.yaml *.fixed.yaml *.slow.yaml");
  run_cases("run --backend sim", "*.broken.yaml *.fixed.yaml *.slow.yaml");
}

static void the_search_finds_the_rest_and_raises_no_false_alarm(void **state) {
  const json_t *lines = run_cases("check --strict", "*.yaml");
  for (size_t i = 0; i < json_array_size(lines); i++) {
    const char *name = text_at(json_array_get(lines, i), "scenario");
    const bool is_sound = strstr(name, ".fixed") || strstr(name, ".slow");
    assert_string_equal(text_at(json_array_get(lines, i), "verdict"), is_sound ? "clean" : "fails");
  }
}

static void each_slow_one_is_slower_than_its_twin(void **state) {
  const json_t *slow = run_cases("run --backend sim", "*.slow.yaml");
  const json_t *fixed =
      run_cases("run --backend sim", "$(ls *.slow.yaml | sed s/slow.yaml/fixed.yaml/)");
  for (size_t i = 0; i < json_array_size(slow); i++)
    assert_true(json_number_value(json_object_get(json_array_get(slow, i), "time_us")) >
                1.1 * json_number_value(json_object_get(json_array_get(fixed, i), "time_us")));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(one_run_finds_each_broken_one),
      shell_test(the_search_finds_the_rest_and_raises_no_false_alarm),
      shell_test(each_slow_one_is_slower_than_its_twin),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
