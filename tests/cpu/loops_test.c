// Each instruction set's loops, against the rules that take one element at a time.
#include <math.h>

#include "base/draw.h"
#include "base/element.h"
#include "base/narrow_float.h"
#include "cpu/cpus.h"
#include "cpu/loops/loops.h"
#include "cpu/reduce.h"
#include "run/compare_elements.h"

static const rh_type narrow_types[] = {RH_F16, RH_BF16, RH_F8E4M3, RH_F8E5M2};

static void assert_stores(rh_type type, const rh_batch *batch) {
  rh_element expected[RH_BATCH];
  rh_element stored[RH_BATCH];
  for (size_t c = 0; c < CPU_COUNT; c++) {
    if (!rh_cpu_loops(cpus[c])->store(type, batch, stored)) {
      assert_true(rh_type_is_complex(type) || !(batch->is_integer || rh_type_precision(type)));
      continue;
    }
    for (size_t i = 0; i < RH_BATCH; i++)
      assert_true(rh_element_store(type, expected, i, rh_real(batch->values[i])));
    require(memcmp(stored, expected, RH_BATCH * rh_type_size(type)) == 0, "%s near %a, loops %zu",
            rh_type_name(type), batch->values[0], c);
  }
}

static void every_narrow_float_loads_as_it_decodes(void **state) {
  for (size_t t = 0; t < RH_LENGTH(narrow_types) * CPU_COUNT; t++) {
    const rh_type type = narrow_types[t / CPU_COUNT];
    const bool is_byte = rh_type_size(type) == 1;
    for (uint32_t first = 0; first < (is_byte ? 1U << 8 : 1U << 16); first += RH_BATCH) {
      uint16_t halves[RH_BATCH];
      uint8_t bytes[RH_BATCH];
      double values[RH_BATCH];
      for (uint32_t i = 0; i < RH_BATCH; i++)
        bytes[i] = (uint8_t)(halves[i] = (uint16_t)(first + i));
      assert_true(
          rh_cpu_loops(cpus[t % CPU_COUNT])->load(type, is_byte ? bytes : (void *)halves, values));
      for (uint32_t i = 0; i < RH_BATCH; i++) {
        const double expected = rh_narrow_decode(type, halves[i]);
        require(isnan(expected)
                    ? isnan(values[i])
                    : values[i] == expected && !signbit(values[i]) == !signbit(expected),
                "%s %#x", rh_type_name(type), halves[i]);
      }
    }
  }
}

// Just off a tie, rounding to f32 first would make it one.
static void narrow_floats_round_once_at_every_tie_and_beside_it(void **state) {
  for (size_t t = 0; t < RH_LENGTH(narrow_types); t++) {
    const rh_type type = narrow_types[t];
    const uint16_t overflow = rh_narrow_layout_of(type).overflow;
    rh_batch batch = {{0}};
    for (uint16_t bits = 0; bits < overflow; bits++) {
      const double low = rh_narrow_decode(type, bits);
      const double step = bits + 1 < overflow ? rh_narrow_decode(type, bits + 1) - low
                                              : low - rh_narrow_decode(type, bits - 1);
      const double tie = low + step / 2;
      const double cases[] = {low, tie, nextafter(tie, 0), nextafter(tie, INFINITY)};
      for (size_t i = 0; i < 8; i++)
        batch.values[(size_t)bits % 16 * 8 + i] = i < 4 ? cases[i] : -cases[i - 4];
      if (bits % 16 == 15 || bits + 1 == overflow)
        assert_stores(type, &batch);
    }
    assert_stores(type, &(rh_batch){{1e300, -1e300, 1e-300, -1e-300, 1e39, 7e4, 500}});
  }
}

static void add_expression(rh_string_builder *text, uint64_t *seed, int depth) {
  static const char *const leaves[] = {"i",     "i",  "i",      "device",  "0",
                                       "1",     "3",  "-7",     "0.5",     "-0.1",
                                       "1e300", "64", "1e-320", "(1<<44)", "(1<<62)"};
  static const char *const operators[] = {"+", "-", "*",  "/", "%",  "<<", ">>", "&",  "|",
                                          "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"};
  const uint64_t form = depth ? draw(seed) % 12 : 0;
  if (form < 2) {
    rh_append(text, "%s", leaves[draw(seed) % RH_LENGTH(leaves)]);
    return;
  }
  static const char *const openings[12] = {"",      "",     "min", "max", "-", "",
                                           "floor", "ceil", "",    "",    "",  ""};
  rh_append(text, "%s(", openings[form]);
  add_expression(text, seed, depth - 1);
  if (form == 5) {
    rh_append(text, " %% 3 ? ");
    add_expression(text, seed, depth - 1);
  }
  rh_append(text, " %s ", form < 4 ? "," : form == 5 ? ":" : operators[draw(seed) % 18]);
  add_expression(text, seed, depth - 1);
  rh_append(text, ")");
}

// NULL if its constants cannot be folded.
static const rh_expression *parse(rh_arena *arena, const char *text) {
  const rh_expression *expression = NULL;
  const rh_status status = rh_expression_parse(
      arena, &(rh_scope){.variables = RH_BY_INDEX | RH_BY_DEVICE}, text, &expression);
  rh_status_free(status);
  return rh_failed(status) ? NULL : expression;
}

static void assert_is_expression(const rh_batch *batch, const rh_expression *expression,
                                 int64_t first, const char *text) {
  for (int64_t i = 0; i < RH_BATCH; i++) {
    const int64_t variables[RH_VARIABLE_LOOPS] = {5, [RH_VARIABLE_INDEX] = first + i};
    rh_number number;
    require(!rh_expression_try(expression, variables, &number), "%s fails at %d", text, (int)i);
    const double real = rh_number_real(number);
    require(batch->is_integer == (number.kind == RH_NUMBER_INTEGER) && batch->values[i] == real &&
                !signbit(batch->values[i]) == !signbit(real),
            "%s is %a at %ld, not %a", text, real, (long)(first + i), batch->values[i]);
  }
}

static void a_batch_has_the_values_of_its_expression(void **state) {
  static const int64_t firsts[] = {0, 1, 1000, (int64_t)1 << 33};
  uint64_t seed = 7;
  int batched = 0;
  for (int round = 0; round < 4000; round++) {
    rh_arena arena = {0};
    rh_string_builder text = {.arena = &arena};
    add_expression(&text, &seed, 1 + round % 3);
    const rh_expression *expression = parse(&arena, text.data);
    const int64_t first = firsts[draw(&seed) % RH_LENGTH(firsts)];
    const int64_t variables[RH_VARIABLE_LOOPS] = {5, [RH_VARIABLE_INDEX] = first};
    rh_batch batch;
    for (size_t c = 0; expression && c < CPU_COUNT; c++) {
      if (!rh_cpu_loops(cpus[c])->evaluate(expression, variables, &batch))
        continue;
      batched += (expression->reads & RH_BY_INDEX) != 0;
      assert_is_expression(&batch, expression, first, text.data);
      assert_stores((rh_type)(draw(&seed) % RH_TYPE_COUNT), &batch);
    }
    rh_arena_free(&arena);
  }
  assert_in_range(batched, 2000, 8000);
}

// Otherwise an element's bits would depend on whether it lies in a whole batch.
static void of_two_zeros_min_and_max_give_the_first(void **state) {
  static const char *const texts[] = {"min(0.0 * i, -0.0 * i)", "min(-0.0 * i, 0.0 * i)",
                                      "max(0.0 * i, -0.0 * i)", "max(-0.0 * i, 0.0 * i)"};
  for (size_t t = 0; t < RH_LENGTH(texts) * CPU_COUNT; t++) {
    const char *text = texts[t / CPU_COUNT];
    rh_arena arena = {0};
    rh_batch batch;
    const rh_expression *expression = parse(&arena, text);
    assert_true(rh_cpu_loops(cpus[t % CPU_COUNT])
                    ->evaluate(expression, (int64_t[RH_VARIABLE_LOOPS]){0}, &batch));
    assert_int_equal(signbit(batch.values[1]) != 0, text[strlen("min(")] == '-');
    assert_is_expression(&batch, expression, 0, text);
    rh_arena_free(&arena);
  }
}

static void assert_tallies_one_by_one(rh_expectation expectation, const char *elements) {
  rh_compare_counts wholes[CPU_COUNT];
  for (size_t c = 0; c < CPU_COUNT; c++)
    assert_ok(rh_compare_elements(cpus[c], &expectation, elements, 0, RH_BATCH, &wholes[c]));
  for (size_t i = 0; i < RH_BATCH; i++, expectation.equals.offset++) {
    rh_compare_counts one;
    assert_ok(rh_compare_elements(NULL, &expectation, elements + i * rh_type_size(expectation.type),
                                  0, 1, &one));
    for (size_t c = 0; c < CPU_COUNT; c++) {
      wholes[c].checked -= one.checked;
      wholes[c].wrong -= one.wrong;
      wholes[c].doubtful -= one.doubtful;
    }
  }
  for (size_t c = 0; c < CPU_COUNT; c++)
    require(wholes[c].checked == 0 && wholes[c].wrong == 0 && wholes[c].doubtful == 0,
            "%s as %s, within %g", expectation.equals.expression->text,
            rh_type_name(expectation.type), expectation.error_bound.bound);
}

// Most buffers are what a fill would make them, but that one of their bits may be flipped.
static void a_batch_passes_only_if_each_element_does(void **state) {
  static const char *const texts[] = {"i % 2",       "i % 5 - 2",       "i * 0.1",
                                      "257 + i * 2", "1e-60 * (i + 1)", "1e60 * (i + 1)",
                                      "1e18 + i",    "device"};
  static const double bounds[] = {0, 0x1p-50, 0.01, 2};
  uint64_t seed = 3;
  for (int round = 0; round < 1500; round++) {
    rh_arena arena = {0};
    const rh_type type = (rh_type)(draw(&seed) % RH_TYPE_COUNT);
    const double bound = rh_type_precision(type) ? bounds[draw(&seed) % RH_LENGTH(bounds)] : 0;
    rh_expectation expectation = {
        type,
        {parse(&arena, texts[draw(&seed) % RH_LENGTH(texts)]), .variables = {5}},
        draw(&seed) % 3 ? NULL : parse(&arena, "i % 2"),
        {bound, draw(&seed) % 2 ? INFINITY : 0.01, bound / (double)(1 + draw(&seed) % 2), NAN},
        draw(&seed) % 2};
    rh_element elements[RH_BATCH] = {{0}};
    for (size_t i = 0; i < RH_BATCH; i++) {
      rh_number number;
      assert_ok(rh_value_reader_get(&expectation.equals, i, &number));
      rh_element_store(type, elements, i, round % 8 ? number : rh_integer(1));
    }
    const uint64_t bit = draw(&seed) % (8 * rh_type_size(type) * RH_BATCH);
    ((uint8_t *)elements)[bit / 8] ^= (uint8_t)(draw(&seed) % 2 << bit % 8);
    assert_tallies_one_by_one(expectation, (const char *)elements);
    rh_arena_free(&arena);
  }
}

static void a_survey_of_a_batch_is_that_of_its_values(void **state) {
  for (size_t c = 0; c < CPU_COUNT; c++) {
    rh_batch batch = {{[3] = 12, [64] = -40, [RH_BATCH - 1] = 6.5}};
    rh_value_range survey = {0};
    rh_cpu_loops(cpus[c])->survey(&batch, &survey);
    const rh_rounding exact = rh_rounding_of_values(RH_F8E4M3, &survey, NAN);
    assert_true(exact.above == 12 && exact.below == 40 && exact.quantum == 0.5);
    assert_true(exact.relative == 0);
    assert_true(rh_rounding_of_values(RH_F8E5M2, &survey, NAN).relative == 0.125);
  }
}

static void infinity_is_not_within_a_bound_that_overflows(void **state) {
  rh_arena arena = {0};
  double elements[RH_BATCH];
  for (size_t i = 0; i < RH_BATCH; i++)
    elements[i] = INFINITY;
  assert_tallies_one_by_one((rh_expectation){RH_F64, {parse(&arena, "1e308 + i")}, NULL, {2}, true},
                            (const char *)elements);
  rh_arena_free(&arena);
}

// Any bits at all, so NaNs of every kind meet.
static void reductions_of_random_bits_agree(void **state) {
  static uint64_t inputs[3][700];
  static uint64_t outputs[CPU_COUNT][700];
  uint64_t seed = 11;
  for (int round = 0; round < RH_TYPE_COUNT * RH_REDUCTION_COUNT; round++) {
    const rh_type type = (rh_type)(round / RH_REDUCTION_COUNT);
    for (size_t i = 0; i < 3 * RH_LENGTH(*inputs); i++)
      inputs[i % 3][i / 3] = draw(&seed) | (i / 3 % 4 ? 0 : 0x7ff07f807f807c00);
    for (size_t c = 0; c < CPU_COUNT; c++)
      rh_reduce(cpus[c], &(rh_reduce_task){type, (rh_reduction)(round % RH_REDUCTION_COUNT),
                                           sizeof *inputs / rh_type_size(type),
                                           (const void *[]){inputs[0], inputs[1], inputs[2]}, 3, 0,
                                           (void *[]){outputs[c]}, 1});
    require(memcmp(outputs[0], outputs[1], sizeof *outputs) == 0, "%s of %s",
            rh_reduction_name((rh_reduction)(round % RH_REDUCTION_COUNT)), rh_type_name(type));
    const rh_key hash = rh_cpu_loops(cpus[1])->hash(outputs, (size_t)round * 50, seed);
    assert_int_equal(hash.low, rh_key_of_bytes(outputs, (size_t)round * 50, seed).low);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_narrow_float_loads_as_it_decodes),
      cmocka_unit_test(narrow_floats_round_once_at_every_tie_and_beside_it),
      cmocka_unit_test(a_batch_has_the_values_of_its_expression),
      cmocka_unit_test(of_two_zeros_min_and_max_give_the_first),
      cmocka_unit_test(a_batch_passes_only_if_each_element_does),
      cmocka_unit_test(a_survey_of_a_batch_is_that_of_its_values),
      cmocka_unit_test(infinity_is_not_within_a_bound_that_overflows),
      cmocka_unit_test(reductions_of_random_bits_agree),
  };
  return cmocka_run_group_tests(tests, open_cpus, close_cpus);
}
