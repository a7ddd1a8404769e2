#include "runtime/job/thunk_arguments.h"

#include "runtime/job/thunk.h"

#define FIELD(key, type, field) \
  { key, RH_FIELD_##type, offsetof(rh_thunk_spec, field) }

const rh_argument_field rh_argument_fields[RH_ARGUMENT_COUNT] = {
    [RH_ARGUMENT_IN] = FIELD("in", TEXT, in),
    [RH_ARGUMENT_OUT] = FIELD("out", TEXT, out),
    [RH_ARGUMENT_OP] = FIELD("op", REDUCTION, op),
    [RH_ARGUMENT_ROOT] = FIELD("root", TEXT, root),
    [RH_ARGUMENT_PEER] = FIELD("peer", TEXT, peer),
    [RH_ARGUMENT_TO] = FIELD("to", TEXT, to),
    [RH_ARGUMENT_PAIRS] = FIELD("pairs", PAIRS, pairs),
    [RH_ARGUMENT_INPUT_OFFSETS] = FIELD("input_offsets", TEXT, input_offsets),
    [RH_ARGUMENT_SEND_SIZES] = FIELD("send_sizes", TEXT, send_sizes),
    [RH_ARGUMENT_OUTPUT_OFFSETS] = FIELD("output_offsets", TEXT, output_offsets),
    [RH_ARGUMENT_RECV_SIZES] = FIELD("recv_sizes", TEXT, recv_sizes),
    [RH_ARGUMENT_VALUE] = FIELD("value", VALUES, value),
    [RH_ARGUMENT_TIME] = FIELD("time", TEXT, time),
    [RH_ARGUMENT_FLOPS] = FIELD("flops", TEXT, flops),
    [RH_ARGUMENT_BYTES] = FIELD("bytes", TEXT, bytes),
    [RH_ARGUMENT_READS] = FIELD("in", TEXTS, reads),
    [RH_ARGUMENT_WRITES] = FIELD("out", TEXTS, writes),
    [RH_ARGUMENT_TIMES] = FIELD("times", TEXT, times),
    [RH_ARGUMENT_AS] = FIELD("as", TEXT, as),
    [RH_ARGUMENT_BUFFER] = FIELD("buffer", TEXT, buffer),
    [RH_ARGUMENT_EVENT] = FIELD("event", TEXT, event),
    [RH_ARGUMENT_FOR] = FIELD("for", TEXT, wait_for),
    [RH_ARGUMENT_MUTEX] = FIELD("mutex", TEXT, mutex),
    [RH_ARGUMENT_DO] = {"do", RH_FIELD_NONE},
    [RH_ARGUMENT_BRANCHES] = {"branches", RH_FIELD_NONE},
    [RH_ARGUMENT_ALGORITHM] = FIELD("algorithm", TEXT, algorithm),
    [RH_ARGUMENT_PROTOCOL] = FIELD("protocol", TEXT, protocol),
    [RH_ARGUMENT_CLIQUE] = FIELD("clique", TEXT, clique),
    [RH_ARGUMENT_LABEL] = FIELD("label", TEXT, label),
    [RH_ARGUMENT_WHEN] = FIELD("when", TEXT, when),
    [RH_ARGUMENT_NAME] = FIELD("name", TEXT, name),
    [RH_ARGUMENT_STREAM] = FIELD("stream", TEXT, stream),
    [RH_ARGUMENT_SOURCE] = FIELD("source", TEXT, source),
};

static const rh_argument_rule common_rules[RH_ARGUMENT_COUNT] = {
    [RH_ARGUMENT_WHEN] = RH_OPTIONAL,
    [RH_ARGUMENT_NAME] = RH_OPTIONAL,
    [RH_ARGUMENT_STREAM] = RH_OPTIONAL,
    [RH_ARGUMENT_SOURCE] = RH_OPTIONAL,
};

bool rh_thunk_takes(rh_thunk_kind kind, rh_argument argument) {
  return common_rules[argument] != RH_NOT_TAKEN ||
         rh_thunk_class_of(kind)->arguments[argument] != RH_NOT_TAKEN;
}

bool rh_thunk_requires(rh_thunk_kind kind, rh_argument argument) {
  return rh_thunk_class_of(kind)->arguments[argument] == RH_REQUIRED;
}

static bool is_given(const rh_thunk_spec *spec, const rh_argument_field *field) {
  const void *value = (const char *)spec + field->offset;
  switch (field->type) {
  case RH_FIELD_TEXT:
    return *(const char *const *)value != NULL;
  case RH_FIELD_VALUES:
    return spec->value.expression || spec->value.list.items || spec->value.per_device;
  case RH_FIELD_REDUCTION:
    return spec->op != RH_SUM;
  default:
    return ((const rh_texts *)value)->items != NULL;
  }
}

rh_status rh_arguments_check(const rh_thunk_spec *spec) {
  if (spec->kind >= RH_THUNK_KIND_COUNT || spec->op >= RH_REDUCTION_COUNT)
    return RH_FAIL(RH_INVALID_ARGUMENT, "there is no such kind of thunk or op");
  const char *kind = rh_thunk_kind_name(spec->kind);
  for (rh_argument argument = 0; argument < RH_ARGUMENT_COUNT; argument++) {
    const rh_argument_field *field = &rh_argument_fields[argument];
    if (field->type == RH_FIELD_NONE)
      continue;
    const bool given = is_given(spec, field);
    if (!given && rh_thunk_requires(spec->kind, argument))
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s needs '%s'", kind, field->key);
    if (given && !rh_thunk_takes(spec->kind, argument))
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s takes no '%s'", kind, field->key);
  }
  return RH_OK;
}
