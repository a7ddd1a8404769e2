// NCCL's environment as 2.28 reads it, and the algorithms that it has on one node of H100s with
// NVSwitches. A collective that is left with none fails: since 2.24 a ring is no fallback.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "mock/lookalike/nccl/communicator.h"

static const char *const functions[RH_TUNED_FUNCTIONS + 1] = {"Broadcast", "Reduce", "AllGather",
                                                              "ReduceScatter", "AllReduce"};
static const rh_thunk_kind kinds[RH_TUNED_FUNCTIONS] = {
    RH_THUNK_BROADCAST, RH_THUNK_REDUCE, RH_THUNK_ALL_GATHER, RH_THUNK_REDUCE_SCATTER,
    RH_THUNK_ALL_REDUCE};

// The last four need several nodes.
static const char *const algorithms[] = {"Ring", "Tree",          "NVLS",         "NVLSTree",
                                         "PAT",  "CollNetDirect", "CollNetChain", NULL};
static const char *const protocols[] = {"Simple", "LL", "LL128", NULL};

enum {
  RING = 1 << 0,
  TREE = 1 << 1,
  NVLS = 1 << 2,
  SIMPLE = 1 << 0,
  MOST_NVLS_RANKS = 32 // but for an all-reduce
};

static bool is_switched_off(ncclComm_t comm, const char *variable) {
  const char *text = rh_variable_of(comm->gpu->process, variable);
  char *end;
  return text && strtoll(text, &end, 0) == 0 && end != text;
}

// NCCL has no such switch for messages, but scenarios have that assumption.
static void read_connecting(rh_lookalike *state, ncclComm_t comm) {
  comm->has_collective_connections =
      is_switched_off(comm, "NCCL_RUNTIME_CONNECT") || is_switched_off(comm, "NCCL_CUMEM_ENABLE");
  comm->has_peer_connections = is_switched_off(comm, "REHEARSE_FIRST_USE_BLOCKS_HOST");
  if (comm->has_collective_connections && comm->rank == 0)
    rh_recorder_deny(state, RH_RUNTIME_CONNECT);
  if (comm->has_peer_connections && comm->rank == 0)
    rh_recorder_deny(state, RH_FIRST_USE_BLOCKS_HOST);
}

// Returns a negative index if the name is not in the list.
static int index_of(const char *name, const char *const *names) {
  for (int i = 0; names[i]; i++)
    if (strcasecmp(name, names[i]) == 0)
      return i;
  return -1;
}

// An entry is `[FUNCTION:][^]NAME,NAME...`. Only the first entry may lack a function, and is then
// for all.
static bool read_entry(char *entry, bool is_first, const char *const *names, uint8_t *sets) {
  char *rest;
  char *function = strtok_r(entry, ":", &rest);
  char *list = function ? strtok_r(NULL, ":", &rest) : NULL;
  const int only = list ? index_of(function, functions) : -1;
  if (list ? only < 0 : !function || !is_first)
    return false;
  list = list ? list : function;
  const bool excludes = *list == '^';
  unsigned named = 0;
  for (char *name = strtok_r(list + excludes, ",", &rest); name;
       name = strtok_r(NULL, ",", &rest)) {
    const int index = index_of(name, names);
    if (index < 0)
      return false;
    named |= 1U << index;
  }
  unsigned all = 0;
  for (int i = 0; names[i]; i++)
    all |= 1U << i;
  for (int i = 0; i < RH_TUNED_FUNCTIONS; i++)
    if (only < 0 || only == i)
      sets[i] = (uint8_t)(excludes ? all & ~named : named);
  return true;
}

static ncclResult_t read_variable(rh_lookalike *state, ncclComm_t comm, const char *variable,
                                  const char *const *names, uint8_t *sets) {
  const char *value = rh_variable_of(comm->gpu->process, variable);
  memset(sets, UINT8_MAX, RH_TUNED_FUNCTIONS);
  if (!value)
    return ncclSuccess;
  char *text = strdup(value);
  RH_CHECK_OR_EXIT(state, rh_allocated(text));
  bool is_valid = true;
  char *rest;
  for (char *entry = strtok_r(text, ";", &rest); is_valid && entry;
       entry = strtok_r(NULL, ";", &rest))
    is_valid = read_entry(entry, entry == text, names, sets);
  free(text);
  return is_valid
             ? ncclSuccess
             : rh_warn_process(
                   comm->gpu->process, ncclInvalidUsage,
                   rh_format("%s has an unknown name, or a later entry with no function", variable)
                       .text);
}

ncclResult_t rh_read_environment(rh_lookalike *state, ncclComm_t comm) {
  rh_tuning *tuning = &comm->tuning;
  read_connecting(state, comm);
  if (comm->count == 1)
    return ncclSuccess;
  ncclResult_t result = read_variable(state, comm, "NCCL_PROTO", protocols, tuning->protocols);
  if (result == ncclSuccess)
    result = read_variable(state, comm, "NCCL_ALGO", algorithms, tuning->algorithms);
  for (int i = 0; is_switched_off(comm, "NCCL_NVLS_ENABLE") && i < RH_TUNED_FUNCTIONS; i++)
    tuning->algorithms[i] &= (uint8_t)~NVLS;
  return result;
}

static bool switch_can_reduce(const rh_grouped_call *call) {
  const rh_type type = call->operation.type;
  const rh_reduction op = call->operation.op;
  if (call->is_scaled || rh_type_size(type) == 1)
    return false;
  return op == RH_SUM || ((op == RH_MIN || op == RH_MAX) && type != RH_F32 && type != RH_F64);
}

static bool can_use_nvls(const rh_grouped_call *call) {
  const rh_thunk_kind kind = call->operation.kind;
  if (kind == RH_THUNK_ALL_REDUCE)
    return switch_can_reduce(call);
  return call->comm->count <= MOST_NVLS_RANKS &&
         (kind == RH_THUNK_ALL_GATHER ||
          (kind == RH_THUNK_REDUCE_SCATTER && switch_can_reduce(call)));
}

ncclResult_t rh_check_tuning(const rh_grouped_call *call) {
  const rh_tuning *tuning = &call->comm->tuning;
  for (int i = 0; call->comm->count > 1 && i < RH_TUNED_FUNCTIONS; i++) {
    if (kinds[i] != call->operation.kind)
      continue;
    const unsigned usable = (tuning->protocols[i] ? RING : 0) |
                            (tuning->protocols[i] && kinds[i] == RH_THUNK_ALL_REDUCE ? TREE : 0) |
                            (tuning->protocols[i] & SIMPLE && can_use_nvls(call) ? NVLS : 0);
    if (!(usable & tuning->algorithms[i]))
      return rh_warn(ncclInvalidUsage,
                     rh_format("NCCL_ALGO and NCCL_PROTO leave no algorithm for %s of %s",
                               functions[i], rh_type_name(call->operation.type))
                         .text);
  }
  return ncclSuccess;
}
