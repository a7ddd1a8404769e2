// The expressions for a grid's values, held to the scenario format's own evaluator.
#include <math.h>

#include "base/draw.h"
#include "expression/expression.h"
#include "import/torch_profiler/to_scenario/grid.h"
#include "support/check.h"

enum {
  AXES = 3
};

typedef struct sample {
  rh_arena arena;
  rh_axis axes[AXES];
  rh_thunk_grid grid;
  int64_t *values;
} sample;

// Some grids are long on one axis, which takes the paths that split in halves.
static void make_sample(uint64_t seed, sample *s) {
  static const char *const names[AXES] = {"device", "step", "turn"};
  rh_device_id *labels;
  *s = (sample){.grid = {s->axes, AXES, 1}};
  const size_t long_axis = draw(&seed) % 6;
  for (size_t axis = 0; axis < AXES; axis++) {
    const size_t extent = 1 + draw(&seed) % (axis == long_axis ? 400 : 6);
    s->axes[axis] = (rh_axis){names[axis], extent, NULL, (uint32_t)(axis ? extent : 3 * extent)};
    s->grid.size *= extent;
  }
  assert_ok(RH_NEW(&s->arena, labels, s->axes->extent));
  for (size_t i = 0; i < s->axes->extent; i++)
    labels[i].value = (int32_t)(3 * i + (seed % 2 ? draw(&seed) % 3 : 1));
  s->axes->labels = labels;
  assert_ok(RH_NEW(&s->arena, s->values, s->grid.size));
  const uint64_t rarity = 2 + draw(&seed) % 20, period = draw(&seed) % 4;
  for (size_t i = 0; i < s->grid.size; i++) {
    const bool is_absent = i > 0 && (period > 1 ? i % period == 1 : draw(&seed) % rarity == 0);
    s->values[i] = is_absent
                       ? RH_ABSENT
                       : (int64_t)(5000 + draw(&seed) % (draw(&seed) % rarity ? 100 : 900000));
  }
}

static double evaluate(sample *s, const char *text, size_t index, const rh_expression **parsed) {
  const rh_loop step = {.name = "step", .variable = RH_VARIABLE_LOOPS};
  const rh_loop turn = {.name = "turn", .variable = RH_VARIABLE_LOOPS + 1, .outer = &step};
  int64_t variables[RH_VARIABLE_LOOPS + 2] = {0};
  rh_number value;
  if (!*parsed)
    assert_ok(rh_expression_parse(&s->arena, &(rh_scope){.variables = RH_BY_DEVICE, .loop = &turn},
                                  text, parsed));
  variables[turn.variable] = (int64_t)(index % s->axes[2].extent);
  variables[step.variable] = (int64_t)(index / s->axes[2].extent % s->axes[1].extent);
  variables[RH_VARIABLE_DEVICE] =
      s->axes->labels[index / s->axes[2].extent / s->axes[1].extent].value;
  assert_ok(rh_evaluate(*parsed, variables, &value));
  return rh_number_real(value);
}

static void a_condition_holds_exactly_where_a_value_is(void **state) {
  for (uint64_t seed = 0; seed < 200; seed++) {
    sample s;
    const char *text;
    const rh_expression *parsed = NULL;
    make_sample(seed, &s);
    assert_ok(rh_grid_condition(&s.arena, &s.grid, s.values, &text));
    for (size_t i = 0; i < s.grid.size; i++)
      require((!text || evaluate(&s, text, i, &parsed) != 0) == (s.values[i] != RH_ABSENT),
              "cell %zu of %s", i, text);
    rh_arena_free(&s.arena);
  }
}

// Two values that share a mean are each within the tolerance of their median.
static void an_expression_gives_each_value_within_its_tolerance(void **state) {
  for (uint64_t seed = 0; seed < 100; seed++) {
    sample s, original;
    const char *text;
    const rh_expression *parsed = NULL;
    const bool is_time = seed % 2;
    const double tolerance = is_time ? 2000 : 0;
    make_sample(seed, &s);
    make_sample(seed, &original);
    assert_ok(rh_grid_express(&s.arena, &s.grid, is_time, (rh_tolerance){tolerance, tolerance},
                              s.values, &text));
    for (size_t i = 0; i < s.grid.size; i++)
      require(original.values[i] == RH_ABSENT ||
                  (fabs(evaluate(&s, text, i, &parsed) - (double)s.values[i]) < 0.01 &&
                   (double)llabs(s.values[i] - original.values[i]) <= 2 * tolerance),
              "cell %zu of %s", i, text);
    rh_arena_free(&s.arena);
    rh_arena_free(&original.arena);
  }
}

static void only_what_departs_from_the_usual_is_written(void **state) {
  const rh_axis axes[] = {{"device", 4, NULL, 4}, {"turn", 10, NULL, 10}};
  int64_t values[40];
  rh_arena arena = {0};
  const char *text;
  for (size_t i = 0; i < RH_LENGTH(values); i++)
    values[i] = i == 23 ? 30000000 : i >= 30 ? 100400 : 100000;
  assert_ok(rh_grid_express(&arena, &(rh_thunk_grid){axes, 2, 40}, true, (rh_tolerance){2000, 2000},
                            values, &text));
  assert_string_equal(
      text, "(turn == 3 ? (device == 2 ? 30ms : 100.1us) : device == 3 ? 100.4us : 100us)");
  rh_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_condition_holds_exactly_where_a_value_is),
      cmocka_unit_test(an_expression_gives_each_value_within_its_tolerance),
      cmocka_unit_test(only_what_departs_from_the_usual_is_written),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
