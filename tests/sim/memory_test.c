// A scenario that needs more memory than the simulated GPU has.
#include "support/virtual.h"

#define ON_1GIB(text) "scenario: 1\ndevices: 4\nmachine: {gpu: {memory: 1GiB}}\n" text "\n"
#define WORK "thunks: [all_reduce: {in: 'a[:4]'}]\n"
#define UNEVEN                                                                                   \
  "buffers:\n  a: {count: 4}\n  b: {type: u8, count: 'min(device, 2) * 1GiB'}\n  c: {type: u8, " \
  "count: 1MiB}\n  d: {type: f64, count: 1KiB}\n"

static void the_finding_names_the_devices_and_the_largest_buffers(void **state) {
  rehearsal run = rehearse("sim", ON_1GIB(UNEVEN WORK), NULL);
  const rh_result *result = run.result;
  assert_int_equal(rh_result_verdict(result), RH_FAILED);
  assert_int_equal(result->findings.count, 1);
  assert_int_equal(result->findings.items[0].kind, RH_FINDING_OUT_OF_MEMORY);
  assert_string_equal(result->findings.items[0].message,
                      "devices 2-3 need 2.001 GiB, but a GPU has 1 GiB: 1.001 GiB too little\n"
                      "  largest buffers: b (2 GiB), c (1 MiB), d (8 KiB)\n"
                      "  too full: devices 1-3");
  assert_int_equal(result->answers->devices.items[0].memory, 16 + (1 << 20) + (8 << 10));
  assert_int_equal(result->answers->most_memory, 16 + (1 << 20) + (8 << 10) + (2LL << 30));
  rehearsal_free(&run);
}

static void a_run_that_does_not_fit_is_folded_and_timed_as_one_that_does(void **state) {
  rehearsal full = rehearse("sim", ON_1GIB("buffers: {a: {type: u8, count: 1GiB}}\n" WORK), NULL);
  rehearsal over =
      rehearse("sim", ON_1GIB("buffers: {a: {type: u8, count: 1GiB + 1}}\n" WORK), NULL);
  assert_true(full.result->passed);
  assert_false(over.result->passed);
  assert_int_equal(over.result->classes, 1);
  assert_int_equal(rh_result_time(over.result), rh_result_time(full.result));
  rehearsal_free(&full);
  rehearsal_free(&over);
}

static void a_stated_need_replaces_the_sum_of_the_buffers(void **state) {
  rehearsal run = rehearse("sim", ON_1GIB(UNEVEN WORK "memory: 1GiB"), NULL);
  assert_true(run.result->passed);
  rehearsal_free(&run);
  run = rehearse("sim", ON_1GIB(UNEVEN WORK "memory: 'min(device, 2) * 1GiB'"), NULL);
  assert_string_equal(strstr(run.result->findings.items[0].message, "largest"),
                      "largest buffers: b (2 GiB)");
  rehearsal_free(&run);
  assert_always_passes(ON_1GIB("buffers: {a: {count: 4, init: 0}}\n" WORK
                               "memory: device * 1GiB\nexpect: {findings: [out_of_memory]}"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_finding_names_the_devices_and_the_largest_buffers),
      cmocka_unit_test(a_run_that_does_not_fit_is_folded_and_timed_as_one_that_does),
      cmocka_unit_test(a_stated_need_replaces_the_sum_of_the_buffers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
