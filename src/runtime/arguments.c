#include "runtime/arguments.h"

#include "runtime/thunk.h"

#define FIELD(key, form, field) \
  { key, RH_ARGUMENT_##form, offsetof(rh_thunk_spec, field) }

const rh_argument rh_arguments[RH_ARGUMENT_COUNT] = {
    FIELD("in", TEXT, in),
    FIELD("out", TEXT, out),
    FIELD("op", REDUCTION, op),
    FIELD("root", TEXT, root),
    FIELD("peer", TEXT, peer),
    FIELD("to", TEXT, to),
    FIELD("pairs", PAIRS, pairs),
    FIELD("input_offsets", TEXT, input_offsets),
    FIELD("send_sizes", TEXT, send_sizes),
    FIELD("output_offsets", TEXT, output_offsets),
    FIELD("recv_sizes", TEXT, recv_sizes),
    FIELD("value", VALUES, value),
    FIELD("time", TEXT, time),
    FIELD("flops", TEXT, flops),
    FIELD("bytes", TEXT, bytes),
    FIELD("in", TEXTS, reads),
    FIELD("out", TEXTS, writes),
    FIELD("times", TEXT, times),
    FIELD("as", TEXT, as),
    FIELD("buffer", TEXT, buffer),
    FIELD("event", TEXT, event),
    FIELD("for", TEXT, wait_for),
    FIELD("mutex", TEXT, mutex),
    {"do", RH_ARGUMENT_BLOCK, 0},
    {"branches", RH_ARGUMENT_BLOCKS, 0},
    FIELD("clique", TEXT, clique),
    FIELD("label", TEXT, label),
    FIELD("when", TEXT, when),
    FIELD("name", TEXT, name),
    FIELD("stream", TEXT, stream),
};

uint32_t rh_arguments_needed(rh_thunk_kind kind) {
  return rh_thunk_class_of(kind)->needs;
}

uint32_t rh_arguments_taken(rh_thunk_kind kind) {
  return rh_arguments_needed(kind) | rh_thunk_class_of(kind)->may_have | RH_ARG_COMMON;
}

static bool is_given(const rh_thunk_spec *spec, const rh_argument *argument) {
  const void *field = (const char *)spec + argument->offset;
  switch (argument->form) {
  case RH_ARGUMENT_TEXT:
    return *(const char *const *)field != NULL;
  case RH_ARGUMENT_VALUES:
    return spec->value.expression || spec->value.list.items || spec->value.per_device;
  case RH_ARGUMENT_REDUCTION:
    return spec->op != RH_SUM;
  default:
    return ((const rh_texts *)field)->items != NULL;
  }
}

rh_status rh_arguments_check(const rh_thunk_spec *spec) {
  if (spec->kind >= RH_THUNK_KIND_COUNT || spec->op >= RH_REDUCTION_COUNT)
    return RH_FAIL(RH_INVALID_ARGUMENT, "there is no such kind of thunk or op");
  const char *kind = rh_thunk_kind_name(spec->kind);
  for (uint32_t i = 0; i < RH_ARGUMENT_COUNT; i++) {
    const rh_argument *argument = &rh_arguments[i];
    if (argument->form >= RH_ARGUMENT_BLOCK)
      continue;
    const bool given = is_given(spec, argument);
    if (!given && rh_arguments_needed(spec->kind) & 1U << i)
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s needs '%s'", kind, argument->key);
    if (given && !(rh_arguments_taken(spec->kind) & 1U << i))
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s takes no '%s'", kind, argument->key);
  }
  return RH_OK;
}
