// Parses the demangled names of GPU kernels.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_KERNEL_NAMES_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_KERNEL_NAMES_H

#include "trace/trace.h"

// Gives the function's own name, without namespaces, template arguments or parameters.
rh_short_string rh_kernel_short_name(const char *name);

// These take a short name.
bool rh_kernel_is_nccl(const char *name);

// Whether it communicates, though it is not NCCL's.
bool rh_kernel_communicates(const char *name);

// Gives the collective that a kernel of NCCL's is named after. Its type and protocol are those of
// the first work in the kernel's family, and say nothing.
rh_call_signature rh_kernel_collective(const char *name);

#endif
