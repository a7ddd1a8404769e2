// Buffers large enough to be shared among threads give the same results however they are shared.
#include <sched.h>
#include <stdatomic.h>

#include "base/units.h"
#include "cpu/cpu.h"
#include "expression/expression.h"
#include "support/rehearsal.h"

// No count is a whole number of parts or batches.
#define START                                                    \
  "scenario: 1\ndevices: 3\nparams: {n: 70001}\nbuffers:\n"      \
  "  x: {type: f64, count: 3 * n, init: device * 1000000 + i}\n" \
  "  y: {type: f64, count: 3 * n}\n"

static const char *const collectives[] = {
    START "thunks: [all_reduce: {in: x, out: y}, combine: {in: y, out: x}]\n"
          "expect: {buffers: {y: 3000000 + 3 * i, x: 3000000 + 4 * i + device * 1000000}}",
    START "thunks: [reduce_scatter: {in: x, out: 'y[0:n]'}, all_gather: {in: 'y[0:n]', out: y}]\n"
          "expect: {findings: [race], buffers: {y: 3000000 + 3 * i}}",
    START "thunks: [all_to_all: {in: x, out: x}, broadcast: {in: x, out: y, root: 2}]\n"
          "expect: {findings: [race], buffers: {x: i / n * 1000000 + device * n + i % n,"
          " y: i / n * 1000000 + 2 * n + i % n}}",
    START "thunks:\n- permute: {in: x, out: y, pairs: [[0, 1]]}\n"
          "- copy: {in: 'x[0:2 * n]', out: 'x[n:3 * n]'}\n"
          "expect: {buffers: {y: 'device == 1 ? i : 0',"
          " x: 'device * 1000000 + (i < n ? i : i - n)'}}",
};

// Call it once for each way.
static rehearsal run_one_way(int way, const char *scenario) {
  setenv("REHEARSE_THREADS", way ? "5" : "1", true);
  setenv("REHEARSE_VECTORS", way ? "" : "portable", true);
  return rehearse("mock", scenario, NULL);
}

static void assert_same_contents(const rh_contents *a, const rh_contents *b) {
  assert_string_equal(a->digest, b->digest);
  assert_true(a->least == b->least && a->most == b->most && a->sum == b->sum);
  assert_int_equal(a->stretch_count, b->stretch_count);
  if (a->stretch_count)
    assert_memory_equal(a->stretches, b->stretches, a->stretch_count * sizeof *a->stretches);
}

static void every_collective_is_right_and_the_same_each_way(void **state) {
  for (size_t i = 0; i < RH_LENGTH(collectives); i++) {
    rehearsal runs[] = {run_one_way(0, collectives[i]), run_one_way(1, collectives[i])};
    require(runs[0].result->passed && runs[1].result->passed, "it failed:\n%s", collectives[i]);
    assert_int_equal(runs[1].result->buffers.count, 6);
    for (size_t b = 0; b < 6; b++)
      assert_same_contents(runs[0].result->buffers.items[b].contents,
                           runs[1].result->buffers.items[b].contents);
    rehearsal_free(&runs[0]);
    rehearsal_free(&runs[1]);
  }
}

static void the_first_wrong_element_is_named_and_all_are_counted(void **state) {
  for (int way = 0; way < 2; way++) {
    rehearsal run = run_one_way(
        way, START "thunks: [fill: {out: y, value: 'i % 50000 == 49999 || i > 196000'}]\n"
                   "expect: {buffers: {y: 0}}");
    assert_contains(finding_of(&run, RH_FINDING_WRONG_VALUE)->message,
                    "y[49999] on device 0 is 1, expected 0\n  wrong: 42015 of 630009 elements");
    rehearsal_free(&run);
  }
}

static void the_first_fault_is_the_one_reported(void **state) {
  for (int way = 0; way < 2; way++) {
    rehearsal run = run_one_way(
        way, START "  z: {type: i8, count: 3 * n, init: 'i < 65000 ? 1 : 0.5'}\nthunks: []");
    assert_contains(run.result->message, "element 65000 is to be 0.5, which i8 cannot hold");
    rehearsal_free(&run);
    run = run_one_way(way, START "thunks: []\nexpect: {buffers: {x: "
                                 "'i < 99999 ? i : i < 131072 ? i / (i - i) : 1 << i'}}");
    assert_contains(run.result->message, "division by zero");
    rehearsal_free(&run);
  }
}

// Neither of two parts can end until the other has begun.
static void meet(void *job, uint64_t first, uint64_t count) {
  atomic_int *arrived = job;
  const rh_nanoseconds deadline = rh_monotonic_time() + 60 * RH_SECOND;
  for (++*arrived; *arrived < 2 && rh_monotonic_time() < deadline;)
    sched_yield();
  *arrived += *arrived < 2 ? 100 : 0;
}

static void parts_run_side_by_side(void **state) {
  rh_cpu *cpu;
  assert_ok(rh_cpu_create((rh_cpu_options){.threads = 2}, &cpu));
  for (int round = 0; round < 20; round++) {
    atomic_int arrived = 0;
    rh_parallel_for(cpu, meet, &arrived, 2, 1);
    assert_int_equal(arrived, 2);
  }
  rh_cpu_destroy(cpu);
}

static void evaluate_side_by_side(void *job, uint64_t first, uint64_t count) {
  static atomic_int arrived;
  rh_number number;
  meet(&arrived, first, count);
  rh_expression_try(job, (int64_t[RH_VARIABLE_LOOPS]){0}, &number);
}

static void a_helper_has_stack_for_the_tallest_expression(void **state) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  rh_cpu *cpu;
  const rh_expression *tallest;
  for (int height = 0; height <= 4096; height++)
    rh_append(&text, height ? "+0.5" : "i");
  assert_ok(
      rh_expression_parse(&arena, &(rh_scope){.variables = RH_BY_INDEX}, text.data, &tallest));
  assert_ok(rh_cpu_create((rh_cpu_options){.threads = 2}, &cpu));
  rh_expression root = *tallest;
  rh_parallel_for(cpu, evaluate_side_by_side, &root, 2, 1);
  rh_cpu_destroy(cpu);
  rh_arena_free(&arena);
}

static void a_bad_setting_is_refused_by_name(void **state) {
  rh_context *context;
  setenv("REHEARSE_THREADS", "0", true);
  assert_fails(rh_context_create(&context), RH_INVALID_ARGUMENT, "REHEARSE_THREADS=0: it is 0");
  unsetenv("REHEARSE_THREADS");
  setenv("REHEARSE_VECTORS", "avx9", true);
  assert_fails(rh_context_create(&context), RH_INVALID_ARGUMENT, "REHEARSE_VECTORS=avx9");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_collective_is_right_and_the_same_each_way),
      cmocka_unit_test(the_first_wrong_element_is_named_and_all_are_counted),
      cmocka_unit_test(the_first_fault_is_the_one_reported),
      cmocka_unit_test(parts_run_side_by_side),
      cmocka_unit_test(a_helper_has_stack_for_the_tallest_expression),
      cmocka_unit_test(a_bad_setting_is_refused_by_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
