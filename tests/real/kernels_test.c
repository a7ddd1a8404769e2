// Holds the kernels' source to the mock's arithmetic, bit for bit.
#include <math.h>

#include "base/element.h"
#include "cpu/reduce.h"
#include "real/fill_code.h"
#include "real/kernels/cpu.h"
#include "real/nccl/driver.h"
#include "real/on_backends.h"
#include "support/database.h"

enum {
  COUNT = 700,
  MOST_INPUTS = 5,
  EXPRESSIONS = 6000,
  FILLED = 12,
  LOOP_VARIABLE = RH_VARIABLE_LOOPS
};

static uint32_t draw(uint64_t *seed, size_t choices) {
  return (uint32_t)(rh_mix(++*seed) % choices);
}

#define PICK(seed, array) ((array)[draw(seed, RH_LENGTH(array))])

static const char *const edges[] = {"0",
                                    "1",
                                    "-1",
                                    "2",
                                    "3",
                                    "7",
                                    "63",
                                    "64",
                                    "127",
                                    "-128",
                                    "255",
                                    "32767",
                                    "65504",
                                    "2147483647",
                                    "1 << 32",
                                    "-1 << 62",
                                    "448",
                                    "464",
                                    "57344",
                                    "61440",
                                    "65520",
                                    "9223372036854775807",
                                    "-9223372036854775808",
                                    "18446744073709551615",
                                    "0.0",
                                    "-0.0",
                                    "0.1",
                                    "-2.5",
                                    "1e-3",
                                    "6e-8",
                                    "1e-40",
                                    "5e-324",
                                    "3e38",
                                    "1e308",
                                    "1.8e19",
                                    ".inf",
                                    "-.inf",
                                    ".nan",
                                    "2j",
                                    "1.5-0.25j",
                                    "1e200+1e200j"};

static void run_kernel(rh_kernel kernel, uint64_t count, const void *arguments) {
  rh_cpu_launch launch;
  const uint32_t threads = 3;
  rh_cpu_launch_set(&launch, &rh_cpu_kernels[kernel],
                    (rh_grid){(uint32_t)count / threads / RH_THREAD_ELEMENTS + 1, threads},
                    arguments);
  rh_cpu_launch_run(&launch);
}

// Half are any bits at all, and half are values at which something changes.
static void draw_elements(uint64_t *seed, rh_type type, uint8_t *bytes, size_t count) {
  const rh_type part = type == RH_C64 ? RH_F32 : type == RH_C128 ? RH_F64 : type;
  for (size_t i = 0; i < count * rh_type_size(type); i++)
    bytes[i] = (uint8_t)draw(seed, 256);
  for (size_t i = 0; i < count * rh_type_size(type) / rh_type_size(part); i++) {
    rh_number number;
    assert_ok(rh_read_number(NULL, PICK(seed, edges), &number));
    if (draw(seed, 2))
      rh_element_store(part, bytes, i, number);
  }
}

static void check_reduction(rh_type type, rh_reduction op, uint32_t input_count,
                            rh_element (*inputs)[COUNT]) {
  static rh_element expected[COUNT];
  static rh_element found[COUNT];
  const void *sources[MOST_INPUTS];
  for (size_t i = 0; i < MOST_INPUTS; i++)
    sources[i] = inputs[i];
  rh_reduce(NULL, &(rh_reduce_task){type, op, COUNT, sources, input_count, 0,
                                    (void *const[]){expected}, 1});
  rh_reduce_arguments task = {found, COUNT, (uintptr_t)inputs, sizeof *inputs, input_count, type,
                              op,    1};
  rh_element reciprocal;
  if (op == RH_AVG && rh_type_precision(type) &&
      rh_element_store(type, &reciprocal, 0, rh_real(1.0 / input_count)))
    task.factor = rh_element_load(type, &reciprocal, 0).real;
  run_kernel(RH_KERNEL_REDUCE, COUNT, &task);
  const size_t size = rh_type_size(type);
  for (size_t i = 0; i < COUNT; i++)
    require(memcmp((char *)found + i * size, (char *)expected + i * size, size) == 0,
            "the %s of %u x %s differs at %zu", rh_reduction_name(op), input_count,
            rh_type_name(type), i);
}

static bool exists(rh_type type, rh_reduction op) {
  return !rh_type_is_complex(type) || (op != RH_MIN && op != RH_MAX);
}

static void reductions_have_the_mocks_bits(void **state) {
  static rh_element inputs[MOST_INPUTS][COUNT];
  uint64_t seed = 0;
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++) {
    for (size_t i = 0; i < MOST_INPUTS; i++)
      draw_elements(&seed, type, (uint8_t *)inputs[i], COUNT);
    for (rh_reduction op = 0; op < RH_REDUCTION_COUNT; op++)
      for (uint32_t count = 1; exists(type, op) && count <= MOST_INPUTS; count++)
        check_reduction(type, op, count, inputs);
  }
}

// Every value, and the doubles at and around each tie.
static void narrow_floats_round_as_on_the_mock(void **state) {
  static const rh_type types[] = {RH_F16, RH_BF16, RH_F8E4M3, RH_F8E5M2};
  for (const rh_type *type = types; type < types + RH_LENGTH(types); type++) {
    for (uint32_t bits = 0; bits + 1 < 1U << 8 * rh_type_size(*type); bits++) {
      const double value = rh_element_load(*type, &(uint16_t){(uint16_t)bits}, 0).real;
      const double tie = (value + decode_narrow(*type, bits + 1)) / 2;
      const double tried[] = {value, tie, nextafter(tie, 0), nextafter(tie, 2 * tie), 1.04 * value};
      require(isnan(value)
                  ? isnan(decode_narrow(*type, bits))
                  : float_to_bits((float)value) == float_to_bits(decode_narrow(*type, bits)),
              "%s decodes %x wrongly", rh_type_name(*type), bits);
      for (size_t i = 0; i < RH_LENGTH(tried); i++) {
        uint16_t expected = 0;
        rh_element_store(*type, &expected, 0, rh_real(tried[i]));
        assert_int_equal(encode_narrow_double(*type, tried[i]), expected);
      }
    }
  }
}

static void draw_expression(uint64_t *seed, int depth, rh_string_builder *text) {
  static const char *const names[] = {"i", "i", "i", "(i - 9)", "device", "turn"};
  static const char *const operators[] = {
      "+", "-", "*", "/", "%",  "+", "-",  "*",  "/",  "<<", ">>",
      "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"};
  static const char *const openings[] = {"(",    "(",    "(",      "-(",   "!(",
                                         "min(", "max(", "floor(", "ceil("};
  static const char *const exponents[] = {"0", "2", "-3", "63", "i", "i - 9", "turn"};
  if (depth == 0 || draw(seed, 5) == 0) {
    rh_append(text, "(%s)", draw(seed, 2) ? PICK(seed, names) : PICK(seed, edges));
    return;
  }
  if (draw(seed, 12) == 0) {
    rh_append(text, "pow(");
    draw_expression(seed, depth - 1, text);
    rh_append(text, ", %s)", PICK(seed, exponents));
    return;
  }
  const char *opening = PICK(seed, openings);
  const bool chooses = *opening != 'm' && draw(seed, 8) == 0;
  rh_append(text, "%s", opening);
  draw_expression(seed, depth - 1, text);
  rh_append(text, " %s ", *opening == 'm' ? "," : chooses ? "?" : PICK(seed, operators));
  draw_expression(seed, depth - 1, text);
  if (chooses) {
    rh_append(text, " : ");
    draw_expression(seed, depth - 1, text);
  }
  rh_append(text, ")");
}

// Which NaN an operation yields is the processor's choice.
static bool is_same_element(rh_type type, const rh_element *a, const rh_element *b) {
  const rh_type part = type == RH_C64 ? RH_F32 : type == RH_C128 ? RH_F64 : type;
  const size_t size = rh_type_size(part);
  bool is_same = true;
  for (size_t i = 0; i < rh_type_size(type) / size; i++)
    is_same &= memcmp((const char *)a + i * size, (const char *)b + i * size, size) == 0 ||
               (isnan(rh_number_real(rh_element_load(part, a, i))) &&
                isnan(rh_number_real(rh_element_load(part, b, i))));
  return is_same;
}

// Counts the elements that could be written.
static int check_expression(rh_arena *arena, const char *text, rh_type type) {
  const rh_scope names = {.loop = &(rh_loop){"turn", LOOP_VARIABLE},
                          .variables = RH_BY_DEVICE | RH_BY_INDEX};
  rh_values values = {0};
  rh_fill_code code = {arena};
  rh_evaluate_arguments task = {.count = 1,
                                .type = type,
                                .size = (uint32_t)rh_type_size(type),
                                .variables = {[RH_VARIABLE_DEVICE] = 3, [LOOP_VARIABLE] = 5}};
  int written = 0;
  assert_ok(rh_expression_parse(arena, &names, text, &values.expression));
  assert_ok(rh_fill_code_add(&code, &values, task.variables, &task.table));
  task.code = code.instructions.items;
  for (task.offset = 0; task.offset < FILLED; task.offset++) {
    rh_element expected;
    rh_element found;
    rh_fill_fault fault = {0};
    task.out = &found;
    task.fault = &fault;
    run_kernel(RH_KERNEL_EVALUATE, 1, &task);
    const rh_status status =
        rh_fill_write(&(rh_fill){&values, task.variables, RH_MAX_VARIABLES}, type,
                      &(rh_region){.count = 1, .offset = task.offset}, &expected);
    require(rh_failed(status) ? fault.is_set
                              : !fault.is_set && is_same_element(type, &found, &expected),
            "%s as %s differs at i = %d", text, rh_type_name(type), (int)task.offset);
    written += !rh_failed(status);
    rh_status_free(status);
  }
  return written;
}

static void fills_have_the_mocks_bits_and_faults(void **state) {
  uint64_t seed = 0;
  int written = 0;
  for (int i = 0; i < EXPRESSIONS; i++) {
    rh_arena arena = {0};
    rh_string_builder text = {.arena = &arena};
    draw_expression(&seed, 1 + i % 3, &text);
    written += check_expression(&arena, text.data, (rh_type)(i % RH_TYPE_COUNT));
    written += check_expression(&arena, text.data, i % 2 ? RH_C128 : RH_I64);
    rh_arena_free(&arena);
  }
  assert_in_range(written, EXPRESSIONS * FILLED, EXPRESSIONS * FILLED * 19 / 10);
}

static void deep_nesting_fits_the_stack(void **state) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  for (int i = 0; i < 2 * RH_STACK_DEPTH; i++)
    rh_append(&text, "i * %d - (", i);
  rh_append(&text, "i");
  for (int i = 0; i < 2 * RH_STACK_DEPTH; i++)
    rh_append(&text, ")");
  assert_int_equal(check_expression(&arena, text.data, RH_I64), FILLED);
  rh_arena_free(&arena);
}

static void the_look_alike_loads_and_launches_them_for_every_type_and_op(void **state) {
  shell_expecting(0, "\"$SOURCE/tests/gpu/kernel-scenario\" > s.yaml && "
                     "rehearse run s.yaml --backend mock,lookalike");
  assert_answer(
      "SELECT count(*), count(DISTINCT type) FROM (SELECT type FROM buffers GROUP BY name, device "
      "HAVING count(*) = 2 AND count(DISTINCT digest) = 1)",
      "324,17");
}

// A GPU's results can equal the CPU's only if these hold.
static void the_ptx_neither_fuses_nor_flushes_nor_approximates(void **state) {
  static const char *const banned[] = {"fma.",    "mad.rn",  ".ftz",    ".approx", ".full",
                                       "mul.f32", "mul.f64", "add.f32", "add.f64", "\tcall"};
  if (!*rh_kernel_image)
    skip_because("this build has no nvcc");
  assert_contains(rh_kernel_image, "mul.rn.f32");
  assert_contains(rh_kernel_image, "\n.version 6.0\n.target sm_50\n");
  for (size_t i = 0; i < RH_LENGTH(banned); i++)
    require(!strstr(rh_kernel_image, banned[i]), "the PTX has %s", banned[i]);
  for (size_t i = 0; i < RH_KERNEL_COUNT; i++) {
    const rh_cpu_kernel *kernel = &rh_cpu_kernels[i];
    assert_contains(rh_kernel_image,
                    rh_format("%s_param_0[%zu]", kernel->name, kernel->argument_size).text);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reductions_have_the_mocks_bits),
      cmocka_unit_test(narrow_floats_round_as_on_the_mock),
      cmocka_unit_test(fills_have_the_mocks_bits_and_faults),
      cmocka_unit_test(deep_nesting_fits_the_stack),
      cmocka_unit_test(the_ptx_neither_fuses_nor_flushes_nor_approximates),
      shell_test(the_look_alike_loads_and_launches_them_for_every_type_and_op),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
