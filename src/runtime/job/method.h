// The names of NCCL's algorithms and protocols.
#ifndef RH_RUNTIME_JOB_METHOD_H
#define RH_RUNTIME_JOB_METHOD_H

#include "rehearse/operation.h"

const char *rh_algorithm_name(rh_algorithm algorithm);
const char *rh_protocol_name(rh_protocol protocol);

// Those that NCCL has for a kind of thunk, as `1U << algorithm`. It has none for messages.
uint32_t rh_algorithms_for(rh_thunk_kind kind);

// Sets what is named, in any letter case. Either name may be NULL.
rh_status rh_method_parse(const char *algorithm, const char *protocol, rh_method *method);

#endif
