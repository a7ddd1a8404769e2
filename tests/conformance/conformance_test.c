// Runs each scenario of this folder, as a test of its name, on every backend. All of them complete,
// are free of races and are valid on NCCL and MPI. Those named case-* restate XLA's own tests, and
// those named local-* use no clique.
#include <glob.h>
#include <unistd.h>

#include "real/on_backends.h"
#include "rehearse/scenario.h"
#include "runtime/job/thunk.h"
#include "support/shell.h"

#define JAX_FOLDER SOURCE_FOLDER "/../shared/cases/xla-values"

enum {
  MOST_DEVICES = 4,
  MOST_TESTS = 128
};

typedef struct backend {
  const char *name;
  bool has_collectives;
  bool holds_values;
  bool is_real;
} backend;

static const backend backends[] = {
    {"mock", true, true},      {"sim", true, false},
    {"stub", false, true},     {"lookalike", true, true, true},
    {"mpi", true, true, true},
};

static glob_t files;

static const char *text_of(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static void assert_passed(const backend *tried, const json_t *run) {
  const json_t *checks = json_object_get(run, "expectations");
  assert_string_equal(text_of(run, "backend"), tried->name);
  assert_string_equal(text_of(run, "outcome"), "completed");
  assert_true(json_array_size(checks) > 0);
  for (size_t i = 0; i < json_array_size(checks); i++) {
    const json_t *check = json_array_get(checks, i);
    const char *verdict = text_of(check, "verdict");
    require(strcmp(verdict, "passed") == 0 ||
                (!tried->holds_values && strcmp(verdict, "not checked") == 0),
            "on %s, %s is %s: %s", tried->name, text_of(check, "subject"), verdict,
            text_of(check, "detail"));
  }
}

static bool is_built(const backend *tried) {
  return strcmp(tried->name, "mpi") != 0 || has_mpi();
}

// This covers all buffers, also those that the scenario does not pin.
static void assert_agrees_with_mock(const backend *tried) {
  const json_t *pairs =
      json_lines(shell_expecting(0, "rehearse compare mock %s --db db --json", tried->name));
  assert_true(json_array_size(pairs) > 0);
  for (size_t i = 0; i < json_array_size(pairs); i++)
    assert_true(json_is_true(json_object_get(json_array_get(pairs, i), "values_agree")));
}

static void conforms(void **state) {
  const char *path = *state;
  const bool is_local = strstr(strrchr(path, '/'), "/local-") != NULL;
  for (const backend *tried = backends; tried < backends + RH_LENGTH(backends); tried++) {
    if (!is_built(tried))
      continue;
    const bool can_run = is_local || tried->has_collectives;
    const json_t *run = json_array_get(
        json_lines(shell_expecting(can_run ? 0 : 4, "rehearse run '%s' --backend %s --db db --json",
                                   path, tried->name)),
        0);
    if (can_run)
      assert_passed(tried, run);
    else
      assert_contains(text_of(run, "message"), "unimplemented");
    if (tried->is_real)
      assert_agrees_with_mock(tried);
  }
}

// A race would show as a wrong value in some order of events.
static void the_values_do_not_depend_on_the_seed(void **state) {
  for (int seed = 1; seed <= 3; seed++)
    shell_expecting(0, "rehearse run \"$SOURCE/tests/conformance\" --seed %d --db db", seed);
}

// Untimed calls take a shorter way to the driver.
static void the_values_do_not_depend_on_the_timing(void **state) {
  shell_expecting(
      0,
      "rehearse run \"$SOURCE/tests/conformance\" --backend mock,lookalike --timing none --db db");
}

static void the_backends_compute_what_jax_does(void **state) {
  skip_without_shared("cases/xla-values");
  for (const backend *tried = backends; tried < backends + RH_LENGTH(backends); tried++) {
    if (!tried->has_collectives || !tried->holds_values || !is_built(tried))
      continue;
    const json_t *runs = json_lines(shell_expecting(
        0, "rehearse run '%s' --backend %s --db db --json", JAX_FOLDER, tried->name));
    assert_true(json_array_size(runs) > 0);
    for (size_t i = 0; i < json_array_size(runs); i++)
      assert_passed(tried, json_array_get(runs, i));
    if (tried->is_real)
      assert_agrees_with_mock(tried);
  }
}

typedef struct coverage {
  bool kinds[RH_THUNK_KIND_COUNT];
  bool types[RH_TYPE_COUNT];
  bool ops[RH_REDUCTION_COUNT];
} coverage;

static void cover(const char *path, coverage *used) {
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_read(path, &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  require(job->assignment.devices->count <= MOST_DEVICES, "%s has too many devices", path);
  require(job->expected.buffers.count > 0, "%s pins no values", path);
  for (size_t i = 0; i < job->thunks.count; i++) {
    const rh_thunk *thunk = job->thunks.items[i];
    used->kinds[thunk->info.kind] = true;
    if (thunk->info.kind == RH_THUNK_ALL_REDUCE)
      used->types[thunk->in->buffer->type] = used->ops[thunk->op] = true;
  }
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

static void the_scenarios_use_every_thunk_type_and_op(void **state) {
  coverage used = {0};
  for (size_t i = 0; i < files.gl_pathc; i++)
    cover(files.gl_pathv[i], &used);
  for (rh_thunk_kind kind = 0; kind < RH_THUNK_KIND_COUNT; kind++)
    require(used.kinds[kind], "none has a %s", rh_thunk_kind_name(kind));
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    require(used.types[type], "none reduces %s", rh_type_name(type));
  for (rh_reduction op = 0; op < RH_REDUCTION_COUNT; op++)
    require(used.ops[op], "none takes a %s", rh_reduction_name(op));
}

int main(void) {
  struct CMUnitTest tests[MOST_TESTS] = {
      cmocka_unit_test(the_scenarios_use_every_thunk_type_and_op),
      shell_test(the_values_do_not_depend_on_the_seed),
      shell_test(the_values_do_not_depend_on_the_timing),
      shell_test(the_backends_compute_what_jax_does),
  };
  size_t count = 0;
  if (!has_mpi())
    print_message("Skipped: this build has no MPI, so the mpi backend is left out\n");
  while (tests[count].name)
    count++;
  require(glob(SOURCE_FOLDER "/tests/conformance/*.yaml", 0, NULL, &files) == 0 &&
              count + files.gl_pathc <= MOST_TESTS,
          "there are no scenarios, or too many");
  for (char **path = files.gl_pathv; *path; path++)
    tests[count++] = (struct CMUnitTest){strrchr(*path, '/') + 1, conforms, enter_scratch_folder,
                                         leave_scratch_folder, *path};
  const int failures = _cmocka_run_group_tests("conformance", tests, count, NULL, NULL);
  globfree(&files);
  return failures;
}
