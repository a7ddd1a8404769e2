// Element types, with every bit pattern of the narrow floats.
#include <math.h>

#include "base/element.h"
#include "base/narrow_float.h"
#include "support/check.h"

// The formats as their standards give them.
static const struct format {
  rh_type type;
  uint16_t sign;
  uint16_t largest_bits;
  int fraction_bits;
  int least_exponent; // of the smallest step
  double largest;
} formats[] = {
    {RH_F16, 0x8000, 0x7bff, 10, -24, 65504},
    {RH_BF16, 0x8000, 0x7f7f, 7, -133, 0x1.fep127},
    {RH_F8E4M3, 0x80, 0x7e, 3, -9, 448},
    {RH_F8E5M2, 0x80, 0x7b, 2, -16, 57344},
};

// From a pattern to the next. The step doubles with each exponent after the first.
static double step_after(const struct format *format, int bits) {
  const int exponent = bits >> format->fraction_bits;
  return ldexp(1, format->least_exponent + (exponent ? exponent - 1 : 0));
}

static void every_finite_pattern_has_its_value_and_comes_back(void **state) {
  for (const struct format *f = formats; f < formats + RH_LENGTH(formats); f++) {
    double value = 0;
    for (uint16_t bits = 0; bits <= f->largest_bits; bits++) {
      assert_true(rh_narrow_decode(f->type, bits) == value);
      assert_true(rh_narrow_decode(f->type, bits | f->sign) == -value);
      assert_int_equal(rh_narrow_encode(f->type, value), bits);
      assert_int_equal(rh_narrow_encode(f->type, -value), bits | f->sign);
      value += step_after(f, bits);
    }
    assert_true(rh_narrow_decode(f->type, f->largest_bits) == f->largest);
  }
}

static void every_gap_rounds_to_nearest_and_its_middle_to_even(void **state) {
  for (const struct format *f = formats; f < formats + RH_LENGTH(formats); f++) {
    for (uint16_t bits = 0; bits <= f->largest_bits; bits++) {
      const double middle = rh_narrow_decode(f->type, bits) + step_after(f, bits) / 2;
      assert_int_equal(rh_narrow_encode(f->type, nextafter(middle, 0)), bits);
      assert_int_equal(rh_narrow_encode(f->type, middle), bits + bits % 2);
      assert_int_equal(rh_narrow_encode(f->type, nextafter(middle, INFINITY)), bits + 1);
    }
  }
}

static void past_the_largest_come_infinity_and_nan(void **state) {
  for (const struct format *f = formats; f < formats + RH_LENGTH(formats); f++) {
    for (uint16_t bits = f->largest_bits + 1; bits < f->sign; bits++) {
      const float value = rh_narrow_decode(f->type, bits);
      assert_true(bits == f->largest_bits + 1 && f->type != RH_F8E4M3 ? isinf(value)
                                                                      : isnan(value));
    }
    assert_int_equal(rh_narrow_encode(f->type, -1e300), f->sign | (f->largest_bits + 1));
    assert_int_equal(rh_narrow_encode(f->type, 1e-320), 0);
    assert_true(isnan(rh_narrow_decode(f->type, rh_narrow_encode(f->type, NAN))));
  }
}

static void assert_stored_as(rh_type type, rh_number number, const char *expected) {
  rh_element elements[2];
  assert_true(rh_element_store(type, elements, 1, number));
  const rh_short_string loaded = rh_format_element(type, rh_element_load(type, elements, 1));
  assert_string_equal(loaded.text, expected);
}

static void integers_wrap_and_floats_round(void **state) {
  assert_stored_as(RH_PRED, rh_real(0.5), "1");
  assert_stored_as(RH_I8, rh_integer(200), "-56");
  assert_stored_as(RH_U16, rh_integer(-1), "65535");
  assert_stored_as(RH_I32, rh_real(-1e3), "-1000");
  assert_stored_as(RH_U64, rh_integer(-1), "18446744073709551615");
  assert_stored_as(RH_BF16, rh_integer(257), "256");
  assert_stored_as(RH_F32, rh_real(0.1), "0.100000001");
  assert_stored_as(RH_F64, rh_real(0.1), "0.1");
  assert_stored_as(RH_C64, rh_complex(1, -2), "1-2j");
  assert_stored_as(RH_C128, rh_integer(3), "3+0j");
}

static void a_type_refuses_what_it_has_no_place_for(void **state) {
  rh_element element;
  assert_false(rh_element_store(RH_I32, &element, 0, rh_real(0.5)));
  assert_false(rh_element_store(RH_I64, &element, 0, rh_real(NAN)));
  assert_false(rh_element_store(RH_U64, &element, 0, rh_real(0x1p64)));
  assert_false(rh_element_store(RH_F32, &element, 0, rh_complex(1, 1)));
}

static rh_type type_named(const char *name) {
  rh_type type;
  assert_ok(rh_type_parse(name, &type));
  return type;
}

static void types_go_by_the_names_of_xla_and_nccl_tests_too(void **state) {
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    assert_int_equal(type_named(rh_type_name(type)), type);
  assert_int_equal(type_named("S32"), RH_I32);
  assert_int_equal(type_named("half"), RH_F16);
  assert_int_equal(type_named("Float"), RH_F32);
  assert_fails(rh_type_parse("bf61", &(rh_type){0}), RH_INVALID_ARGUMENT, "did you mean 'bf16'?");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_finite_pattern_has_its_value_and_comes_back),
      cmocka_unit_test(every_gap_rounds_to_nearest_and_its_middle_to_even),
      cmocka_unit_test(past_the_largest_come_infinity_and_nan),
      cmocka_unit_test(integers_wrap_and_floats_round),
      cmocka_unit_test(a_type_refuses_what_it_has_no_place_for),
      cmocka_unit_test(types_go_by_the_names_of_xla_and_nccl_tests_too),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
