// The ways in which NCCL can do a transfer.
#ifndef RH_SIM_METHOD_H
#define RH_SIM_METHOD_H

#include "rehearse/status.h"

typedef enum rh_algorithm {
  RH_ANY_ALGORITHM,
  RH_RING,
  RH_TREE,
  RH_NVLS,
  RH_NVLS_TREE,
  RH_DIRECT, // sends and receives; it cannot be forced
  RH_ALGORITHM_COUNT,
} rh_algorithm;

typedef enum rh_protocol {
  RH_ANY_PROTOCOL,
  RH_LL,
  RH_LL128,
  RH_SIMPLE,
  RH_PROTOCOL_COUNT,
} rh_protocol;

typedef struct rh_method {
  rh_algorithm algorithm;
  rh_protocol protocol;
} rh_method;

const char *rh_algorithm_name(rh_algorithm algorithm);
const char *rh_protocol_name(rh_protocol protocol);

// Sets what is named, in any letter case. Either name may be NULL.
rh_status rh_method_parse(const char *algorithm, const char *protocol, rh_method *method);

#endif
