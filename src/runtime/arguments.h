// The arguments of thunks: their keys in a scenario file, and their fields in rh_thunk_spec.
#ifndef RH_RUNTIME_ARGUMENTS_H
#define RH_RUNTIME_ARGUMENTS_H

#include "rehearse/thunk.h"

typedef enum rh_argument_form {
  RH_ARGUMENT_TEXT,
  RH_ARGUMENT_TEXTS,
  RH_ARGUMENT_PAIRS,
  RH_ARGUMENT_VALUES,
  RH_ARGUMENT_REDUCTION,
  RH_ARGUMENT_BLOCK, // these two have no field: see rh_thunk_add_block
  RH_ARGUMENT_BLOCKS,
} rh_argument_form;

// One bit for each entry of rh_arguments, in its order.
enum {
  RH_ARG_IN = 1 << 0,
  RH_ARG_OUT = 1 << 1,
  RH_ARG_OP = 1 << 2,
  RH_ARG_ROOT = 1 << 3,
  RH_ARG_PEER = 1 << 4,
  RH_ARG_TO = 1 << 5,
  RH_ARG_PAIRS = 1 << 6,
  RH_ARG_RAGGED = 0xf << 7,
  RH_ARG_VALUE = 1 << 11,
  RH_ARG_TIME = 1 << 12,
  RH_ARG_FLOPS = 1 << 13,
  RH_ARG_BYTES = 1 << 14,
  RH_ARG_READS = 1 << 15,
  RH_ARG_WRITES = 1 << 16,
  RH_ARG_TIMES = 1 << 17,
  RH_ARG_AS = 1 << 18,
  RH_ARG_BUFFER = 1 << 19,
  RH_ARG_EVENT = 1 << 20,
  RH_ARG_FOR = 1 << 21,
  RH_ARG_MUTEX = 1 << 22,
  RH_ARG_DO = 1 << 23,
  RH_ARG_BRANCHES = 1 << 24,
  RH_ARG_CLIQUE = 1 << 25,
  RH_ARG_LABEL = 1 << 26,
  RH_ARG_COMMON = 0x7 << 27, // when, name and stream
  RH_ARGUMENT_COUNT = 30,
};

typedef struct rh_argument {
  const char *key;
  rh_argument_form form;
  size_t offset;
} rh_argument;

extern const rh_argument rh_arguments[RH_ARGUMENT_COUNT];

// All that a kind of thunk takes, and those of them that it cannot do without.
uint32_t rh_arguments_taken(rh_thunk_kind kind);
uint32_t rh_arguments_needed(rh_thunk_kind kind);

// Refuses a spec that lacks an argument, or has one that its kind does not take.
rh_status rh_arguments_check(const rh_thunk_spec *spec);

#endif
