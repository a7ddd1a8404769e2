// The bounds hold for NCCL's arithmetic, which rounds to the type at each step, in any order.
#include "base/element.h"
#include "base/map.h"
#include "runtime/job/rounding.h"
#include "support/rehearsal.h"

enum {
  MOST_RANKS = 72
};

static uint32_t below(uint64_t *random_state, uint32_t bound) {
  return (uint32_t)(rh_mix(++*random_state) % bound);
}

static double rounded(rh_type type, double real) {
  rh_element element;
  assert_true(rh_element_store(type, &element, 0, rh_real(real)));
  return rh_element_load(type, &element, 0).real;
}

// Joins two partial sums at a time, which covers every ring and tree.
static double sum_in_any_order(rh_type type, double *terms, uint32_t count,
                               uint64_t *random_state) {
  const bool is_ring = below(random_state, 2);
  while (count > 1) {
    const uint32_t taken =
        is_ring ? 1 + below(random_state, count - 1) : below(random_state, count);
    const double term = terms[taken];
    terms[taken] = terms[--count];
    double *sum = &terms[is_ring ? 0 : below(random_state, count)];
    *sum = rounded(type, *sum + term);
  }
  return terms[0];
}

static void no_order_of_a_sum_or_average_passes_its_bound(void **state) {
  static const rh_type types[] = {RH_BF16, RH_F16, RH_F32};
  static const double scales[] = {1, 0.25, 0.1, 3.7, 1e-6};
  int exact = 0;
  int inexact = 0;
  for (uint64_t seed = 0; seed < 20000; seed++) {
    uint64_t random_state = rh_mix(seed);
    rh_rounded_reduction reduction = {types[seed % 3], below(&random_state, 3) ? RH_SUM : RH_AVG,
                                      true};
    const uint32_t ranks = 2 + below(&random_state, below(&random_state, 2) ? 7 : MOST_RANKS - 1);
    const double scale = scales[below(&random_state, RH_LENGTH(scales))];
    const uint32_t range = 1 + below(&random_state, 100);
    const double least = below(&random_state, 4) ? 1 : -(double)below(&random_state, range);
    const double factor = reduction.op == RH_AVG ? 1.0 / ranks : 1;
    double terms[MOST_RANKS];
    double truth = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
      const double input = scale * (least + below(&random_state, range));
      const rh_rounding written = rh_rounding_of_real(reduction.type, input);
      rh_rounded_reduction_add(&reduction, &written);
      truth += input * factor;
      terms[rank] =
          rounded(reduction.type, rounded(reduction.type, input) * rounded(reduction.type, factor));
    }
    const rh_rounding bound = rh_rounded_reduction_finish(&reduction, ranks);
    const double sum = sum_in_any_order(reduction.type, terms, ranks, &random_state);
    const double error = fabs(sum - truth);
    require(error <= bound.absolute + 1e-12 * scale &&
                (bound.may_lose || error <= bound.relative * fabs(truth) + 1e-12 * scale) &&
                (!bound.is_nearest || sum == rounded(reduction.type, truth)),
            "seed %d: %u ranks of %s give %.17g for %.17g, past %g or a share of %g", (int)seed,
            ranks, rh_type_name(reduction.type), sum, truth, bound.absolute, bound.relative);
    ++*(bound.absolute == 0 ? &exact : &inexact);
  }
  assert_true(exact > 1000 && inexact > 1000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(no_order_of_a_sum_or_average_passes_its_bound),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
