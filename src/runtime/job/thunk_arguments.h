// The arguments of thunks: their keys in a scenario file, and their fields in rh_thunk_spec.
#ifndef RH_RUNTIME_JOB_THUNK_ARGUMENTS_H
#define RH_RUNTIME_JOB_THUNK_ARGUMENTS_H

#include "rehearse/thunk.h"

typedef enum rh_argument {
  RH_ARGUMENT_IN,
  RH_ARGUMENT_OUT,
  RH_ARGUMENT_OP,
  RH_ARGUMENT_ROOT,
  RH_ARGUMENT_PEER,
  RH_ARGUMENT_TO,
  RH_ARGUMENT_PAIRS,
  RH_ARGUMENT_INPUT_OFFSETS,
  RH_ARGUMENT_SEND_SIZES,
  RH_ARGUMENT_OUTPUT_OFFSETS,
  RH_ARGUMENT_RECV_SIZES,
  RH_ARGUMENT_VALUE,
  RH_ARGUMENT_TIME,
  RH_ARGUMENT_FLOPS,
  RH_ARGUMENT_BYTES,
  RH_ARGUMENT_READS,
  RH_ARGUMENT_WRITES,
  RH_ARGUMENT_TIMES,
  RH_ARGUMENT_AS,
  RH_ARGUMENT_BUFFER,
  RH_ARGUMENT_EVENT,
  RH_ARGUMENT_FOR,
  RH_ARGUMENT_MUTEX,
  RH_ARGUMENT_DO,
  RH_ARGUMENT_BRANCHES,
  RH_ARGUMENT_ALGORITHM,
  RH_ARGUMENT_PROTOCOL,
  RH_ARGUMENT_CLIQUE,
  RH_ARGUMENT_LABEL,
  RH_ARGUMENT_WHEN,
  RH_ARGUMENT_NAME,
  RH_ARGUMENT_STREAM,
  RH_ARGUMENT_SOURCE,
  RH_ARGUMENT_COUNT,
} rh_argument;

// The type of an argument's field.
typedef enum rh_field_type {
  RH_FIELD_TEXT,
  RH_FIELD_TEXTS,
  RH_FIELD_PAIRS,
  RH_FIELD_VALUES,
  RH_FIELD_REDUCTION,
  RH_FIELD_NONE, // blocks are added by rh_thunk_add_block
} rh_field_type;

typedef struct rh_argument_field {
  const char *key;
  rh_field_type type;
  size_t offset;
} rh_argument_field;

extern const rh_argument_field rh_argument_fields[RH_ARGUMENT_COUNT];

// Each class of thunk has a table of these, by argument.
typedef enum rh_argument_rule {
  RH_NOT_TAKEN,
  RH_OPTIONAL,
  RH_REQUIRED,
} rh_argument_rule;

// These two also know the arguments that every kind takes.
bool rh_thunk_takes(rh_thunk_kind kind, rh_argument argument);
bool rh_thunk_requires(rh_thunk_kind kind, rh_argument argument);

// Refuses a spec that lacks an argument, or has one that its kind does not take.
rh_status rh_arguments_check(const rh_thunk_spec *spec);

#endif
