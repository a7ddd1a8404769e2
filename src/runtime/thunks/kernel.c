// Work that one device does by itself.
#include <inttypes.h>

#include "base/units.h"
#include "runtime/job/fill.h"
#include "runtime/thunks/operation.h"

static rh_status launch(const rh_executor *executor, const rh_thunk *thunk,
                        const rh_operation *operation) {
  return executor->is_dry_run
             ? RH_OK
             : executor->backend->launch(executor->streams[thunk->stream], operation);
}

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
  return launch(executor, thunk, &operation);
}

static rh_status copy_or_combine(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  rh_operation operation;
  RH_TRY(rh_operation_begin(executor, thunk, &operation));
  RH_TRY(rh_executor_resolve(executor, thunk->in, &operation.in));
  RH_TRY(rh_executor_resolve(executor, thunk->out, &operation.out));
  RH_TRY(rh_operation_check_counts(&operation, 1, 1));
  operation.count = operation.in.count;
  return launch(executor, thunk, &operation);
}

static rh_status read_cost(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_program *program = thunk->parent_block->program;
  rh_arena *arena = program->job->arena;
  const rh_scope names = rh_thunk_names(thunk);
  if (!spec->time == !(spec->flops || spec->bytes))
    return RH_FAIL(RH_INVALID_ARGUMENT, "compute needs either 'time', or 'flops' and 'bytes'");
  program->most_compute_slices = RH_MAX_OF(program->most_compute_slices, thunk->slices.count);
  RH_TRY(rh_expression_parse_time(arena, &names, spec->time, &thunk->amount));
  RH_TRY(rh_expression_parse(arena, &names, spec->flops, &thunk->flops));
  return rh_expression_parse(arena, &names, spec->bytes, &thunk->bytes);
}

static rh_status compute(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  rh_operation operation;
  double time = 0;
  RH_TRY(rh_operation_begin(executor, thunk, &operation));
  if (thunk->amount)
    RH_TRY(rh_evaluate_amount(thunk->amount, executor->variables, "the time", &time));
  if (thunk->flops)
    RH_TRY(rh_evaluate_amount(thunk->flops, executor->variables, "'flops'", &operation.flops));
  if (thunk->bytes)
    RH_TRY(rh_evaluate_amount(thunk->bytes, executor->variables, "'bytes'", &operation.bytes));
  operation.time = thunk->amount ? rh_time_of(time) : RH_NEVER;
  for (size_t i = 0; i < thunk->slices.count; i++)
    RH_TRY(rh_executor_resolve(executor, &thunk->slices.items[i], &executor->compute_regions[i]));
  operation.others = executor->compute_regions;
  operation.other_count = thunk->slices.count;
  return launch(executor, thunk, &operation);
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

const rh_thunk_class rh_compute_class = {
    "compute",
    RH_ARGUMENTS({RH_TAKES(time)}, {RH_TAKES(flops)}, {RH_TAKES(bytes)},
                 {"in", RH_FIELD(reads), .access = RH_READ},
                 {"out", RH_FIELD(writes), .access = RH_WRITE}),
    .is_kernel = true,
    .initialize = read_cost,
    .execute = compute,
};
