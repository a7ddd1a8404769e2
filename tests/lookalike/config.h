// NCCL_CONFIG_INITIALIZER, for programs that are built without NCCL's header.
#ifndef TESTS_LOOKALIKE_CONFIG_H
#define TESTS_LOOKALIKE_CONFIG_H

#include <limits.h>

#include "real/nccl/abi.h"

static inline ncclConfig_t config_with(int blocking) {
  const int unset = INT_MIN;
  return (ncclConfig_t){sizeof(ncclConfig_t),
                        0xcafebeef,
                        22809,
                        blocking,
                        unset,
                        unset,
                        unset,
                        NULL,
                        unset,
                        unset,
                        NULL,
                        unset,
                        unset,
                        unset,
                        unset,
                        unset,
                        unset};
}

#endif
