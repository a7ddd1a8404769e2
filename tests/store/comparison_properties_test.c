// Seeded properties of pairing, and of comparing contents in which differences are planted.
#include <math.h>

#include "compare/contents.h"
#include "compare/pairing.h"
#include "cpu/digest.h"
#include "support/check.h"

static uint64_t draw(uint64_t *seed, uint64_t count) {
  return rh_mix(*seed += 0x9e3779b97f4a7c15U) % count;
}

enum {
  IDENTITIES = 128
};

// Each bit of the number decides one trait.
static json_t *run_of(const char *checkout, unsigned identity) {
  const rh_short_string file = rh_format("%s/%c/step.yaml", checkout, identity & 1 ? 'a' : 'b');
  return json_pack("{s:i, s:s, s:s, s:s, s:s, s:{s:i}, s:{s:s}, s:i, s:{s:{s:s}, s:s*}}", "number",
                   identity, "scenario", identity & 2 ? "step" : "other", "scenario_hash", checkout,
                   "scenario_file", file.text, "backend", "sim", "parameters", "gpus",
                   identity & 4 ? 8 : 16, "machine", "name", identity & 8 ? "h100" : "a100", "seed",
                   identity & 16 ? 7 : 0, "options", "assume", "kernel_overlap",
                   identity & 32 ? "true" : "false", "algorithm", identity & 64 ? "ring" : NULL);
}

static json_int_t number_of(const json_t *side, size_t position) {
  return json_integer_value(json_object_get(json_array_get(side, position), "number"));
}

static void check_pairs(json_t *const sides[2], const unsigned holders[IDENTITIES]) {
  rh_arena arena = {0};
  rh_pairs pairs;
  unsigned seen[IDENTITIES] = {0};
  assert_ok(rh_pair_runs(&arena, (const json_t *[]){sides[0], sides[1]}, &pairs));
  for (const rh_pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
    const json_int_t numbers[] = {number_of(sides[0], pair->runs[0]),
                                  number_of(sides[1], pair->runs[1])};
    for (size_t side = 0; side < 2; side++) {
      if (pair->runs[side] == RH_NO_PARTNER)
        continue;
      seen[numbers[side]] |= 1U << side;
      if (holders[numbers[side]] == 3)
        assert_true(pair->runs[!side] != RH_NO_PARTNER && numbers[0] == numbers[1]);
      if (pair->runs[!side] != RH_NO_PARTNER)
        assert_int_equal(numbers[0] & 6, numbers[1] & 6);
    }
  }
  assert_memory_equal(seen, holders, sizeof seen);
  rh_arena_free(&arena);
}

static void no_run_is_lost_and_a_run_with_a_twin_meets_only_that(void **state) {
  for (uint64_t round = 0; round < 400; round++) {
    uint64_t seed = round;
    json_t *const sides[] = {json_array(), json_array()};
    unsigned holders[IDENTITIES] = {0};
    for (uint64_t n = draw(&seed, 60); n > 0; n--) {
      const unsigned identity = (unsigned)draw(&seed, IDENTITIES);
      if (holders[identity])
        continue;
      holders[identity] = 1 + (unsigned)draw(&seed, 3);
      for (size_t side = 0; side < 2; side++)
        if (holders[identity] >> side & 1)
          json_array_insert_new(sides[side], draw(&seed, json_array_size(sides[side]) + 1),
                                run_of(side ? "ci/new" : "base", identity));
    }
    check_pairs(sides, holders);
    json_decref(sides[0]);
    json_decref(sides[1]);
  }
}

enum {
  COUNT = 3000
};

typedef enum keeping {
  WHOLE,
  SAMPLED,
  IN_MEMORY,
} keeping;

static rh_verdict verdict_on(float values[2][COUNT], const keeping kept[2], double bound) {
  rh_arena arena = {0};
  rh_contents contents[2];
  rh_contents_verdict likeness;
  for (size_t i = 0; i < 2; i++) {
    assert_ok(rh_summarize(NULL, &arena, (rh_typed_array){RH_F32, values[i], COUNT},
                           kept[i] == WHOLE, &contents[i]));
    contents[i].every_element = kept[i] == IN_MEMORY ? values[i] : NULL;
  }
  assert_ok(rh_compare_contents(&arena, contents[0], contents[1], bound, &likeness));
  rh_arena_free(&arena);
  return likeness.verdict;
}

static void rounding_never_differs_and_a_planted_error_never_agrees(void **state) {
  size_t shown_by_a_sample = 0;
  for (uint64_t round = 0; round < 300; round++) {
    uint64_t seed = round;
    float values[2][COUNT];
    const keeping kept[] = {(keeping)draw(&seed, 3), (keeping)draw(&seed, 3)};
    const bool is_sampled = kept[0] == SAMPLED || kept[1] == SAMPLED;
    const double bound = ldexp(1, -2 - (int)draw(&seed, 14));
    const double bias = (double)draw(&seed, 3) - 1;
    for (size_t i = 0; i < COUNT; i++) {
      values[0][i] = (float)(1 + draw(&seed, 999)) * (round % 2 && draw(&seed, 2) ? -1.0F : 1.0F);
      values[1][i] =
          (float)(values[0][i] * (1 + 0.99 * bound * (bias != 0 ? bias : (double)(i % 3) - 1)));
    }
    assert_int_equal(verdict_on(values, kept, bound), is_sampled ? RH_UNDECIDED : RH_PASSED);
    assert_int_equal(verdict_on(values, kept, 0), RH_FAILED);
    const size_t at = draw(&seed, COUNT);
    const float errors[] = {0, NAN, INFINITY, -values[0][at],
                            (float)(values[0][at] * (1 + 2 * bound))};
    const size_t kind = draw(&seed, RH_LENGTH(errors));
    values[1][at] = errors[kind];
    const rh_verdict verdict = verdict_on(values, kept, bound);
    assert_true(verdict == RH_FAILED ||
                (verdict == RH_UNDECIDED && is_sampled && isfinite(errors[kind])));
    shown_by_a_sample += is_sampled && verdict == RH_FAILED && isfinite(errors[kind]);
  }
  assert_true(shown_by_a_sample > 20);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(no_run_is_lost_and_a_run_with_a_twin_meets_only_that),
      cmocka_unit_test(rounding_never_differs_and_a_planted_error_never_agrees),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
