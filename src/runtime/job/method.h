// The names of NCCL's algorithms and protocols.
#ifndef RH_RUNTIME_JOB_METHOD_H
#define RH_RUNTIME_JOB_METHOD_H

#include "rehearse/operation.h"

const char *rh_algorithm_name(rh_algorithm algorithm);
const char *rh_protocol_name(rh_protocol protocol);

// Sets what is named, in any letter case. Either name may be NULL.
rh_status rh_method_parse(const char *algorithm, const char *protocol, rh_method *method);

#endif
