#include "runtime/thunks/compute.h"

#include <inttypes.h>
#include <strings.h>

#include "base/units.h"
#include "runtime/job/kernel_shape.h"
#include "runtime/thunks/classes.h"
#include "runtime/thunks/operation.h"

#define SIZE(spec, field) #field, RH_ARGUMENT_TEXT, offsetof(rh_thunk_spec, spec.field)

static const rh_argument matmul_keys[] = {
    {SIZE(matmul, m), .is_required = true},
    {SIZE(matmul, n), .is_required = true},
    {SIZE(matmul, k), .is_required = true},
    {SIZE(matmul, batch)},
    {SIZE(matmul, quantize)},
    {0},
};

static const rh_argument attention_keys[] = {
    {SIZE(attention, batch)},
    {SIZE(attention, length), .is_required = true},
    {SIZE(attention, heads), .is_required = true},
    {SIZE(attention, kv_heads)},
    {SIZE(attention, head_size), .is_required = true},
    {SIZE(attention, causal)},
    {SIZE(attention, backward)},
    {SIZE(attention, kv_length)},
    {SIZE(attention, value_size)},
    {SIZE(attention, window)},
    {SIZE(attention, portable)},
    {SIZE(attention, efficiency)},
    {0},
};

static const char *text_of(const rh_thunk_spec *spec, const rh_argument *key) {
  return *(const char *const *)((const char *)spec + key->offset);
}

static rh_status read_type(const char *text, rh_kernel_shape *shape) {
  shape->is_tf32 = text && strcasecmp(text, "tf32") == 0;
  const bool is_fp8 = text && strcasecmp(text, "fp8") == 0;
  shape->type = shape->is_tf32 ? RH_F32 : is_fp8 ? RH_F8E4M3 : RH_BF16;
  return text && !shape->is_tf32 && !is_fp8 ? rh_type_parse(text, &shape->type) : RH_OK;
}

static rh_status read_sizes(rh_thunk *thunk, const rh_thunk_spec *spec, const rh_argument *keys) {
  rh_arena *arena = thunk->parent_block->program->job->arena;
  const rh_scope names = rh_thunk_names(thunk);
  for (const rh_argument *key = keys; key->key; key++) {
    const rh_expression *size;
    if (key->is_required && !text_of(spec, key))
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s needs '%s'",
                     keys == matmul_keys ? "matmul" : "attention", key->key);
    RH_TRY(rh_expression_parse(arena, &names, text_of(spec, key), &size));
    RH_TRY(RH_PUSH(arena, thunk->sizes, size));
  }
  return RH_OK;
}

// Sizes are evaluated in the order of their keys. The first failure is kept.
typedef struct size_cursor {
  const rh_expression *const *size;
  const rh_argument *key;
  const int64_t *variables;
  rh_status status;
} size_cursor;

static int64_t next_size(size_cursor *cursor, int64_t least, int64_t most, int64_t otherwise) {
  const rh_expression *size = *cursor->size++;
  const char *key = cursor->key++->key;
  int64_t value = otherwise;
  if (!size || rh_failed(cursor->status) ||
      (rh_evaluate_quickly(size, cursor->variables, &value) && value >= least && value <= most))
    return value;
  cursor->status =
      rh_evaluate_whole(size, cursor->variables,
                        (rh_integer_range){rh_format("'%s'", key).text, least, most}, &value);
  return value;
}

static rh_status evaluate_matmul(size_cursor *cursor, rh_matmul *matmul) {
  matmul->m = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, 0);
  matmul->n = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, 0);
  matmul->k = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, 0);
  matmul->batch = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, 1);
  matmul->quantizes = next_size(cursor, 0, 1, true);
  return cursor->status;
}

static rh_status evaluate_attention(size_cursor *cursor, rh_attention *attention) {
  attention->batch = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, 1);
  attention->length = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, 0);
  attention->heads = next_size(cursor, 1, RH_LARGEST_KERNEL_SIZE, 0);
  attention->kv_heads = next_size(cursor, 1, RH_LARGEST_KERNEL_SIZE, attention->heads);
  attention->head_size = next_size(cursor, 1, RH_LARGEST_KERNEL_SIZE, 0);
  attention->is_causal = next_size(cursor, 0, 1, false);
  attention->is_backward = next_size(cursor, 0, 1, false);
  attention->kv_length = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, attention->length);
  attention->value_size = next_size(cursor, 1, RH_LARGEST_KERNEL_SIZE, attention->head_size);
  attention->window = next_size(cursor, 0, RH_LARGEST_KERNEL_SIZE, 0);
  attention->is_portable = next_size(cursor, 0, 1, false);
  attention->efficiency = 1;
  RH_TRY(cursor->status);
  if (*cursor->size)
    RH_TRY(rh_evaluate_amount(*cursor->size, cursor->variables, "'efficiency'",
                              &attention->efficiency));
  if (attention->efficiency == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "'efficiency' is 0, but must be above that");
  if (attention->heads % attention->kv_heads)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "'kv_heads' is %" PRId64 ", but must divide 'heads', which is %" PRId64,
                   attention->kv_heads, attention->heads);
  return RH_OK;
}

rh_status rh_compute_shape(const rh_thunk *thunk, const int64_t *variables,
                           rh_kernel_shape *shape) {
  *shape = *thunk->shape;
  if (thunk->sizes.count == 0)
    return RH_OK;
  if (shape->kind == RH_SHAPE_MATMUL)
    return evaluate_matmul(&(size_cursor){thunk->sizes.items, matmul_keys, variables},
                           &shape->matmul);
  return evaluate_attention(&(size_cursor){thunk->sizes.items, attention_keys, variables},
                            &shape->attention);
}

// A shape that is the same everywhere is evaluated once, and then has no sizes left to evaluate.
static rh_status read_shape(rh_thunk *thunk, const rh_thunk_spec *spec, rh_shape_kind kind) {
  rh_kernel_shape *shape;
  RH_TRY(RH_NEW(thunk->parent_block->program->job->arena, shape, 1));
  thunk->shape = shape;
  shape->kind = kind;
  RH_TRY(read_type(spec->type, shape));
  if (kind == RH_SHAPE_NONE)
    return RH_OK;
  RH_TRY(read_sizes(thunk, spec, kind == RH_SHAPE_MATMUL ? matmul_keys : attention_keys));
  for (size_t i = 0; i < thunk->sizes.count; i++)
    if (thunk->sizes.items[i] && thunk->sizes.items[i]->form != RH_FORM_CONSTANT)
      return RH_OK;
  rh_kernel_shape constant;
  rh_status status = rh_compute_shape(thunk, NULL, &constant);
  // A thunk that may never run is judged only if it does.
  if (rh_failed(status)) {
    rh_status_free(status);
    return RH_OK;
  }
  *shape = constant;
  thunk->sizes.count = 0;
  return RH_OK;
}

static rh_status read_cost(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_program *program = thunk->parent_block->program;
  rh_arena *arena = program->job->arena;
  const rh_scope names = rh_thunk_names(thunk);
  const bool is_matmul = rh_is_any_given(spec, matmul_keys);
  const bool is_attention = rh_is_any_given(spec, attention_keys);
  const int ways = !!spec->time + !!spec->flops + is_matmul + is_attention;
  if (ways > 1 || (spec->time ? spec->bytes != NULL : !ways && !spec->bytes))
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "compute needs either 'time', or 'flops' and 'bytes', or 'matmul', or "
                   "'attention'");
  if (spec->time && spec->type)
    return RH_FAIL_AT(spec->type, "a compute with a 'time' takes no 'type'; remove one of them");
  program->most_compute_slices = RH_MAX_OF(program->most_compute_slices, thunk->slices.count);
  if (spec->time)
    return rh_expression_parse_time(arena, &names, spec->time, &thunk->amount);
  RH_TRY(rh_expression_parse(arena, &names, spec->flops, &thunk->flops));
  RH_TRY(rh_expression_parse(arena, &names, spec->bytes, &thunk->bytes));
  return read_shape(thunk, spec,
                    is_matmul      ? RH_SHAPE_MATMUL
                    : is_attention ? RH_SHAPE_ATTENTION
                                   : RH_SHAPE_NONE);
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
  if (thunk->shape)
    RH_TRY(rh_compute_shape(thunk, executor->variables, &operation.shape));
  operation.time = thunk->amount ? rh_time_of(time) : RH_NEVER;
  for (size_t i = 0; i < thunk->slices.count; i++)
    RH_TRY(rh_executor_resolve(executor, &thunk->slices.items[i], &executor->compute_regions[i]));
  operation.others = executor->compute_regions;
  operation.other_count = thunk->slices.count;
  return rh_operation_launch(executor, thunk, &operation);
}

const rh_thunk_class rh_compute_class = {
    "compute",
    RH_ARGUMENTS({RH_TAKES(time)}, {RH_TAKES(flops)}, {RH_TAKES(bytes)},
                 {RH_TAKES_MAP(matmul, matmul_keys)}, {RH_TAKES_MAP(attention, attention_keys)},
                 {RH_TAKES(type)}, {"in", RH_FIELD(reads), .access = RH_READ},
                 {"out", RH_FIELD(writes), .access = RH_WRITE}),
    .is_kernel = true,
    .initialize = read_cost,
    .execute = compute,
};
