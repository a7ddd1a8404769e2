// The calls that the look-alike's libnccl implements.
#include "mock/lookalike/client/stubs.h"

#define RESULT ncclResult_t
RH_NCCL_QUERY_ROWS(RH_FORWARD, RH_FORWARD_BARE)
RH_NCCL_ROWS(RH_FORWARD, RH_FORWARD_BARE)

const char *ncclGetErrorString(ncclResult_t result) {
  return rh_ncclGetErrorString(result);
}

const char *ncclGetLastError(ncclComm_t comm) {
  return rh_ncclGetLastError(comm);
}
