#include "rehearse/types.h"

#include <strings.h>

#include "base/element.h"
#include "base/suggest.h"

static const struct {
  uint8_t size;
  uint8_t precision;
  const char *spellings[4]; // this project's first
} types[RH_TYPE_COUNT] = {
    [RH_PRED] = {1, 0, {"pred", "bool"}},
    [RH_I8] = {1, 0, {"i8", "s8", "int8"}},
    [RH_U8] = {1, 0, {"u8", "uint8"}},
    [RH_I16] = {2, 0, {"i16", "s16", "int16"}},
    [RH_U16] = {2, 0, {"u16", "uint16"}},
    [RH_I32] = {4, 0, {"i32", "s32", "int32", "int"}},
    [RH_U32] = {4, 0, {"u32", "uint32"}},
    [RH_I64] = {8, 0, {"i64", "s64", "int64"}},
    [RH_U64] = {8, 0, {"u64", "uint64"}},
    [RH_F16] = {2, 11, {"f16", "half", "float16"}},
    [RH_BF16] = {2, 8, {"bf16", "bfloat16"}},
    [RH_F32] = {4, 24, {"f32", "float", "float32"}},
    [RH_F64] = {8, 53, {"f64", "double", "float64"}},
    [RH_F8E4M3] = {1, 4, {"f8e4m3", "f8e4m3fn"}},
    [RH_F8E5M2] = {1, 3, {"f8e5m2"}},
    [RH_C64] = {8, 24, {"c64", "complex64"}},
    [RH_C128] = {16, 53, {"c128", "complex128"}},
};

static const char *const reductions[RH_REDUCTION_COUNT] = {
    [RH_SUM] = "sum", [RH_PROD] = "prod", [RH_MIN] = "min", [RH_MAX] = "max", [RH_AVG] = "avg",
};

const char *rh_type_name(rh_type type) {
  return types[type].spellings[0];
}

size_t rh_type_size(rh_type type) {
  return types[type].size;
}

int rh_type_precision(rh_type type) {
  return types[type].precision;
}

bool rh_type_is_complex(rh_type type) {
  return type == RH_C64 || type == RH_C128;
}

rh_status rh_type_parse(const char *text, rh_type *type) {
  for (*type = 0; *type < RH_TYPE_COUNT; ++*type) {
    const char *const *spellings = types[*type].spellings;
    for (size_t i = 0; i < RH_LENGTH(types->spellings) && spellings[i]; i++)
      if (strcasecmp(text, spellings[i]) == 0)
        return RH_OK;
  }
  rh_suggester suggester = {.word = text};
  for (rh_type known = 0; known < RH_TYPE_COUNT; known++)
    rh_suggester_offer(&suggester, rh_type_name(known));
  return RH_FAIL_UNKNOWN(&suggester, "type");
}

const char *rh_reduction_name(rh_reduction reduction) {
  return reductions[reduction];
}

rh_status rh_reduction_parse(const char *text, rh_reduction *reduction) {
  if (strcasecmp(text, "mean") == 0)
    return RH_FAIL_AT(text, "unknown op '%s'; did you mean 'avg'?", text);
  size_t index;
  RH_TRY(rh_choose(text, "op", reductions, RH_REDUCTION_COUNT, &index));
  *reduction = (rh_reduction)index;
  return RH_OK;
}
