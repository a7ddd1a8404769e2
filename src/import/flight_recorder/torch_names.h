// Parses PyTorch's names for calls, element types and source files.
#ifndef RH_IMPORT_FLIGHT_RECORDER_TORCH_NAMES_H
#define RH_IMPORT_FLIGHT_RECORDER_TORCH_NAMES_H

#include "trace/trace.h"

typedef struct rh_torch_call {
  rh_call_signature signature; // with no count or type
  uint32_t caller;             // the position that a send or a receive gives for its own rank
  bool is_gloo;
  bool is_coalesced;
} rh_torch_call;

// Parses a `profiling_name`, such as "nccl:send 0->1".
rh_torch_call rh_torch_call_of(rh_short_string name);

// Returns false for an unknown type, which is taken as a byte.
bool rh_torch_type_of(rh_short_string name, rh_type *type);

// Gives 0 for a file of PyTorch's own, 1 for a library's, and 2 for the user's.
int rh_torch_frame_priority(const char *file);

#endif
