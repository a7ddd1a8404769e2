#include "import/torch_profiler/kineto/kernel_names.h"

#include "import/flight_recorder/torch_names.h"
#include "runtime/thunks/classes.h"

enum {
  LONGEST_NAME = 64
};

rh_short_string rh_kernel_short_name(const char *name) {
  static const char anonymous[] = "(anonymous namespace)::";
  const char *start = name + (rh_starts_with(name, "void ") ? strlen("void ") : 0);
  const char *at = start;
  for (;;) {
    const size_t length = (size_t)(at - start);
    // CUTLASS has one kernel for everything, and the name that matters is its argument.
    const bool is_generic =
        *at == '<' && length <= strlen("Kernel2") && rh_starts_with(start, "Kernel");
    if (rh_starts_with(at, anonymous))
      start = at += strlen(anonymous);
    else if (rh_starts_with(at, "::"))
      start = at += 2;
    else if (is_generic)
      start = ++at;
    else if (*at && !strchr("<>(", *at))
      at++;
    else
      break;
  }
  while (at > start && at[-1] == ' ')
    at--;
  return at > start ? rh_format("%.*s", (int)RH_MIN_OF(at - start, LONGEST_NAME), start)
                    : rh_format("%.*s", LONGEST_NAME, *name ? name : "kernel");
}

bool rh_kernel_is_nccl(const char *name) {
  return rh_starts_with(name, "nccl") || rh_starts_with(name, "rccl") ||
         rh_starts_with(name, "msccl");
}

bool rh_kernel_communicates(const char *name) {
  static const char *const parts[] = {
      "all_reduce",          "allreduce",   "all_gather",      "reduce_scatter",
      "cross_device_reduce", "userbuffers", "notify_dispatch", "nvshmem"};
  for (size_t i = 0; i < RH_LENGTH(parts); i++)
    if (strcasestr(name, parts[i]))
      return true;
  return false;
}

rh_call_signature rh_kernel_collective(const char *name) {
  const rh_call_signature named = rh_torch_call_of(rh_format("%s", name)).signature;
  // "SendRecv" carries all-to-alls, gathers and scatters too.
  return rh_is_message(named.kind) ? (rh_call_signature){RH_THUNK_ALL_REDUCE, RH_CALL_UNKNOWN}
                                   : named;
}
