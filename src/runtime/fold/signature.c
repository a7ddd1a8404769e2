#include "runtime/fold/signature.h"

#include <math.h>

#include "runtime/fold/exchanges.h"
#include "runtime/job/fill.h"
#include "runtime/job/overlap.h"
#include "runtime/job/thunk.h"

enum {
  BY_PLACE = RH_BY_DEVICE | RH_BY_RANK
};

// Something that may differ between devices, and is the same in every iteration.
typedef struct probe {
  uint64_t (*measure)(const struct probe *p, const int64_t *variables);
  const rh_expression *expression;
  const rh_values *values;
  rh_slice slices[2];
  uint32_t grouping; // that gives `rank` and `ranks`, or RH_NONE
} probe;

typedef struct collector {
  rh_fold *fold;
  rh_arena *scratch;
  rh_map known;
  RH_VECTOR(probe) probes;
  uint32_t grouping; // of the thunk at hand
} collector;

static bool succeeds(rh_status status) {
  const bool has_failed = rh_failed(status);
  rh_status_free(status);
  return !has_failed;
}

static bool resolve(const rh_slice *slice, const int64_t *variables, rh_region *region) {
  rh_region whole;
  return succeeds(rh_buffer_region(slice->buffer, variables, &whole)) &&
         succeeds(rh_slice_resolve(slice, &whole, variables, region));
}

static uint64_t measure_value(const probe *p, const int64_t *variables) {
  rh_number value;
  return rh_expression_try(p->expression, variables, &value) ? 0 : rh_number_hash(value);
}

static uint64_t measure_count(const probe *p, const int64_t *variables) {
  rh_region region;
  return resolve(&p->slices[0], variables, &region) ? region.count : UINT64_MAX;
}

static uint64_t measure_fill(const probe *p, const int64_t *variables) {
  rh_region region;
  return resolve(&p->slices[0], variables, &region) &&
         succeeds(rh_fill_check(&(rh_fill){p->values, variables, RH_VARIABLE_LOOPS},
                                p->slices[0].buffer->type, &region));
}

static uint64_t measure_overlap(const probe *p, const int64_t *variables) {
  rh_region in;
  rh_region out;
  if (!resolve(&p->slices[0], variables, &in) || !resolve(&p->slices[1], variables, &out))
    return UINT64_MAX;
  const rh_range ranges[] = {{in.offset, in.count}, {out.offset, out.count}};
  const rh_rank rank = {(int32_t)variables[RH_VARIABLE_RANK]};
  return (uint64_t)rh_ranges_meet(ranges[0], ranges[1]) +
         rh_overlap_is_undefined(true, ranges[0], ranges[1], rank);
}

static uint64_t measure_rank(const probe *p, const int64_t *variables) {
  (void)p;
  return (uint64_t)variables[RH_VARIABLE_RANK];
}

static rh_status add_probe(collector *c, probe p, bool reads_rank) {
  p.grouping = reads_rank ? c->grouping : RH_NONE;
  uint64_t hash = rh_color_with(rh_expression_hash(p.expression), (uintptr_t)p.values);
  for (const rh_slice *slice = p.slices; slice < p.slices + RH_LENGTH(p.slices); slice++) {
    hash = rh_color_with(hash, (uintptr_t)slice->buffer);
    hash = rh_color_with(hash, rh_expression_hash(slice->low));
    hash = rh_color_with(hash, rh_expression_hash(slice->high));
  }
  const rh_key key = {rh_color_with(hash, p.grouping), (uintptr_t)p.measure};
  if (rh_map_get(&c->known, key))
    return RH_OK;
  RH_TRY(rh_map_put(&c->known, c->scratch, key, c));
  return RH_PUSH(c->scratch, c->probes, p);
}

static uint32_t reads_of(const rh_expression *expression) {
  return expression ? expression->reads : 0;
}

static uint32_t reads_of_slice(const rh_slice *slice) {
  return reads_of(slice->low) | reads_of(slice->high);
}

static rh_status add_expression(collector *c, const rh_expression *expression) {
  const uint32_t reads = reads_of(expression);
  if (!(reads & BY_PLACE))
    return RH_OK;
  if (!(reads & ~(uint32_t)BY_PLACE))
    return add_probe(c, (probe){measure_value, expression}, reads & RH_BY_RANK);
  for (size_t i = 0; i < rh_operand_count(expression); i++)
    RH_TRY(add_expression(c, expression->operands[i]));
  return RH_OK;
}

// Bounds every step of an expression that only adds and multiplies integers. No run gets through
// 2^40 turns of a loop.
static double largest_of(const rh_expression *expression) {
  if (!rh_yields_integers(expression))
    return INFINITY;
  if (expression->form == RH_FORM_CONSTANT)
    return fabs(rh_number_real(expression->constant)) + 1;
  if (expression->form == RH_FORM_VARIABLE)
    return expression->variable == RH_VARIABLE_INDEX ? 0x1p57 : 0x1p40;
  if (expression->form != RH_FORM_BINARY || expression->operation > RH_MULTIPLY)
    return INFINITY;
  const double first = largest_of(expression->operands[0]);
  const double second = largest_of(expression->operands[1]);
  return expression->operation == RH_MULTIPLY ? first * second : first + second;
}

// No values are kept, so all that counts is whether they can be stored, as any integer can.
static rh_status add_values(collector *c, const rh_values *values, const rh_slice *slice) {
  uint32_t reads = reads_of(values->expression) | (values->partitions ? RH_BY_DEVICE : 0);
  const size_t lists = values->partitions ? c->fold->device_count : values->lists != NULL;
  for (const rh_value_list *list = values->lists; lists && list < values->lists + lists; list++)
    for (size_t i = 0; i < list->count; i++)
      reads |= list->items[i]->reads;
  if (!(reads & BY_PLACE) || (values->expression && largest_of(values->expression) < 0x1p62))
    return RH_OK;
  if (!((reads | reads_of_slice(slice)) & RH_BY_LOOP))
    return add_probe(c, (probe){measure_fill, .values = values, .slices = {*slice}}, false);
  c->fold->is_refused |= !values->expression;
  return add_expression(c, values->expression);
}

static bool may_overlap_in_loop(const rh_thunk *thunk) {
  return thunk->may_overlap &&
         (reads_of_slice(thunk->in) | reads_of_slice(thunk->out)) & RH_BY_LOOP;
}

// Where a slice lies matters only if it may race or be undefined, or is filled with values by
// index.
static rh_status add_slice(collector *c, const rh_thunk *thunk, const rh_slice *slice) {
  const uint32_t reads = reads_of_slice(slice);
  if (!(reads & BY_PLACE))
    return RH_OK;
  if (!(reads & RH_BY_LOOP) && !slice->buffer->races_across && !slice->buffer->races_in_group &&
      !slice->buffer->is_tracked && !thunk->value && !may_overlap_in_loop(thunk))
    return add_probe(c, (probe){measure_count, .slices = {*slice}}, reads & RH_BY_RANK);
  RH_TRY(add_expression(c, slice->low));
  return add_expression(c, slice->high);
}

// In place, the smaller slice of a gather or a scatter is the rank's own block of the larger.
static rh_status add_overlap(collector *c, const rh_thunk *thunk) {
  if (!may_overlap_in_loop(thunk))
    return add_probe(c, (probe){measure_overlap, .slices = {*thunk->in, *thunk->out}}, true);
  const rh_thunk_kind kind = thunk->info.kind;
  return kind == RH_THUNK_ALL_GATHER || kind == RH_THUNK_REDUCE_SCATTER
             ? add_probe(c, (probe){measure_rank}, true)
             : RH_OK;
}

static rh_status add_thunk(collector *c, const rh_thunk *thunk) {
  const rh_expression *const expressions[] = {thunk->when, thunk->amount, thunk->flops,
                                              thunk->bytes};
  c->grouping = rh_grouping_of(c->fold, thunk);
  for (size_t i = 0; i < RH_LENGTH(expressions); i++)
    RH_TRY(add_expression(c, expressions[i]));
  for (size_t i = 0; i < thunk->sizes.count; i++)
    RH_TRY(add_expression(c, thunk->sizes.items[i]));
  for (size_t i = 0; i < thunk->slices.count; i++)
    RH_TRY(add_slice(c, thunk, &thunk->slices.items[i]));
  if (thunk->value)
    RH_TRY(add_values(c, thunk->value, thunk->out));
  return thunk->may_overlap ? add_overlap(c, thunk) : RH_OK;
}

static rh_status collect(collector *c) {
  const rh_job *job = c->fold->job;
  RH_TRY(add_expression(c, job->programs.items[0]->where));
  for (size_t i = 0; i < job->buffers.count; i++) {
    const rh_buffer *buffer = job->buffers.items[i];
    RH_TRY(add_expression(c, buffer->count));
    if (buffer->init)
      RH_TRY(add_values(c, buffer->init, &(rh_slice){buffer}));
  }
  for (size_t i = 0; i < job->thunks.count; i++)
    RH_TRY(add_thunk(c, job->thunks.items[i]));
  return RH_OK;
}

rh_status rh_color_by_work(rh_fold *fold, rh_arena *scratch) {
  collector c = {fold, scratch, .grouping = RH_NONE};
  RH_TRY(collect(&c));
  for (uint32_t d = 0; c.probes.count && !fold->is_refused && d < fold->device_count; d++) {
    int64_t variables[RH_VARIABLE_LOOPS];
    rh_job_bind_device(fold->job, d, variables);
    for (const probe *p = c.probes.items; p < c.probes.items + c.probes.count; p++)
      if (rh_bind_rank(fold, p->grouping, d, variables))
        fold->colors[d] = rh_color_with(fold->colors[d], p->measure(p, variables));
  }
  for (size_t i = 0; i < fold->job->faults.count; i++) {
    const rh_fault *fault = &fold->job->faults.items[i];
    if (fault->kind != RH_FAULT_SLOW_DEVICE)
      continue;
    uint64_t *color = &fold->colors[rh_fold_flatten(fold, fault->device)];
    *color = rh_color_with(*color, i);
  }
  return RH_OK;
}
