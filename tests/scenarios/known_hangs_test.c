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

// Cases that inject faults, make assumptions or expect a race need what the mock does not do.
static json_t *run_cases(const char *backend) {
  return json_lines(shell("grep -LE '^(faults|assume):|findings:.*(race|undefined_read)' "
                          "'%s'/*.broken.yaml '%s'/*.fixed.yaml |"
                          "xargs -d '\\n' rehearse run --json --backend %s",
                          CASES, CASES, backend));
}

static void each_passes_on_mock_and_ends_the_same_on_sim(void **state) {
  if (access(CASES, F_OK) != 0) {
    print_message("there is no folder %s\n", CASES);
    skip();
  }
  const json_t *mock = run_cases("mock");
  const json_t *sim = run_cases("sim");
  assert_true(json_array_size(mock) > 0);
  assert_int_equal(json_array_size(mock), json_array_size(sim));
  for (size_t i = 0; i < json_array_size(mock); i++) {
    const json_t *run = json_array_get(mock, i);
    const char *simulated = text_at(json_array_get(sim, i), "outcome");
    require(json_is_true(json_object_get(run, "passed")), "%s fails on mock",
            text_at(run, "scenario"));
    require(strcmp(text_at(run, "outcome"), simulated) == 0, "%s ends as %s on sim",
            text_at(run, "scenario"), simulated);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(each_passes_on_mock_and_ends_the_same_on_sim),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
