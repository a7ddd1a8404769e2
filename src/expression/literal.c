#include "expression/literal.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "expression/scope.h"

enum {
  LONGEST_LITERAL = 400
};

static const struct {
  const char *name;
  int64_t factor;
} units[] = {
    {"KiB", INT64_C(1) << 10},
    {"MiB", INT64_C(1) << 20},
    {"GiB", INT64_C(1) << 30},
    {"TiB", INT64_C(1) << 40},
    {"KB", 1000},
    {"MB", 1000000},
    {"GB", 1000000000},
    {"TB", 1000000000000},
    {"B", 1},
    {"ns", 1},
    {"us", 1000},
    {"ms", 1000000},
    {"s", 1000000000},
    {"\xc2\xb5s", 1000}, // the micro sign
    {"\xce\xbcs", 1000}, // Greek mu
};

static bool is_digit(char c, bool hexadecimal) {
  return hexadecimal ? isxdigit((unsigned char)c) : isdigit((unsigned char)c);
}

static const char *skip_digits(const char *at, bool hexadecimal) {
  while (is_digit(*at, hexadecimal) || (*at == '_' && is_digit(at[1], hexadecimal)))
    at++;
  return at;
}

static const char *skip_fraction_and_exponent(const char *at) {
  if (*at == '.')
    at = skip_digits(at + 1, false);
  if (*at != 'e' && *at != 'E')
    return at;
  const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
  return is_digit(*exponent, false) ? skip_digits(exponent, false) : at;
}

rh_status rh_parse_double(const char *text, double *real) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  RH_TRY(rh_allocated(plain));
  *real = strtod_l(text, NULL, plain);
  freelocale(plain);
  return RH_OK;
}

static rh_status read_digits(const char **cursor, rh_number *number) {
  const char *start = *cursor;
  const bool hexadecimal = start[0] == '0' && (start[1] | 0x20) == 'x' && is_digit(start[2], true);
  const char *whole_end = skip_digits(start + (hexadecimal ? 2 : 0), hexadecimal);
  *cursor = hexadecimal ? whole_end : skip_fraction_and_exponent(whole_end);
  if (*cursor - start > LONGEST_LITERAL)
    return RH_FAIL_AT(start, "this number has more than %d digits", LONGEST_LITERAL);

  char digits[LONGEST_LITERAL + 1];
  char *end = digits;
  for (const char *at = start; at < *cursor; at++)
    if (*at != '_')
      *end++ = *at;
  *end = '\0';
  if (*cursor != whole_end) {
    *number = rh_real(0);
    RH_TRY(rh_parse_double(digits, &number->real));
    return isinf(number->real) ? RH_FAIL_AT(start, "%s overflows a 64-bit float", digits) : RH_OK;
  }
  errno = 0;
  *number = rh_unsigned(strtoull(digits, NULL, hexadecimal ? 16 : 10));
  if (errno)
    return RH_FAIL_AT(start, "%s overflows a 64-bit integer; for a float, add .0", digits);
  return RH_OK;
}

static rh_status scale(const char *start, int64_t factor, rh_number *number) {
  if (number->kind == RH_NUMBER_REAL) {
    // 1.1us is 1100, though its product in binary is slightly more.
    const double product = number->real * (double)factor;
    *number =
        rh_real(fabs(product - round(product)) <= product * 0x1p-51 ? round(product) : product);
    rh_number_make_whole(number);
    return RH_OK;
  }
  if (number->kind == RH_NUMBER_UNSIGNED ||
      __builtin_mul_overflow(number->integer, factor, &number->integer))
    return RH_FAIL_AT(start, "this number overflows a 64-bit integer");
  return RH_OK;
}

rh_status rh_literal_read(const char **cursor, rh_number *number) {
  const char *start = *cursor;
  RH_TRY(read_digits(cursor, number));
  const char *suffix = *cursor + strspn(*cursor, " \t");
  const size_t length = rh_name_length(suffix);
  if (length == 0)
    return RH_OK;
  *cursor = suffix + length;

  const rh_short_string unit = rh_format("%.*s", (int)length, suffix);
  if (strcmp(unit.text, "j") == 0) {
    *number = rh_complex(0, rh_number_real(*number));
    return RH_OK;
  }
  if (strcmp(unit.text, "i") == 0)
    return RH_FAIL_AT(suffix,
                      "'i' is the element's index: write '2 * i' for a multiple of it, or '2j' "
                      "for an imaginary number");
  for (size_t i = 0; i < RH_LENGTH(units); i++)
    if (strcmp(unit.text, units[i].name) == 0)
      return scale(start, units[i].factor, number);
  // Only a difference of case gets a suggestion, since edit distance would take 'min' for 'MiB'.
  rh_suggester suggester = {.word = unit.text};
  for (size_t i = 0; i < RH_LENGTH(units); i++)
    rh_suggester_offer(&suggester, units[i].name);
  return RH_FAIL_AT(suffix, "unknown unit '%s'; %s", unit.text,
                    suggester.distance
                        ? "write a size such as 5MB or 5MiB, or a time in ns, us, ms or s"
                        : rh_suggester_hint(&suggester).text);
}
