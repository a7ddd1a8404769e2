// Kernels that write values.
#include <inttypes.h>

#include "runtime/job/fill.h"
#include "runtime/thunks/operation.h"

static rh_status read_value(rh_thunk *thunk, const rh_thunk_spec *spec) {
  const rh_job *job = thunk->parent_block->program->job;
  return rh_values_parse(job->arena, rh_thunk_names(thunk), &job->assignment, &spec->value,
                         &thunk->value);
}

// With no constants in scope, no parameter can shadow the id.
static rh_status read_logical_id(rh_thunk *thunk, const rh_thunk_spec *spec) {
  const rh_job *job = thunk->parent_block->program->job;
  const rh_values_spec id = {.expression =
                                 spec->kind == RH_THUNK_REPLICA_ID ? "replica" : "partition"};
  return rh_values_parse(job->arena, (rh_scope){.variables = RH_BY_DEVICE}, &job->assignment, &id,
                         &thunk->value);
}

static rh_status fill(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  rh_operation operation;
  RH_TRY(rh_operation_begin(executor, thunk, &operation));
  RH_TRY(rh_executor_resolve(executor, thunk->out, &operation.out));
  const uint64_t count = operation.out.count;
  if (operation.kind != RH_THUNK_FILL &&
      (count != 1 || (operation.type != RH_I32 && operation.type != RH_U32)))
    return RH_FAIL(RH_INTERNAL, "'out' is %" PRIu64 " x %s, but must be one i32 or u32", count,
                   rh_type_name(operation.type));
  operation.kind = RH_THUNK_FILL;
  operation.count = count;
  operation.fill = (rh_fill){thunk->value, executor->variables, executor->program->variable_count};
  // Tried here, so that a backend that keeps no values meets the same errors.
  RH_TRY(rh_fill_check(&operation.fill, operation.type, &operation.out));
  return rh_operation_launch(executor, thunk, &operation);
}

static rh_status copy_or_combine(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  rh_operation operation;
  RH_TRY(rh_operation_begin(executor, thunk, &operation));
  RH_TRY(rh_executor_resolve(executor, thunk->in, &operation.in));
  RH_TRY(rh_executor_resolve(executor, thunk->out, &operation.out));
  RH_TRY(rh_operation_check_counts(&operation, 1, 1));
  operation.count = operation.in.count;
  return rh_operation_launch(executor, thunk, &operation);
}

const rh_thunk_class rh_fill_class = {
    "fill",
    RH_ARGUMENTS({RH_NEEDS(out)}, {RH_NEEDS(value)}),
    .is_kernel = true,
    .initialize = read_value,
    .execute = fill,
};

const rh_thunk_class rh_replica_id_class = {
    "replica_id",      RH_ARGUMENTS({RH_NEEDS(out)}),
    .is_kernel = true, .initialize = read_logical_id,
    .execute = fill,
};

const rh_thunk_class rh_partition_id_class = {
    "partition_id",    RH_ARGUMENTS({RH_NEEDS(out)}),
    .is_kernel = true, .initialize = read_logical_id,
    .execute = fill,
};

const rh_thunk_class rh_copy_class = {
    "copy",
    RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(out)}),
    .is_kernel = true,
    .execute = copy_or_combine,
};

const rh_thunk_class rh_combine_class = {
    "combine",           RH_ARGUMENTS({RH_NEEDS(in)}, {RH_NEEDS(out)}, {RH_TAKES(op)}),
    .is_kernel = true,   .reduces = true,
    .accumulates = true, .execute = copy_or_combine,
};
