// The CPU's kernels: reductions against a naive reference, and summaries of buffers.
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/draw.h"
#include "base/element.h"
#include "cpu/copy.h"
#include "cpu/digest.h"
#include "cpu/reduce.h"
#include "support/check.h"

enum {
  INPUTS = 4,
  COUNT = 1100, // several strips, and part of one
  OFFSET = 3
};

static rh_element inputs[INPUTS][OFFSET + COUNT];

static rh_number as_element(rh_type type, rh_number number) {
  rh_element element;
  assert_true(rh_element_store(type, &element, 0, number));
  return rh_element_load(type, &element, 0);
}

static rh_number fold_integers(rh_type type, rh_reduction op, rh_number a, rh_number b) {
  const uint64_t x = (uint64_t)a.integer;
  const uint64_t y = (uint64_t)b.integer;
  if (op == RH_MIN || op == RH_MAX)
    return (type == RH_U64 ? x < y : a.integer < b.integer) == (op == RH_MIN) ? a : b;
  return rh_unsigned(op == RH_PROD ? x * y : x + y);
}

static rh_number fold_floats(rh_reduction op, rh_number a, rh_number b) {
  if (op == RH_MIN || op == RH_MAX)
    return (a.real < b.real) == (op == RH_MIN) ? a : b;
  if (op == RH_PROD)
    return rh_complex(a.real * b.real - a.imaginary * b.imaginary,
                      a.real * b.imaginary + a.imaginary * b.real);
  return rh_complex(a.real + b.real, a.imaginary + b.imaginary);
}

static rh_number reference(rh_type type, rh_reduction op, uint64_t index) {
  const bool is_float = rh_type_precision(type) > 0;
  rh_number total = rh_element_load(type, inputs[0], index);
  for (size_t i = 1; i < INPUTS; i++) {
    const rh_number next = rh_element_load(type, inputs[i], index);
    total = is_float ? fold_floats(op, total, next) : fold_integers(type, op, total, next);
    if (op != RH_AVG && (type == RH_F8E4M3 || type == RH_F8E5M2))
      total.real = copysign(fmin(fabs(total.real), type == RH_F8E4M3 ? 448 : 57344), total.real);
  }
  if (op != RH_AVG)
    return as_element(type, total);
  if (is_float)
    return as_element(type, rh_complex(total.real / INPUTS, total.imaginary / INPUTS));
  const int64_t sum = (type == RH_PRED ? total : as_element(type, total)).integer;
  return type == RH_U64 ? rh_unsigned((uint64_t)sum / INPUTS) : rh_integer(sum / INPUTS);
}

// Integers take any bits. Floats are small and whole, so that f32 folds them exactly.
static rh_number draw_element(rh_type type, uint64_t *seed) {
  if (!rh_type_precision(type))
    return rh_unsigned(type == RH_PRED ? draw(seed) % 2 : draw(seed));
  const double real = (double)(draw(seed) % 15) - 7;
  return rh_complex(real, rh_type_is_complex(type) ? (double)(draw(seed) % 7) : 0);
}

static void every_type_and_op_agrees_with_the_reference(void **state) {
  static rh_element outputs[2][COUNT];
  uint64_t seed = 4;
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++) {
    for (size_t input = 0; input < INPUTS; input++)
      for (uint64_t i = 0; i < OFFSET + COUNT; i++)
        assert_true(rh_element_store(type, inputs[input], i, draw_element(type, &seed)));
    for (rh_reduction op = 0; op < RH_REDUCTION_COUNT; op++) {
      if (rh_type_is_complex(type) && (op == RH_MIN || op == RH_MAX))
        continue;
      rh_reduce(NULL,
                &(rh_reduce_task){type, op, COUNT,
                                  (const void *[]){inputs[0], inputs[1], inputs[2], inputs[3]},
                                  INPUTS, OFFSET, (void *[]){outputs[0], outputs[1]}, 2});
      assert_memory_equal(outputs[0], outputs[1], COUNT * rh_type_size(type));
      for (uint64_t i = 0; i < COUNT; i++)
        require(rh_number_is_near(rh_element_load(type, outputs[0], i),
                                  reference(type, op, OFFSET + i), 0),
                "%s of %s differs at %d", rh_reduction_name(op), rh_type_name(type), (int)i);
    }
  }
}

// Reduces three numbers into the place of the last.
static double reduce_three(rh_type type, rh_reduction op, double a, double b, double c) {
  const double values[] = {a, b, c};
  rh_element elements[3];
  for (size_t i = 0; i < 3; i++)
    assert_true(rh_element_store(type, &elements[i], 0, rh_real(values[i])));
  rh_reduce(NULL,
            &(rh_reduce_task){type, op, 1, (const void *[]){elements, elements + 1, elements + 2},
                              3, 0, (void *[]){elements + 2}, 1});
  return rh_number_real(rh_element_load(type, elements + 2, 0));
}

static void floats_reduce_in_order_and_narrow_ones_round_once(void **state) {
  assert_true(reduce_three(RH_F32, RH_SUM, 1e8, 1, -1e8) == 0);
  assert_true(reduce_three(RH_F32, RH_SUM, 1e8, -1e8, 1) == 1);
  assert_true(reduce_three(RH_BF16, RH_SUM, 256, 1, 1) == 258);
}

static void each_step_saturates_in_8_bit_floats(void **state) {
  assert_true(reduce_three(RH_F8E4M3, RH_SUM, 256, 256, 0) == 448);
  assert_true(reduce_three(RH_F8E4M3, RH_SUM, -256, -256, 256) == -192);
  assert_true(reduce_three(RH_F8E5M2, RH_SUM, 40960, 40960, 0) == 57344);
  assert_true(reduce_three(RH_F8E5M2, RH_MAX, 1, INFINITY, 2) == 57344);
  assert_true(isnan(reduce_three(RH_F8E4M3, RH_SUM, 1, NAN, 2)));
  assert_true(isinf(reduce_three(RH_F16, RH_SUM, 40960, 40960, 0)));
}

static void min_and_max_pass_over_a_nan(void **state) {
  assert_true(reduce_three(RH_F32, RH_MIN, NAN, 2, 3) == 2);
  assert_true(reduce_three(RH_F16, RH_MAX, 2, 3, NAN) == 3);
}

static void an_average_of_floats_is_scaled_first_so_it_does_not_overflow(void **state) {
  assert_true(isfinite(reduce_three(RH_F32, RH_AVG, 3e38, 3e38, 3e38)));
  assert_true(reduce_three(RH_I32, RH_AVG, -1, -2, -2) == -1);
}

static void a_summary_finds_a_change_that_its_sample_misses(void **state) {
  int32_t values[1000];
  rh_arena arena = {0};
  rh_contents before;
  rh_contents after;
  for (int32_t i = 0; i < 1000; i++)
    values[i] = i;
  rh_typed_array arrays[] = {{RH_I32, values, 1000}, {RH_U32, values, 1000}};
  rh_digest(NULL, arrays, 2);
  assert_int_not_equal(arrays[0].digest.low, arrays[1].digest.low);
  assert_ok(rh_summarize(NULL, &arena, arrays[0], false, &before));
  assert_true(before.least == 0 && before.most == 999 && before.sum == 499500);
  assert_int_equal(((const int32_t *)before.kept)[2], 2 * before.stride);
  values[998]++;
  rh_digest(NULL, arrays, 1);
  assert_ok(rh_summarize(NULL, &arena, arrays[0], false, &after));
  assert_memory_equal(before.kept, after.kept, before.kept_count * sizeof *values);
  assert_string_not_equal(before.digest, after.digest);
  for (size_t s = 0; s < before.stretch_count; s++)
    assert_int_equal(before.stretches[s].digest != after.stretches[s].digest,
                     s == 998 / before.stretch_length);
  rh_arena_free(&arena);
}

// Not among the tests of threads, since TSan lets no such child start one.
static void a_forked_child_can_use_and_destroy_what_had_threads(void **state) {
  static uint8_t bytes[4 << 20];
  rh_cpu *cpu;
  assert_ok(rh_cpu_create((rh_cpu_options){.threads = 3}, &cpu));
  for (uint8_t uses = 0; uses < 2; uses++) {
    rh_repeat_element(cpu, bytes, &(uint8_t){0}, 1, sizeof bytes);
    usleep(20000); // for the helpers to be waiting, which is what a child could hang on
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      if (uses)
        rh_repeat_element(cpu, bytes, &uses, 1, sizeof bytes);
      rh_cpu_destroy(cpu);
      _exit(bytes[sizeof bytes - 1] != uses);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
  }
  rh_cpu_destroy(cpu);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_type_and_op_agrees_with_the_reference),
      cmocka_unit_test(floats_reduce_in_order_and_narrow_ones_round_once),
      cmocka_unit_test(each_step_saturates_in_8_bit_floats),
      cmocka_unit_test(min_and_max_pass_over_a_nan),
      cmocka_unit_test(an_average_of_floats_is_scaled_first_so_it_does_not_overflow),
      cmocka_unit_test(a_summary_finds_a_change_that_its_sample_misses),
      cmocka_unit_test(a_forked_child_can_use_and_destroy_what_had_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
