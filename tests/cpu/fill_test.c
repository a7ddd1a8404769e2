// A fill has the bits and the faults of its expression, however it spares work.
#include <stdlib.h>

#include "../base/draw.h"
#include "base/element.h"
#include "expression/index_pattern.h"
#include "runtime/job/fill.h"
#include "support/check.h"

static const int64_t variables[RH_VARIABLE_LOOPS] = {5};

// NULL if its constants cannot be folded.
static const rh_expression *parse(rh_arena *arena, const char *text) {
  const rh_expression *expression = NULL;
  const rh_status status = rh_expression_parse(
      arena, &(rh_scope){.variables = RH_BY_INDEX | RH_BY_DEVICE}, text, &expression);
  rh_status_free(status);
  return rh_failed(status) ? NULL : expression;
}

static void patterns_are_found(void **state) {
  static const struct {
    const char *text;
    rh_index_pattern pattern;
  } rows[] = {
      {"device + i % 7", {7, 0}},
      {"(2 * i + device) % 6 * 0.5", {3, 0}},
      {"i / 4 % device", {20, 0}},
      {"i & 5 ? -1.5 : i % 3", {24, 0}},
      {"device * 1000 - 3 * i", {1, -3}},
      {"(i >> 2) + i % 8", {8, 2}},
      {"i * i", {0, 0}},
      {"i * 0.1 % 3", {0, 0}},
      {"i < 9 ? 0 : i % 2", {0, 0}},
  };
  rh_arena arena = {0};
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    const rh_index_pattern found = rh_index_pattern_of(parse(&arena, rows[i].text), variables);
    require(found.period == rows[i].pattern.period && found.drift == rows[i].pattern.drift,
            "%s has period %ld and drift %ld", rows[i].text, (long)found.period, (long)found.drift);
  }
  rh_arena_free(&arena);
}

static void assert_fills(const char *text, const rh_expression *expression, rh_type type,
                         rh_region region) {
  const size_t size = rh_type_size(type);
  const rh_fill fill = {.values = &(rh_values){expression},
                        .variables = variables,
                        .variable_count = RH_VARIABLE_LOOPS};
  char *written = aligned_alloc(64, (region.count * size / 64 + 1) * 64);
  const rh_status status = rh_fill_write(&fill, type, &region, written);
  int64_t own[RH_VARIABLE_LOOPS] = {variables[0]};
  bool has_fault = false;
  for (uint64_t i = 0; i < region.count && !has_fault; i++) {
    rh_number number;
    rh_element element;
    own[RH_VARIABLE_INDEX] = (int64_t)(region.offset + i);
    has_fault =
        rh_expression_try(expression, own, &number) || !rh_element_store(type, &element, 0, number);
    require(has_fault || rh_failed(status) || !memcmp(&element, written + i * size, size),
            "%s differs at %ld as %s", text, (long)i, rh_type_name(type));
  }
  require(has_fault == rh_failed(status), "%s differs in its faults", text);
  rh_status_free(status);
  free(written);
}

static void add_expression(rh_string_builder *text, uint64_t *seed, int depth) {
  static const char *const constants[] = {"device", "0", "1", "2", "3", "4", "-7", "12", "0.1"};
  static const char *const operators[] = {"+", "-", "*", "/", "%", "%", "<<", ">>", "&", "^", "<"};
  if (depth == 0) {
    rh_append(text, "i");
    return;
  }
  const uint64_t form = draw(seed) % 8;
  const char *operation = operators[draw(seed) % RH_LENGTH(operators)];
  const char *constant = constants[draw(seed) % RH_LENGTH(constants)];
  rh_append(text, "%s(", form == 0 ? "-" : "");
  if (form == 1)
    rh_append(text, "%s %s ", constant, operation);
  add_expression(text, seed, depth - 1);
  if (form == 2 || form == 3) {
    rh_append(text, " %s ", form == 2 ? operation : "% 3 ? 2 :");
    add_expression(text, seed, depth - 1);
  } else if (form != 1) {
    rh_append(text, " %s %s", operation, constant);
  }
  rh_append(text, ")");
}

static void any_expression_fills_as_element_by_element(void **state) {
  uint64_t seed = 3;
  int periodic = 0;
  int drifting = 0;
  for (int round = 0; round < 2000; round++) {
    rh_arena arena = {0};
    rh_string_builder text = {.arena = &arena};
    add_expression(&text, &seed, 1 + round % 4);
    const rh_expression *expression = parse(&arena, text.data);
    const rh_index_pattern pattern = rh_index_pattern_of(expression, variables);
    periodic += pattern.period && !pattern.drift;
    drifting += pattern.drift != 0;
    const rh_type type = (rh_type)(draw(&seed) % RH_TYPE_COUNT);
    const uint64_t offset = draw(&seed) % 1000;
    assert_fills(text.data, expression, type,
                 (rh_region){.offset = offset, .count = 1024 + draw(&seed) % 1024});
    rh_arena_free(&arena);
  }
  require(periodic > 150 && drifting > 150, "%d periodic, %d drifting", periodic, drifting);
}

static void a_pattern_hides_no_late_overflow(void **state) {
  static const char *const texts[] = {"(i + (1 << 62)) * 2 % 7", "(i * (1 << 30)) % 7",
                                      "i * (1 << 30)"};
  static const uint64_t offsets[] = {0, (UINT64_C(1) << 34) - 2000, (UINT64_C(1) << 21) - 2000};
  rh_arena arena = {0};
  for (size_t i = 0; i < RH_LENGTH(texts) * RH_LENGTH(offsets); i++) {
    const char *text = texts[i / RH_LENGTH(offsets)];
    assert_fills(text, parse(&arena, text), RH_I64,
                 (rh_region){.offset = offsets[i % RH_LENGTH(offsets)], .count = 4096});
  }
  rh_arena_free(&arena);
}

static void fills_around_the_cache_are_right(void **state) {
  static const char *const texts[] = {"device + i % 7", "device + i", "i * 0.5"};
  rh_arena arena = {0};
  for (size_t i = 0; i < RH_LENGTH(texts); i++)
    assert_fills(texts[i], parse(&arena, texts[i]), RH_F64, (rh_region){.count = (4 << 20) + 3});
  rh_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(patterns_are_found),
      cmocka_unit_test(any_expression_fills_as_element_by_element),
      cmocka_unit_test(a_pattern_hides_no_late_overflow),
      cmocka_unit_test(fills_around_the_cache_are_right),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
