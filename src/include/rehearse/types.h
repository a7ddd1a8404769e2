// Ids, time, element types and reductions.
#ifndef REHEARSE_TYPES_H
#define REHEARSE_TYPES_H

#include <stddef.h>
#include <stdint.h>

#include "rehearse/status.h"

RH_BEGIN_DECLARATIONS

#define RH_VERSION "0.1.0"
#define RH_MAX_DEVICES 1048576

// One-field structs, so that the compiler refuses a rank where a device is meant.
typedef struct rh_device_id {
  int32_t value;
} rh_device_id; // global, across processes
typedef struct rh_rank {
  int32_t value;
} rh_rank; // a position in a clique
typedef struct rh_run_id {
  int64_t value;
} rh_run_id; // shared by all devices of one launch

typedef int64_t rh_nanoseconds;

// A moment that has not come.
#define RH_NEVER ((rh_nanoseconds)-1)

typedef enum rh_type {
  RH_F32, // first, so that a zeroed spec has the scenario format's default
  RH_PRED,
  RH_I8,
  RH_U8,
  RH_I16,
  RH_U16,
  RH_I32,
  RH_U32,
  RH_I64,
  RH_U64,
  RH_F16,
  RH_BF16,
  RH_F64,
  RH_F8E4M3,
  RH_F8E5M2,
  RH_C64,
  RH_C128,
  RH_TYPE_COUNT,
} rh_type;

typedef enum rh_reduction {
  RH_SUM,
  RH_PROD,
  RH_MIN,
  RH_MAX,
  RH_AVG,
  RH_REDUCTION_COUNT,
} rh_reduction;

const char *rh_type_name(rh_type type);
size_t rh_type_size(rh_type type);

// Takes this project's, XLA's and nccl-tests' spellings, in any letter case.
rh_status rh_type_parse(const char *text, rh_type *type);

const char *rh_reduction_name(rh_reduction reduction);
rh_status rh_reduction_parse(const char *text, rh_reduction *reduction);

RH_END_DECLARATIONS

#endif
