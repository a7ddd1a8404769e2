#include "real/nccl/features.h"

#include <stdlib.h>

#include "base/element.h"
#include "real/driver.h"
#include "runtime/job/method.h"
#include "runtime/job/site.h"
#include "runtime/thunks/classes.h"

enum {
  FIRST_CAPABILITY_WITH_FP8 = 9,
  FIRST_NCCL_WITH_FP8 = 22400,

  // From this release NCCL_ALGO and NCCL_PROTO can name a function, and a collective that cannot
  // use what they say fails. Before, it fell back to a ring.
  FIRST_NCCL_WITH_FUNCTIONS = 22400
};

// NCCL's names for the kinds of thunk for which it chooses an algorithm and a protocol.
static const char *const functions[RH_THUNK_KIND_COUNT] = {
    [RH_THUNK_ALL_REDUCE] = "allreduce",         [RH_THUNK_REDUCE] = "reduce",
    [RH_THUNK_BROADCAST] = "broadcast",          [RH_THUNK_ALL_GATHER] = "allgather",
    [RH_THUNK_REDUCE_SCATTER] = "reducescatter",
};

bool rh_nccl_can_reduce(const rh_nccl_features *features, rh_type type, rh_reduction op) {
  if (type == RH_F8E4M3 || type == RH_F8E5M2)
    return features->capability >= FIRST_CAPABILITY_WITH_FP8 &&
           features->nccl_version >= FIRST_NCCL_WITH_FP8;
  return rh_type_is_complex(type) ? op != RH_PROD : type != RH_I16 && type != RH_U16;
}

static bool is_reduced_by_kernel(const rh_nccl_features *features, const rh_thunk *thunk) {
  return rh_is_reducing_collective(thunk->info.kind) &&
         !rh_nccl_can_reduce(features, thunk->type, thunk->op);
}

static rh_short_string name_of(const rh_thunk *thunk) {
  return rh_format("%s (%s)", rh_site_thunk(thunk).text, rh_site_line(thunk).text);
}

rh_status rh_nccl_check_kernels(const rh_nccl_features *features, const rh_job *job) {
  for (size_t i = 0; !features->has_kernels && i < job->thunks.count; i++) {
    const rh_thunk *thunk = job->thunks.items[i];
    if (thunk->value || thunk->info.kind == RH_THUNK_COMBINE ||
        thunk->info.kind == RH_THUNK_COMPUTE || is_reduced_by_kernel(features, thunk))
      return RH_FAIL(RH_UNAVAILABLE,
                     "%s needs a CUDA kernel, and this build has none; install the CUDA Toolkit "
                     "and g++, and build again",
                     name_of(thunk).text);
  }
  return RH_OK;
}

static bool is_on_switch(rh_algorithm algorithm) {
  return algorithm == RH_NVLS || algorithm == RH_NVLS_TREE;
}

// This follows ncclNvlsSupported. Complex numbers are summed as their parts.
static bool switch_can_reduce(rh_type type, rh_reduction op) {
  if (type == RH_F32 || type == RH_F64 || rh_type_is_complex(type))
    return op == RH_SUM;
  return op != RH_PROD && op != RH_AVG &&
         (rh_type_size(type) >= 4 || type == RH_F16 || type == RH_BF16);
}

static bool can_use(const rh_thunk *thunk, rh_algorithm algorithm) {
  return rh_algorithms_for(thunk->info.kind) & 1U << algorithm &&
         (!is_on_switch(algorithm) || !rh_is_reducing_collective(thunk->info.kind) ||
          switch_can_reduce(thunk->type, thunk->op));
}

static bool is_forced(rh_method method) {
  return method.algorithm != RH_ANY_ALGORITHM || method.protocol != RH_ANY_PROTOCOL;
}

static rh_status check_own_method(const rh_nccl_features *features, const rh_thunk *thunk) {
  const rh_algorithm algorithm = thunk->method.algorithm;
  if (!is_forced(thunk->method))
    return RH_OK;
  if (features->nccl_version < FIRST_NCCL_WITH_FUNCTIONS)
    return RH_FAIL(RH_UNAVAILABLE,
                   "%s forces an algorithm or a protocol, which takes NCCL 2.24 or later",
                   name_of(thunk).text);
  if (is_reduced_by_kernel(features, thunk) || (algorithm && !can_use(thunk, algorithm)))
    return RH_FAIL(RH_UNAVAILABLE, "%s forces a method by which NCCL cannot take the %s of %s",
                   name_of(thunk).text, rh_reduction_name(thunk->op), rh_type_name(thunk->type));
  return RH_OK;
}

// As in the simulator, either name of the switch's algorithms means the one that fits the nodes.
static rh_method method_of(const rh_thunk *thunk, rh_method preferred, bool is_one_node) {
  rh_method method = thunk->method;
  if (is_on_switch(preferred.algorithm))
    preferred.algorithm = is_one_node ? RH_NVLS : RH_NVLS_TREE;
  const bool is_excluded =
      is_on_switch(preferred.algorithm) && method.protocol && method.protocol != RH_SIMPLE;
  if (!method.algorithm && !is_excluded && can_use(thunk, preferred.algorithm))
    method.algorithm = preferred.algorithm;
  if (!method.protocol && preferred.protocol)
    method.protocol = is_on_switch(method.algorithm) ? RH_SIMPLE : preferred.protocol;
  return method;
}

static rh_short_string format_method(rh_method method) {
  return is_forced(method)
             ? rh_format("algorithm %s and protocol %s", rh_algorithm_name(method.algorithm),
                         rh_protocol_name(method.protocol))
             : rh_format("NCCL's own choice");
}

static void add_entry(rh_short_string *list, rh_thunk_kind kind, const char *name) {
  *list = rh_format("%s%s%s:%s", list->text, *list->text ? ";" : "", functions[kind], name);
}

static rh_status list_by_function(const rh_nccl_features *features, const rh_job *job,
                                  rh_method preferred, bool is_one_node,
                                  rh_nccl_settings *settings) {
  const rh_thunk *first_of_kind[RH_THUNK_KIND_COUNT] = {0};
  for (size_t i = 0; i < job->thunks.count; i++) {
    const rh_thunk *thunk = job->thunks.items[i];
    const rh_thunk_kind kind = thunk->info.kind;
    if (!functions[kind] || is_reduced_by_kernel(features, thunk))
      continue;
    const rh_thunk *first = first_of_kind[kind] ? first_of_kind[kind] : thunk;
    const rh_method method = method_of(thunk, preferred, is_one_node);
    const rh_method other = method_of(first, preferred, is_one_node);
    if (method.algorithm != other.algorithm || method.protocol != other.protocol)
      return RH_FAIL(RH_UNAVAILABLE,
                     "%s takes %s, but %s takes %s; NCCL can be held to only one method for each "
                     "kind of collective in a run",
                     name_of(first).text, format_method(other).text, name_of(thunk).text,
                     format_method(method).text);
    if (thunk == first && method.algorithm)
      add_entry(&settings->algorithms, kind, rh_algorithm_name(method.algorithm));
    if (thunk == first && method.protocol)
      add_entry(&settings->protocols, kind, rh_protocol_name(method.protocol));
    first_of_kind[kind] = first;
  }
  return RH_OK;
}

rh_status rh_nccl_choose_settings(const rh_nccl_features *features, const rh_job *job,
                                  rh_method preferred, bool is_one_node,
                                  rh_nccl_settings *settings) {
  *settings =
      (rh_nccl_settings){.connects_at_creation = !job->assumptions.values[RH_RUNTIME_CONNECT],
                         .has_connected_peers = !job->assumptions.values[RH_FIRST_USE_BLOCKS_HOST]};
  for (size_t i = 0; i < job->thunks.count; i++)
    RH_TRY(check_own_method(features, job->thunks.items[i]));
  if (features->nccl_version >= FIRST_NCCL_WITH_FUNCTIONS)
    return list_by_function(features, job, preferred, is_one_node, settings);
  if (preferred.algorithm)
    settings->algorithms = rh_format("%s", rh_algorithm_name(preferred.algorithm));
  if (preferred.protocol)
    settings->protocols = rh_format("%s", rh_protocol_name(preferred.protocol));
  return RH_OK;
}

void rh_nccl_apply_settings(const rh_nccl_settings *settings) {
  if (*settings->algorithms.text)
    setenv("NCCL_ALGO", settings->algorithms.text, 1);
  if (*settings->protocols.text)
    setenv("NCCL_PROTO", settings->protocols.text, 1);
  if (settings->connects_at_creation)
    setenv("NCCL_RUNTIME_CONNECT", "0", 1);
  if (settings->has_connected_peers)
    setenv("REHEARSE_FIRST_USE_BLOCKS_HOST", "0", 1);
}
