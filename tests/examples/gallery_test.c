// Each pair of scenarios/gallery shows what docs/gallery.md says of it.
#include "support/shell.h"

#define GALLERY "$SOURCE/scenarios/gallery"

static const struct {
  const char *name;
  const char *report; // of `check` on the broken one; NULL if it is only slow
} pairs[] = {
    {"abort-waits", "verdict: hangs if an abort waits for the whole device"},
    {"clique-order", "deadlock: wait cycle: device 0 stream main -> device 2"},
    {"extra-call", "mismatch: matched calls on world differ in kind; the odd one out: device 0"},
    {"first-collective-blocks", "(assume: runtime_connect)"},
    {"first-send-blocks", "(assume: first_use_blocks_host)"},
    {"float-order", "wrong_value: gradient[0] on device 0 is 0, expected 1"},
    {"frozen-rank", "deadlock: device 1 is frozen"},
    {"full-launch-queue", "(assume: launch_queue)"},
    {"killed-rank", "deadlock: device 2 was killed"},
    {"lazy-creation", "waits to create clique"},
    {"missing-wait", "race: nothing orders"},
    {"moving-straggler"},
    {"needs-buffering", "hangs unless sends are buffered beyond"},
    {"no-kernel-overlap", "(assume: kernel_overlap)"},
    {"other-algorithm", "mismatch: matched calls on world differ in algorithm"},
    {"other-type", "mismatch: matched calls on world differ in type"},
    {"rank-is-not-device", "wrong_value: weights[0] on device 0 is 0, expected 7"},
    {"recovery", "device 0: aborted the communicator"},
    {"shared-launch-queue", "finds the launch queue full"},
    {"skipped-split", "deadlock: devices 0-1 never arrived to split off"},
    {"slow-nic"},
    {"swapped-buckets", "crossed: "},
    {"sync-under-lock", "waits for mutex allocator"},
    {"two-locks", "waits for the lock of clique"},
    {"two-threads", "mismatch: matched calls on world differ in kind"},
    {"undefined-read", "undefined_read: conditional"},
    {"uneven-loops", "deadlock: devices 2-3 never arrived for all_reduce"},
    {"ungrouped-ring", "hangs unless sends are buffered (assume"},
};

static void check_finds_each_fault(void **state) {
  for (size_t i = 0; i < RH_LENGTH(pairs); i++) {
    if (!pairs[i].report)
      continue;
    const reply printed =
        shell_expecting(0, "rehearse check " GALLERY "/%s.broken.yaml", pairs[i].name);
    assert_contains(printed.out, ": fails after");
    assert_contains(printed.out, pairs[i].report);
  }
}

static void each_fix_is_clean_under_any_assumption(void **state) {
  const json_t *reports =
      json_lines(shell_expecting(0, "rehearse check " GALLERY "/*.fixed.yaml --strict --json"));
  assert_int_equal(json_array_size(reports), RH_LENGTH(pairs));
  for (size_t i = 0; i < RH_LENGTH(pairs); i++)
    assert_string_equal(json_string_value(json_object_get(json_array_get(reports, i), "verdict")),
                        "clean");
}

static void the_slow_ones_are_slower(void **state) {
  for (size_t i = 0; i < RH_LENGTH(pairs); i++) {
    if (pairs[i].report)
      continue;
    const json_t *runs = json_lines(shell_expecting(
        0, "rehearse run " GALLERY "/%s.slow.yaml " GALLERY "/%s.fixed.yaml --backend sim --json",
        pairs[i].name, pairs[i].name));
    const double slow = json_number_value(json_object_get(json_array_get(runs, 0), "time_us"));
    const double fixed = json_number_value(json_object_get(json_array_get(runs, 1), "time_us"));
    require(slow > 1.5 * fixed, "%s takes %g us, and %g us when fixed", pairs[i].name, slow, fixed);
  }
}

static void one_run_misses_what_needs_a_schedule(void **state) {
  assert_string_equal(shell("cd " GALLERY " && rehearse run two-*.broken.yaml s[hy]*.broken.yaml "
                            "--db \"$OLDPWD/runs.db\" | grep -c ': completed in'")
                          .out,
                      "4\n");
}

static void the_whole_folder_passes_a_check(void **state) {
  shell_expecting(0, "rehearse check $SOURCE/scenarios");
}

static void the_page_links_to_every_file(void **state) {
  assert_string_equal(shell("for file in " GALLERY "/*; do grep -qF \"gallery/${file##*/})\" "
                            "$SOURCE/docs/gallery.md || echo $file; done")
                          .out,
                      "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(check_finds_each_fault),
      shell_test(each_fix_is_clean_under_any_assumption),
      shell_test(the_slow_ones_are_slower),
      shell_test(one_run_misses_what_needs_a_schedule),
      shell_test(the_whole_folder_passes_a_check),
      shell_test(the_page_links_to_every_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
