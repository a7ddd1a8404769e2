// NCCL's types and ops beside this project's.
#ifndef RH_REAL_NCCL_TYPES_H
#define RH_REAL_NCCL_TYPES_H

#include "real/nccl/abi.h"
#include "rehearse/types.h"

static const rh_type rh_types_of_nccl[ncclNumTypes] = {
    [ncclInt8] = RH_I8,       [ncclUint8] = RH_U8,          [ncclInt32] = RH_I32,
    [ncclUint32] = RH_U32,    [ncclInt64] = RH_I64,         [ncclUint64] = RH_U64,
    [ncclFloat16] = RH_F16,   [ncclFloat32] = RH_F32,       [ncclFloat64] = RH_F64,
    [ncclBfloat16] = RH_BF16, [ncclFloat8e4m3] = RH_F8E4M3, [ncclFloat8e5m2] = RH_F8E5M2,
};

static const rh_reduction rh_reductions_of_nccl[ncclNumOps] = {
    [ncclSum] = RH_SUM, [ncclProd] = RH_PROD, [ncclMax] = RH_MAX,
    [ncclMin] = RH_MIN, [ncclAvg] = RH_AVG,
};

// ncclNumTypes if NCCL lacks it.
static inline ncclDataType_t rh_nccl_type(rh_type type) {
  ncclDataType_t found = 0;
  while (found < ncclNumTypes && rh_types_of_nccl[found] != type)
    found++;
  return found;
}

static inline ncclRedOp_t rh_nccl_op(rh_reduction op) {
  ncclRedOp_t found = 0;
  while (rh_reductions_of_nccl[found] != op)
    found++;
  return found;
}

#endif
