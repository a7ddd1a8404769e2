#include "compare/contents.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "cpu/digest.h"

static bool are_near(rh_number one, rh_number other, double bound) {
  return rh_number_is_near(one, other, bound) || rh_number_is_near(other, one, bound);
}

static rh_short_string beyond(double bound) {
  return bound > 0 ? rh_format(", beyond the relative bound of %.2g", bound)
                   : (rh_short_string){""};
}

// Terms that cancel can leave a small number in place of 0. But one that is not small beside the
// buffer's other elements may as well have been lost.
static bool may_be_lost(rh_number one, rh_number other, double negligible) {
  const rh_number left = rh_number_is_true(one) ? one : other;
  return rh_number_is_true(one) != rh_number_is_true(other) &&
         hypot(rh_number_real(left), left.imaginary) > negligible;
}

static rh_contents_verdict compare_kept(const rh_contents *a, const rh_contents *b, double bound) {
  const double largest = fmax(fabs(a->least), fabs(a->most));
  const double negligible = isfinite(largest) ? bound * largest : 0;
  rh_contents_verdict judged = {RH_PASSED, RH_NO_INDEX};
  for (uint64_t k = 0; k < a->kept_count; k++) {
    const rh_number one = rh_element_load(a->type, a->kept, k);
    const rh_number other = rh_element_load(a->type, b->kept, k);
    if (!are_near(one, other, bound))
      return (rh_contents_verdict){
          RH_FAILED, k * a->stride, rh_format("[%" PRIu64 "]", k * a->stride),
          rh_format("is %s against %s%s%s", rh_format_element(a->type, one).text,
                    rh_format_element(a->type, other).text, beyond(bound).text,
                    a->stride > 1 ? " (the first in a sample)" : "")};
    if (judged.verdict == RH_PASSED && may_be_lost(one, other, negligible))
      judged = (rh_contents_verdict){
          RH_UNDECIDED, RH_NO_INDEX, rh_format("[%" PRIu64 "]", k * a->stride),
          rh_format("is %s against %s, which cancellation and a lost value could both explain",
                    rh_format_element(a->type, one).text, rh_format_element(a->type, other).text)};
  }
  return judged;
}

// Whether no two stretches whose elements all agree can have these sums.
static bool stretches_differ(const rh_contents *contents, const rh_stretch *a, const rh_stretch *b,
                             double bound) {
  if (a->digest == b->digest)
    return false;
  if (bound == 0 || !isnan(a->magnitude) != !isnan(b->magnitude))
    return true;
  const double length = (double)contents->stretch_length;
  // An element may be off by the bound of its partner's size, or a little off a zero. Adding up has
  // an error of its own.
  const double magnitude = fmin(a->magnitude, b->magnitude);
  const double slack = (rh_type_is_complex(contents->type) ? M_SQRT2 : 1) *
                       ((bound / fmax(1 - bound, 0) + length * 0x1p-51) * magnitude +
                        length * rh_slack_at_zero(bound));
  return isfinite(a->magnitude + b->magnitude) &&
         (fabs(a->sum - b->sum) > slack || fabs(a->magnitude - b->magnitude) > slack);
}

static bool extremes_differ(double a, double b, double bound) {
  return fabs(a - b) > rh_slack_at_zero(bound) &&
         !are_near((rh_number){RH_NUMBER_REAL, .real = a}, (rh_number){RH_NUMBER_REAL, .real = b},
                   bound);
}

static rh_contents_verdict compare_samples(const rh_contents *a, const rh_contents *b,
                                           double bound) {
  const rh_contents_verdict sampled = compare_kept(a, b, bound);
  if (sampled.verdict == RH_FAILED)
    return sampled;
  for (size_t s = 0; s < a->stretch_count && s < b->stretch_count; s++)
    if (stretches_differ(a, &a->stretches[s], &b->stretches[s], bound))
      return (rh_contents_verdict){RH_FAILED,
                                   RH_NO_INDEX,
                                   rh_format("[%" PRIu64 ":%" PRIu64 "]", s * a->stretch_length,
                                             RH_MIN_OF((s + 1) * a->stretch_length, a->count)),
                                   {"differs; run with --record all to find the element"}};
  const double extremes[2][2] = {{a->least, b->least}, {a->most, b->most}};
  for (size_t i = 0; i < 2 && !rh_type_is_complex(a->type); i++)
    if (extremes_differ(extremes[i][0], extremes[i][1], bound))
      return (rh_contents_verdict){RH_FAILED, RH_NO_INDEX,
                                   .what = rh_format("has a %s of %g against %g%s",
                                                     i ? "maximum" : "minimum", extremes[i][0],
                                                     extremes[i][1], beyond(bound).text)};
  if (bound == 0)
    return (rh_contents_verdict){RH_FAILED, RH_NO_INDEX, .what = {"has another digest"}};
  return (rh_contents_verdict){
      RH_UNDECIDED, RH_NO_INDEX,
      .what = {"is not the same bit for bit, and only a sample was kept; run with --record all"}};
}

static rh_status sample(rh_arena *scratch, rh_contents *contents) {
  const rh_typed_array array = {contents->type, contents->kept, contents->count};
  return contents->stride == 1 ? rh_summarize(NULL, scratch, array, false, contents) : RH_OK;
}

static void use_every_element(rh_contents *contents) {
  if (contents->every_element)
    *contents = (rh_contents){.type = contents->type,
                              .count = contents->count,
                              .least = contents->least,
                              .most = contents->most,
                              .stride = 1,
                              .kept = contents->every_element,
                              .kept_count = contents->count};
}

rh_status rh_compare_contents(rh_arena *scratch, rh_contents a, rh_contents b, double bound,
                              rh_contents_verdict *judged) {
  use_every_element(&a);
  use_every_element(&b);
  if (a.stride != b.stride) {
    RH_TRY(sample(scratch, &a));
    RH_TRY(sample(scratch, &b));
  }
  if (a.stride != b.stride)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the samples do not line up");
  *judged = a.stride == 1 ? compare_kept(&a, &b, bound) : compare_samples(&a, &b, bound);
  return RH_OK;
}
