// --shrink, as people use it.
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "shrink/same_failure.h"
#include "support/rehearsal.h"
#include "support/shell.h"

#define GALLERY SOURCE_FOLDER "/scenarios/gallery/"
#define BUFFERS "buffers: {x: {count: 64, init: 1}, y: {count: 64, init: 0}}\n"
#define LATE_DEVICE \
  "scenario: 1\ndevices: 4\n" BUFFERS "thunks: [all_reduce: {in: x, when: device != 2}]\n"

// Gives the new file, which has passed under the same command and options.
static const char *shrink_file(const char *command, const char *path, const char *options) {
  const reply shrunk = shell("rehearse %s '%s' %s --shrink small.yaml", command, path, options);
  assert_in_range(shrunk.status, 0, 1);
  assert_contains(shrunk.err, "wrote small.yaml: minimal");
  shell_expecting(0, "rehearse %s small.yaml", command);
  return shell("cat small.yaml").out;
}

static const char *shrink(const char *scenario) {
  write_file("large.yaml", scenario);
  return shrink_file("run", "large.yaml", "");
}

// The text from `devices` on.
static void assert_shrinks_to(const char *scenario, const char *body) {
  const char *devices = strstr(shrink(scenario), "\ndevices:");
  require(devices, "there are no devices");
  assert_string_equal(devices + 1, body);
}

static size_t count_thunks(const char *text) {
  size_t count = 0;
  for (const char *at = text; (at = strstr(at, "\n- ")); at++)
    count++;
  return count;
}

static void loops_parameters_and_devices_go(void **state) {
  const char *small = shrink_file("run", SOURCE_FOLDER "/scenarios/hang.yaml", "--set gpus=200");
  assert_contains(small, "\ndevices: 2\n"
                         "buffers:\n"
                         "  gradients: {count: 1, init: 1}\n"
                         "thunks:\n"
                         "- all_reduce: {in: gradients, when: device == 1}\n"
                         "expect:\n"
                         "  outcome: deadlock\n"
                         "  findings: [deadlock]\n");
}

static void cliques_and_gathers_follow_the_devices(void **state) {
  const char *small = shrink("scenario: 1\n"
                             "devices: 256\n"
                             "cliques: {row: '[32,8]<=[256]', idle: [[0, 1]]}\n"
                             "buffers: {x: {count: 2, init: 1}, all: {count: 512}}\n"
                             "thunks:\n"
                             "  - all_reduce: {in: x, clique: row, when: device == 131}\n"
                             "  - all_gather: {in: x, out: all}\n"
                             "  - all_reduce: {in: x, clique: row, when: device != 131}\n");
  assert_contains(small, "devices: 3\ncliques:\n  row: [[0");
  assert_null(strstr(small, "idle"));
  assert_contains(small, "all: {count: 3}");
}

static void replicas_processes_and_rings_follow_too(void **state) {
  const char *small =
      shrink("scenario: 1\n"
             "devices: {replicas: 16, partitions: 4}\n"
             "processes: 16\n"
             "cliques: {ring: {mode: cross_replica}}\n" BUFFERS "thunks:\n"
             "  - repeat:\n"
             "      times: 20\n"
             "      as: step\n"
             "      do:\n"
             "        - group:\n"
             "            do:\n"
             "              - send: {clique: ring, in: 'x[0:32]', peer: (rank + 1) % 16,\n"
             "                       when: replica != 11 || partition != 2 || step < 19}\n"
             "              - recv: {clique: ring, out: 'y[32:64]', peer: (rank + 15) % 16}\n");
  assert_contains(small, "devices: 2\nbuffers:");
  assert_null(strstr(small, "repeat"));
  assert_null(strstr(small, "64"));
}

// Without either side of the first call, `last` would still be where the job hangs.
static void one_side_of_a_healthy_call_is_not_taken_for_the_fault(void **state) {
  const char *small = shrink("scenario: 1\ndevices: 2\n" BUFFERS "thunks:\n"
                             "  - all_reduce: {in: x, name: left, when: device == 0}\n"
                             "  - all_reduce: {in: x, name: right, when: device == 1}\n"
                             "  - all_reduce: {in: x, name: skipped, when: device == 0}\n"
                             "  - all_reduce: {in: x, name: last}\n");
  assert_contains(small, "name: last");
  assert_int_equal(count_thunks(small), 2);
  small = shrink("scenario: 1\ndevices: 2\n" BUFFERS "thunks:\n"
                 "  - repeat: {times: 3, as: n, do: [\n"
                 "      send: {in: x, peer: 1, when: rank == 0 && n != 2},\n"
                 "      recv: {out: y, peer: 0, when: rank == 1, name: culprit}]}\n");
  assert_contains(small, "name: culprit");
  assert_contains(shrink_file("check", GALLERY "sync-under-lock.broken.yaml", ""), "- unlock:");
}

// Without the send, the same receive waits for the same device, but from its first turn on.
static void a_call_that_used_to_end_must_still_end(void **state) {
#define LOOP(line)                                                                    \
  "scenario: 1\ndevices: 2\n" BUFFERS "thunks:\n- repeat:\n    times: 3\n    as: n\n" \
  "    do:\n" line "\n    - recv: {out: y, peer: 0, when: rank == 1}\n"
  rehearsal whole =
      rehearse("mock", LOOP("    - send: {in: x, peer: 1, when: rank == 0 && n < 2}"), NULL);
  rehearsal halved = rehearse("mock", LOOP(""), NULL);
  assert_true(rh_fails_alike(whole.result, halved.result, RH_OTHER_NUMBERS));
  assert_false(rh_fails_alike(whole.result, halved.result, RH_SAME_WORK));
  rehearsal_free(&whole);
  rehearsal_free(&halved);
}

static void a_cycle_stays_a_cycle(void **state) {
  shell_expecting(
      0, "sed 's/- group:/- sequential:/' $SOURCE/scenarios/pipeline-1f1b.yaml >apart.yaml");
  const char *small = shrink_file("run", "apart.yaml", "--set gpus=8");
  assert_contains(small, "- send: {in: activation");
  assert_contains(small, "- send: {in: gradient");
  assert_int_equal(count_thunks(small), 2);
  assert_contains(shell("rehearse run small.yaml").out, "device 0 stream main -> device 1 stream");
}

static void a_mismatch_of_types_does_not_become_one_of_counts(void **state) {
  shrink("scenario: 1\ndevices: 2\n"
         "buffers: {a: {type: f16, count: 9, init: 1}, b: {type: bf16, count: 9, init: 1}}\n"
         "thunks: [all_reduce: {in: a, when: rank == 0}, all_reduce: {in: b, when: rank == 1}]\n");
  assert_contains(shell("rehearse run small.yaml").out, "differ in type");
}

static void a_wrong_value_keeps_the_work_that_made_it(void **state) {
  assert_shrinks_to(
      "scenario: 1\nparams: {gpus: 64}\ndevices: gpus\n" BUFFERS "thunks:\n"
      "  - all_reduce: {in: y}\n"
      "  - fill: {out: x, value: 0, when: device == 37}\n"
      "  - all_reduce: {in: x}\n"
      "expect: {buffers: {y: 0, x: gpus}, time: {max: 1s}}\n",
      "devices: 1\nbuffers:\n  x: {count: 1, init: 1}\n"
      "thunks:\n- fill: {out: x, value: 0}\n- all_reduce: {in: x}\n"
      "expect:\n  buffers:\n    x: 1\n  outcome: completed\n  findings: [wrong_value]\n");
  const char *small = shrink_file("run", GALLERY "float-order.broken.yaml", "");
  assert_contains(small, "devices: 4");
  assert_int_equal(count_thunks(small), 2);
  small =
      shrink("scenario: 1\ndevices: 200\nbuffers: {x: {count: 9, init: 'device == 0 ? 7 : 1'}}\n"
             "thunks: [broadcast: {in: x}, fill: {out: x, value: 0, when: device == 131}]\n"
             "expect: {buffers: {x: 7}}\n");
  assert_contains(small, "devices: 2\n");
  assert_contains(small, "- fill: {out: x, value: 0, when: device == ");
}

// Without its fill, x would be wrong too, and would be reported first.
static void a_failure_that_shrinking_made_does_not_take_over(void **state) {
  assert_contains(shrink("scenario: 1\ndevices: 1\n" BUFFERS
                         "thunks: [fill: {out: x, value: 5}, fill: {out: y, value: 6, name: odd}]\n"
                         "expect: {buffers: {x: 5, y: 7}}\n"),
                  "name: odd");
}

static void an_error_is_shrunk_too(void **state) {
  assert_shrinks_to("scenario: 1\ndevices: 65\n" BUFFERS
                    "thunks: [all_reduce: {in: x}, fill: {out: 'x[device:device+1]', value: 2}]\n",
                    "devices: 2\nbuffers:\n  x: {count: 1, init: 1}\n"
                    "thunks:\n- fill: {out: \"x[device:device+1]\", value: 2}\n"
                    "expect:\n  outcome: error\n");
}

static void long_lists_go_in_few_runs(void **state) {
  shell_expecting(
      0,
      "{ printf 'scenario: 1\\ndevices: 2\\n%sthunks:\\n';"
      "  yes -- '- send: {in: x, peer: 1, when: rank == 0}' | head -1000;"
      "  yes -- '- recv: {out: y, peer: 0, when: rank == 1}' | head -1001; } >long.yaml",
      BUFFERS);
  const char *told = shell("rehearse run long.yaml --shrink small.yaml").err;
  assert_contains(told, "thunks 2001 -> 1,");
  assert_contains(told, "come from line 2005\n");
  assert_in_range(strtol(strstr(told, "after ") + 6, NULL, 10), 1, 100);
}

static void a_large_job_is_shrunk_without_the_values_that_do_not_matter(void **state) {
  write_file("large.yaml", "scenario: 1\ndevices: 2\nbuffers: {x: {count: 1MiB, init: i}}\n"
                           "thunks: [repeat: {times: 3 + device, do: [all_reduce: {in: x}]}]\n");
  assert_contains(shrink_file("run", "large.yaml", ""), "x: {count: 1,");
  write_file("lines.yaml", "scenario: 1\ndevices: 1\nthunks: [lock: {mutex: m}, lock: {mutex: m}]");
  assert_contains(shell("rehearse run lines.yaml --shrink small.yaml").err, "come from line 3\n");
  assert_contains(shrink("scenario: 1\ndevices: 2\nbuffers: {x: {count: 1MiB}}\n"
                         "thunks: [fill: {out: x, value: 1 / (i - 5)}]\n"),
                  "outcome: error");
}

static void a_candidate_that_never_ends_is_given_up(void **state) {
  assert_contains(shrink("scenario: 1\ndevices: 4\n"
                         "buffers:\n"
                         "  left: {type: i32, count: 1, init: 'device == 2 ? 3 : 4'}\n"
                         "  step: {type: i32, count: 1, init: -1}\n"
                         "  x: {count: 4, init: 1}\n"
                         "thunks:\n"
                         "  - while: {buffer: left, do: [all_reduce: {in: x}, combine: {in: step, "
                         "out: left}]}\n"),
                  "devices: 2");
}

static void texts_stay_as_they_were(void **state) {
  static const char *const names[] = {"'null'", "'*x'", "\" - (é, ☃: #%s%n\\\\\\n---\\n\\e[2J \""};
  for (size_t i = 0; i < RH_LENGTH(names); i++) {
    char scenario[512];
    snprintf(scenario, sizeof scenario,
             "scenario: 1\ndevices: 2\n" BUFFERS
             "thunks: [all_reduce: {in: x, when: device == 0, name: %s}]\n",
             names[i]);
    shrink(scenario);
    const json_t *runs = json_lines(shell("rehearse run large.yaml small.yaml --json"));
    const char *messages[2];
    for (size_t r = 0; r < 2; r++)
      assert_int_equal(
          json_unpack(json_array_get(runs, r), "{s:[{s:s}]}", "findings", "message", &messages[r]),
          0);
    assert_memory_equal(messages[0], messages[1],
                        (size_t)(strstr(messages[0], "(line") - messages[0]));
  }
}

static void the_command_line_is_written_into_the_file(void **state) {
  write_file("job.yaml", "scenario: 1\nparams: {late: 99}\ndevices: 4\n" BUFFERS
                         "thunks: [all_reduce: {in: x, when: device != late}]\n");
  assert_contains(shrink_file("run", "job.yaml", "--set late=98,3 --backend sim --machine a100"),
                  "'rehearse run --backend sim' shows");
  shell_expecting(0, "echo 'machine: {nic: {count: 4}}' >>job.yaml");
  assert_contains(shrink_file("run", "job.yaml", "--set late=3 --backend sim --machine a100"),
                  "'rehearse run --backend sim --machine a100' shows");
  shell_expecting(
      0, "grep -v ^assume $SOURCE/scenarios/gallery/no-kernel-overlap.broken.yaml >job.yaml");
  assert_contains(shrink_file("run", "job.yaml", "--assume kernel_overlap=false"),
                  "assume: {kernel_overlap: false}");
  assert_contains(shrink_file("check", "job.yaml", "--strict"), "assume: {kernel_overlap: false}");
  assert_contains(shell("rehearse run small.yaml").out, "if these two kernels cannot overlap");
}

static void a_lack_of_time_is_said(void **state) {
  write_file("job.yaml", LATE_DEVICE);
  assert_contains(
      shell_expecting(1, "rehearse run job.yaml --shrink o.yaml --shrink-budget 1ns").err,
      "not minimal");
  assert_contains(shell_expecting(0, "rehearse run o.yaml").out, "device 2 never arrived");
}

static void no_file_is_harmed(void **state) {
  static const char *const refusals[][2] = {
      {"job.yaml --shrink job.yaml", "would overwrite job.yaml"},
      {"job.yaml --shrink link.yaml", "would overwrite job.yaml"},
      {"job.yaml --db runs.db --shrink runs.db", "would overwrite runs.db"},
      {"job.yaml --shrink nowhere/o.yaml", "cannot write there"},
      {"job.yaml --shrink .", "name a file"},
      {"job.yaml link.yaml --shrink old.yaml", "one scenario"},
      {"job.yaml --backend mpi --shrink old.yaml", "a real backend"},
      {"job.yaml --schedule any --shrink old.yaml", "use 'check --shrink'"},
      {"job.yaml --shrink-budget 1s", "needs --shrink"},
  };
  write_file("job.yaml", LATE_DEVICE);
  write_file("old.yaml", "precious");
  shell_expecting(0, "ln -s job.yaml link.yaml");
  for (size_t i = 0; i < RH_LENGTH(refusals); i++)
    assert_contains(shell_expecting(2, "rehearse run %s", refusals[i][0]).err, refusals[i][1]);
  assert_contains(
      shell_expecting(0, "rehearse run $SOURCE/scenarios/data-parallel.yaml --shrink old.yaml").err,
      "old.yaml was not written");
  assert_string_equal(shell("cat job.yaml old.yaml").out, LATE_DEVICE "precious");
  shell_expecting(0, "rehearse runs --db runs.db");
}

static json_t *kinds_of(const json_t *report) {
  json_t *kinds = json_object();
  const json_t *findings = json_object_get(report, "findings");
  for (size_t i = 0; i < json_array_size(findings); i++)
    json_object_set_new(kinds,
                        json_string_value(json_object_get(json_array_get(findings, i), "kind")),
                        json_true());
  return kinds;
}

static void assert_all_keep_their_findings(const char *pattern) {
  glob_t files;
  assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &files), 0);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    const char *path = files.gl_pathv[i];
    const reply printed = shell_expecting(
        0, "rehearse check '%s' --json --shrink small.yaml && rehearse check small.yaml --json",
        path);
    assert_contains(printed.err, "minimal, after");
    const json_t *reports = json_lines(printed);
    json_t *before = kinds_of(json_array_get(reports, 0));
    json_t *after = kinds_of(json_array_get(reports, 1));
    require(json_object_size(before) && json_equal(before, after), "%s changed its findings", path);
    json_decref(before);
    json_decref(after);
  }
  globfree(&files);
}

static void the_gallery_keeps_its_findings(void **state) {
  assert_all_keep_their_findings(
      GALLERY "{recovery,two-locks,undefined-read,missing-wait,swapped-buckets}.broken.yaml");
}

static void the_reported_failures_keep_theirs(void **state) {
  skip_without_shared("cases/hangs");
  assert_all_keep_their_findings(
      SOURCE_FOLDER "/../shared/cases/hangs/{17*.broken,19*.broken,14*.sometimes}.yaml");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(loops_parameters_and_devices_go),
      shell_test(cliques_and_gathers_follow_the_devices),
      shell_test(replicas_processes_and_rings_follow_too),
      shell_test(one_side_of_a_healthy_call_is_not_taken_for_the_fault),
      cmocka_unit_test(a_call_that_used_to_end_must_still_end),
      shell_test(a_cycle_stays_a_cycle),
      shell_test(a_mismatch_of_types_does_not_become_one_of_counts),
      shell_test(a_wrong_value_keeps_the_work_that_made_it),
      shell_test(a_failure_that_shrinking_made_does_not_take_over),
      shell_test(an_error_is_shrunk_too),
      shell_test(long_lists_go_in_few_runs),
      shell_test(a_large_job_is_shrunk_without_the_values_that_do_not_matter),
      shell_test(a_candidate_that_never_ends_is_given_up),
      shell_test(texts_stay_as_they_were),
      shell_test(the_command_line_is_written_into_the_file),
      shell_test(a_lack_of_time_is_said),
      shell_test(no_file_is_harmed),
      shell_test(the_gallery_keeps_its_findings),
      shell_test(the_reported_failures_keep_theirs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
