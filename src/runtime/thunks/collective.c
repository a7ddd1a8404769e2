// Collectives, send and recv.
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "runtime/job/method.h"
#include "runtime/thunks/operation.h"

static rh_status read_peers(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_arena *arena = thunk->parent_block->program->job->arena;
  const rh_scope names = rh_thunk_names(thunk);
  if (spec->kind == RH_THUNK_PERMUTE && !spec->to == !spec->pairs.items)
    return RH_FAIL(RH_INVALID_ARGUMENT, "permute needs either 'pairs' or 'to'");
  if (spec->pairs.count % 2 != 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the last of 'pairs' has no target");
  thunk->pairs.count = spec->pairs.items ? spec->pairs.count : 0;
  RH_TRY(RH_NEW(arena, thunk->pairs.items, thunk->pairs.count));
  for (size_t i = 0; i < thunk->pairs.count; i++)
    RH_TRY(rh_expression_parse(arena, &names, spec->pairs.items[i], &thunk->pairs.items[i]));
  const char *peer = spec->peer ? spec->peer : spec->root;
  return rh_expression_parse(arena, &names, peer ? peer : spec->to, &thunk->peer);
}

static rh_status read_method(rh_thunk *thunk, const rh_thunk_spec *spec) {
  RH_TRY(rh_method_parse(spec->algorithm, spec->protocol, &thunk->method));
  const rh_algorithm algorithm = thunk->method.algorithm;
  if (algorithm != RH_ANY_ALGORITHM && !(thunk->class->algorithms & 1U << algorithm))
    return RH_FAIL_AT(spec->algorithm, "NCCL cannot do %s with the algorithm %s; use ring",
                      thunk->class->name, rh_algorithm_name(algorithm));
  const rh_protocol protocol = thunk->method.protocol;
  if ((algorithm == RH_NVLS || algorithm == RH_NVLS_TREE) &&
      (protocol == RH_LL || protocol == RH_LL128))
    return RH_FAIL_AT(spec->protocol, "the algorithm %s has only the protocol simple",
                      rh_algorithm_name(algorithm));
  return RH_OK;
}

static rh_status read_arguments(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_arena *arena = thunk->parent_block->program->job->arena;
  const rh_scope names = rh_thunk_names(thunk);
  RH_TRY(read_peers(thunk, spec));
  RH_TRY(read_method(thunk, spec));
  // A negative time stands for none, so it needs no unit.
  const bool is_negative = spec->time && spec->time[0] == '-';
  return is_negative ? rh_expression_parse(arena, &names, spec->time, &thunk->amount)
                     : rh_expression_parse_time(arena, &names, spec->time, &thunk->amount);
}

static uint64_t ranks_of(const rh_executor *executor) {
  return (uint64_t)executor->variables[RH_VARIABLE_RANKS];
}

// With no expression it is rank 0.
static inline rh_status evaluate_peer(const rh_executor *executor, const rh_expression *expression,
                                      const char *what, rh_rank *peer) {
  int64_t rank = 0;
  if (expression && (!rh_evaluate_quickly(expression, executor->variables, &rank) ||
                     (uint64_t)rank >= ranks_of(executor)))
    RH_TRY(rh_evaluate_whole(expression, executor->variables,
                             (rh_integer_range){what, 0, (int64_t)ranks_of(executor) - 1}, &rank));
  peer->value = (int32_t)rank;
  return RH_OK;
}

static rh_status resolve_both(const rh_executor *executor, const rh_thunk *thunk,
                              rh_operation *operation, uint64_t in_factor, uint64_t out_factor) {
  RH_TRY(rh_executor_resolve(executor, thunk->in, &operation->in));
  RH_TRY(rh_executor_resolve(executor, thunk->out, &operation->out));
  operation->count = RH_MIN_OF(operation->in.count, operation->out.count);
  return rh_operation_check_counts(operation, in_factor, out_factor);
}

// For a rank that only reads, or only writes.
static inline rh_status resolve_one(const rh_executor *executor, const rh_thunk *thunk,
                                    rh_operation *operation, bool reads) {
  rh_region *region = reads ? &operation->in : &operation->out;
  RH_TRY(rh_executor_resolve(executor, reads ? thunk->in : thunk->out, region));
  operation->count = region->count;
  return RH_OK;
}

static rh_status shape_rooted(const rh_executor *executor, const rh_thunk *thunk,
                              rh_operation *operation) {
  RH_TRY(evaluate_peer(executor, thunk->peer, "the root", &operation->peer));
  if (operation->peer.value == executor->variables[RH_VARIABLE_RANK])
    return resolve_both(executor, thunk, operation, 1, 1);
  return resolve_one(executor, thunk, operation, operation->kind == RH_THUNK_REDUCE);
}

static rh_status shape_all_to_all(const rh_executor *executor, const rh_thunk *thunk,
                                  rh_operation *operation) {
  RH_TRY(resolve_both(executor, thunk, operation, 1, 1));
  if (operation->count % ranks_of(executor) != 0)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%" PRIu64 " elements cannot be cut into equal blocks for %" PRIu64 " ranks",
                   operation->count, ranks_of(executor));
  operation->count /= ranks_of(executor);
  return RH_OK;
}

static rh_status shape_ragged(const rh_executor *executor, const rh_thunk *thunk,
                              rh_operation *operation, rh_region tables[RH_RAGGED_REGION_COUNT]) {
  RH_TRY(rh_executor_resolve(executor, thunk->in, &operation->in));
  RH_TRY(rh_executor_resolve(executor, thunk->out, &operation->out));
  for (size_t i = 0; i < RH_RAGGED_REGION_COUNT; i++) {
    const rh_buffer *buffer = thunk->slices.items[i].buffer;
    RH_TRY(rh_executor_resolve(executor, &thunk->slices.items[i], &tables[i]));
    if (buffer->type != RH_I64)
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s is %s, but offsets and sizes must be i64",
                     buffer->name, rh_type_name(buffer->type));
    if (tables[i].count != tables[0].count || tables[i].count % ranks_of(executor) != 0)
      return RH_FAIL(RH_INVALID_ARGUMENT,
                     "%s has %" PRIu64 " entries; offsets and sizes need one count, a multiple of "
                     "the %" PRIu64 " ranks",
                     buffer->name, tables[i].count, ranks_of(executor));
  }
  operation->others = tables;
  operation->other_count = RH_RAGGED_REGION_COUNT;
  operation->count = tables[0].count / ranks_of(executor);
  return RH_OK;
}

static rh_status find_target(const rh_executor *executor, const rh_thunk *thunk, rh_rank *target) {
  target->value = -1;
  if (thunk->peer) {
    int64_t to;
    RH_TRY(rh_evaluate_whole(thunk->peer, executor->variables,
                             (rh_integer_range){"'to'", INT64_MIN, INT64_MAX}, &to));
    return to < 0 ? RH_OK : evaluate_peer(executor, thunk->peer, "'to'", target);
  }
  for (size_t i = 0; i < thunk->pairs.count; i += 2) {
    rh_rank from;
    RH_TRY(evaluate_peer(executor, thunk->pairs.items[i], "a pair's source", &from));
    if (from.value != executor->variables[RH_VARIABLE_RANK])
      continue;
    if (target->value >= 0)
      return RH_FAIL(RH_INVALID_ARGUMENT, "rank %d is the source of two pairs", from.value);
    RH_TRY(evaluate_peer(executor, thunk->pairs.items[i + 1], "a pair's target", target));
  }
  return RH_OK;
}

rh_status rh_permute_source(const rh_host *host, const rh_operation *operation, rh_rank *source) {
  const rh_thunk *thunk = operation->site.thunk;
  const rh_job *job = host->executor->program->job;
  const rh_bound_clique *own = &host->executor->cliques.bindings[thunk->slot];
  int64_t variables[RH_MAX_VARIABLES];
  const rh_executor other = {.variables = variables};
  memcpy(variables, host->executor->variables,
         host->executor->program->variable_count * sizeof *variables);
  source->value = -1;
  for (uint32_t rank = 0; rank < own->devices->count; rank++) {
    rh_rank target;
    rh_job_bind_device(
        job, (uint32_t)rh_device_list_find(job->assignment.devices, own->devices->ids[rank]),
        variables);
    variables[RH_VARIABLE_RANK] = rank;
    variables[RH_VARIABLE_RANKS] = own->devices->count;
    RH_TRY(find_target(&other, thunk, &target));
    if (target.value == own->rank.value && source->value >= 0)
      return RH_FAIL(RH_INVALID_ARGUMENT, "rank %d is the target of both rank %d and rank %u",
                     target.value, source->value, rank);
    if (target.value == own->rank.value)
      source->value = (int32_t)rank;
  }
  return RH_OK;
}

static rh_status shape(const rh_executor *executor, const rh_thunk *thunk, rh_operation *operation,
                       rh_region tables[RH_RAGGED_REGION_COUNT]) {
  switch (operation->kind) {
  case RH_THUNK_REDUCE:
  case RH_THUNK_BROADCAST:
    return shape_rooted(executor, thunk, operation);
  case RH_THUNK_ALL_GATHER:
    return resolve_both(executor, thunk, operation, ranks_of(executor), 1);
  case RH_THUNK_REDUCE_SCATTER:
    return resolve_both(executor, thunk, operation, 1, ranks_of(executor));
  case RH_THUNK_ALL_TO_ALL:
    return shape_all_to_all(executor, thunk, operation);
  case RH_THUNK_RAGGED_ALL_TO_ALL:
    return shape_ragged(executor, thunk, operation, tables);
  case RH_THUNK_PERMUTE:
    RH_TRY(find_target(executor, thunk, &operation->peer));
    return resolve_both(executor, thunk, operation, 1, 1);
  default:
    return resolve_both(executor, thunk, operation, 1, 1);
  }
}

// Leaves `*communicator` NULL if it has parked the executor.
static RH_COLD rh_status obtain_communicator(rh_executor *executor, const rh_thunk *thunk,
                                             rh_communicator **communicator) {
  // A graph's dry run has made its cliques, and none can be made while it is captured.
  const bool is_lazy =
      executor->program->acquire == RH_ACQUIRE_LAZY && (!thunk->graph || executor->is_dry_run);
  RH_TRY(is_lazy ? rh_cliques_acquire_one(executor, thunk->slot)
                 : rh_cliques_bind_rank(executor, thunk->slot));
  *communicator =
      rh_is_parked(executor)
          ? NULL
          : rh_local_rank_communicator(executor->cliques.bindings[thunk->slot].local_rank);
  if (!*communicator && !is_lazy)
    return RH_FAIL(RH_FAILED_PRECONDITION, "clique %s was aborted; acquire it again first",
                   thunk->clique_def->name);
  return RH_OK;
}

static RH_COLD rh_status evaluate_time(const rh_executor *executor, const rh_thunk *thunk,
                                       rh_operation *operation) {
  rh_number number;
  double time;
  RH_TRY(rh_evaluate(thunk->amount, executor->variables, &number));
  if (rh_number_real(number) < 0)
    return RH_OK;
  RH_TRY(rh_evaluate_amount(thunk->amount, executor->variables, "the time", &time));
  operation->time = rh_time_of(time);
  return RH_OK;
}

static inline rh_status launch(rh_executor *executor, const rh_thunk *thunk,
                               rh_operation *operation) {
  rh_communicator *communicator =
      rh_local_rank_communicator(executor->cliques.bindings[thunk->slot].local_rank);
  if (!communicator)
    RH_TRY(obtain_communicator(executor, thunk, &communicator));
  if (!communicator)
    return RH_OK;
  if (executor->is_dry_run)
    return executor->observer ? executor->observer->connect(executor, communicator, operation)
                              : RH_OK;
  operation->time = RH_NEVER;
  if (thunk->amount)
    RH_TRY(evaluate_time(executor, thunk, operation));
  if (executor->group_depth && !executor->is_group_begun) {
    RH_TRY(rh_collectives_begin_group(executor->options.collectives, executor->host));
    executor->is_group_begun = true;
  }
  operation->rendezvous =
      (rh_rendezvous){executor->run_id, thunk->info.index, executor->options.collective_timeout};
  return rh_communicator_launch(communicator, executor->streams[thunk->stream], operation);
}

static rh_status collective(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  rh_operation operation;
  rh_region tables[RH_RAGGED_REGION_COUNT];
  RH_TRY(rh_operation_begin(executor, thunk, &operation));
  RH_TRY(shape(executor, thunk, &operation, tables));
  return launch(executor, thunk, &operation);
}

static RH_COLD rh_status launch_with_self(rh_executor *executor, const rh_thunk *thunk,
                                          rh_operation *operation) {
  if (!executor->group_depth)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the peer is this rank itself, which NCCL refuses unless "
                                        "the send and its recv are in one group");
  RH_TRY(launch(executor, thunk, operation));
  if (!rh_is_parked(executor))
    executor->unmatched_self_sends += operation->kind == RH_THUNK_SEND ? 1 : -1;
  return RH_OK;
}

static rh_status message(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  struct rh_known_peer *known = &executor->peers[thunk->info.index % RH_LENGTH(executor->peers)];
  if (known->thunk != thunk->info.index + 1) {
    RH_TRY(evaluate_peer(executor, thunk->peer, "the peer", &known->peer));
    known->thunk = thunk->peer->reads & RH_BY_LOOP ? 0 : thunk->info.index + 1;
  }
  rh_operation operation;
  RH_TRY(rh_operation_begin(executor, thunk, &operation));
  operation.peer = known->peer;
  RH_TRY(resolve_one(executor, thunk, &operation, operation.kind == RH_THUNK_SEND));
  if (operation.peer.value == executor->variables[RH_VARIABLE_RANK])
    return launch_with_self(executor, thunk, &operation);
  return launch(executor, thunk, &operation);
}

// clang-format off
#define CALL_ARGUMENTS {RH_TAKES(time)}, {RH_TAKES(clique)}, {RH_TAKES(label)}
#define TUNED_CALL_ARGUMENTS \
  {RH_TAKES(time)}, {RH_TAKES(algorithm)}, {RH_TAKES(protocol)}, {RH_TAKES(clique)}, {RH_TAKES(label)}
// clang-format on
#define CALL(function)                                                                    \
  .communicates = true, .prepare = rh_thunk_request_clique, .initialize = read_arguments, \
  .execute = function

const rh_thunk_class rh_all_reduce_class = {
    "all_reduce",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_TAKES(out)}, {RH_TAKES(op)}, TUNED_CALL_ARGUMENTS),
    CALL(collective),
    .reduces = true,
    .algorithms = 1U << RH_RING | 1U << RH_TREE | 1U << RH_NVLS | 1U << RH_NVLS_TREE,
};

const rh_thunk_class rh_reduce_class = {
    "reduce",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_TAKES(out)}, {RH_TAKES(op)}, {RH_TAKES(root)},
                 TUNED_CALL_ARGUMENTS),
    CALL(collective),
    .reduces = true,
    .is_rooted = true,
    .algorithms = 1U << RH_RING,
};

const rh_thunk_class rh_broadcast_class = {
    "broadcast",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_TAKES(out)}, {RH_TAKES(root)}, TUNED_CALL_ARGUMENTS),
    CALL(collective),
    .is_rooted = true,
    .algorithms = 1U << RH_RING,
};

const rh_thunk_class rh_all_gather_class = {
    "all_gather",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(out)}, TUNED_CALL_ARGUMENTS),
    CALL(collective),
    .algorithms = 1U << RH_RING | 1U << RH_NVLS,
};

const rh_thunk_class rh_reduce_scatter_class = {
    "reduce_scatter",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(out)}, {RH_TAKES(op)}, TUNED_CALL_ARGUMENTS),
    CALL(collective),
    .reduces = true,
    .algorithms = 1U << RH_RING | 1U << RH_NVLS,
};

const rh_thunk_class rh_all_to_all_class = {
    "all_to_all",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(out)}, CALL_ARGUMENTS),
    CALL(collective),
    .is_out_of_place = true,
};

const rh_thunk_class rh_ragged_all_to_all_class = {
    "ragged_all_to_all",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(out)}, {RH_NEEDS(input_offsets), .access = RH_READ},
                 {RH_NEEDS(send_sizes), .access = RH_READ},
                 {RH_NEEDS(output_offsets), .access = RH_READ},
                 {RH_NEEDS(recv_sizes), .access = RH_READ}, CALL_ARGUMENTS),
    CALL(collective),
    .is_routed = true,
    .is_out_of_place = true,
    .why_not_in_graph = "the host reads its offsets and sizes",
};

const rh_thunk_class rh_permute_class = {
    "permute",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(out)}, {RH_TAKES(to)},
                 {"pairs", RH_ARGUMENT_PAIRS, offsetof(rh_thunk_spec, pairs)}, CALL_ARGUMENTS),
    CALL(collective),
    .is_routed = true,
    .is_out_of_place = true,
};

const rh_thunk_class rh_send_class = {
    "send",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(peer)}, CALL_ARGUMENTS),
    CALL(message),
    .is_message = true,
};

const rh_thunk_class rh_recv_class = {
    "recv",
    RH_ARGUMENTS({RH_NEEDS(out)}, {RH_NEEDS(peer)}, CALL_ARGUMENTS),
    CALL(message),
    .is_message = true,
};
