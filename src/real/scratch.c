// Finds the most scratch memory that each stream will need, by going through a program ahead of its
// run. It takes every branch, and goes through a loop's iterations only if the need differs among
// them. What cannot be evaluated needs nothing, since the run will stop there.
#include "real/matmuls.h"
#include "real/memory.h"
#include "runtime/thunks/classes.h"
#include "runtime/thunks/compute.h"

typedef struct need {
  uint64_t on_device;
  uint64_t pinned;
} need;

typedef struct walk {
  rh_memory_layout *layout;
  rh_real_stream *const *streams;
  need *grouped; // by stream: the calls of an open group have their scratch memory all at once
  uint64_t steps_left;
  rh_status failure; // it ends the walk
} walk;

// This is more than any device has, and small enough that sums of it do not wrap.
#define MOST_BYTES (UINT64_C(1) << 46)

static bool gathers(const walk *w, const rh_thunk *thunk) {
  return rh_is_reducing_collective(thunk->info.kind) &&
         !w->layout->real->can_reduce[thunk->type][thunk->op];
}

static bool may_need(const walk *w, const rh_thunk *thunk) {
  const rh_slice *in = thunk->in;
  const rh_slice *out = thunk->out;
  if (thunk->shape)
    return thunk->shape->kind == RH_SHAPE_MATMUL && w->layout->real->driver->has_matmul;
  if (!in || !out)
    return false;
  const bool is_in_place = in->low == out->low && in->high == out->high &&
                           !RH_ARGUMENT_FOR(thunk->class, out)->is_required;
  return thunk->info.kind == RH_THUNK_RAGGED_ALL_TO_ALL || gathers(w, thunk) ||
         (in->buffer == out->buffer && !is_in_place);
}

static bool reads_loop(const rh_expression *expression) {
  return expression && expression->reads & RH_BY_LOOP;
}

bool rh_thunk_reads_loop(const rh_thunk *thunk) {
  bool reads = reads_loop(thunk->when) || reads_loop(thunk->amount) || reads_loop(thunk->peer);
  for (size_t i = 0; i < thunk->slices.count; i++)
    reads |= reads_loop(thunk->slices.items[i].low) || reads_loop(thunk->slices.items[i].high);
  for (size_t i = 0; i < thunk->sizes.count; i++)
    reads |= reads_loop(thunk->sizes.items[i]);
  return reads;
}

typedef enum dependence {
  NEEDS_NONE,
  NEEDS_THE_SAME,
  NEEDS_BY_ITERATION,
} dependence;

static dependence dependence_of(const walk *w, const rh_thunk *thunk) {
  dependence found = may_need(w, thunk) ? NEEDS_THE_SAME : NEEDS_NONE;
  for (size_t i = 0; i < thunk->blocks.count; i++) {
    for (const rh_thunk *inner = thunk->blocks.items[i]->first; inner; inner = inner->next) {
      const dependence its = dependence_of(w, inner);
      found = RH_MAX_OF(found, its);
    }
  }
  return found && rh_thunk_reads_loop(thunk) ? NEEDS_BY_ITERATION : found;
}

// Resolves a slice as if its buffer started at address 1, which is enough to find overlaps.
static rh_region resolve(const walk *w, const rh_slice *slice) {
  rh_region region;
  if (!rh_succeeds(rh_slice_resolve(slice, &w->layout->buffers[slice->use.buffer],
                                    w->layout->variables, &region)))
    return (rh_region){0};
  region.address = (void *)(uintptr_t)(1 + region.offset * rh_type_size(slice->buffer->type));
  return region;
}

// This must match what lower_collectives.c and local_ops.c take from the scratch memory.
static need need_of(const walk *w, const rh_thunk *thunk) {
  const int64_t *variables = w->layout->variables;
  rh_operation operation = {thunk->info.kind, .type = thunk->type, .in = resolve(w, thunk->in),
                            .out = resolve(w, thunk->out)};
  operation.count = RH_MIN_OF(operation.in.count, operation.out.count);
  const uint64_t in_bytes = operation.in.count * rh_type_size(thunk->type);
  need found = {0};
  if (thunk->in->buffer == thunk->out->buffer &&
      rh_operation_overlaps(&operation, (rh_rank){(int32_t)variables[RH_VARIABLE_RANK]}))
    found.on_device += rh_allocation_size(in_bytes);
  if (gathers(w, thunk))
    found.on_device += rh_allocation_size((uint64_t)variables[RH_VARIABLE_RANKS] * in_bytes);
  if (thunk->info.kind == RH_THUNK_RAGGED_ALL_TO_ALL) {
    const uint64_t table =
        rh_allocation_size(resolve(w, thunk->slices.items).count * sizeof(int64_t));
    found.on_device += table;
    found.pinned += RH_RAGGED_REGION_COUNT * table;
  }
  return found;
}

static uint64_t add_times(uint64_t total, uint64_t bytes, double times) {
  const double sum = (double)total + (double)bytes * times;
  return sum < (double)MOST_BYTES ? (uint64_t)sum : MOST_BYTES;
}

static void add_need(walk *w, const rh_thunk *thunk, double times) {
  need found = need_of(w, thunk);
  rh_real_stream *stream = w->streams[thunk->stream];
  if (thunk->parent_block->group && rh_communicates(thunk->info.kind)) {
    need *grouped = &w->grouped[thunk->stream];
    found = *grouped = (need){add_times(grouped->on_device, found.on_device, times),
                              add_times(grouped->pinned, found.pinned, times)};
  }
  stream->scratch.size = RH_MAX_OF(stream->scratch.size, found.on_device);
  stream->pinned_scratch.size = RH_MAX_OF(stream->pinned_scratch.size, found.pinned);
}

static void add_matmul(walk *w, const rh_thunk *thunk) {
  rh_memory_layout *layout = w->layout;
  rh_kernel_shape shape;
  if (rh_succeeds(rh_compute_shape(thunk, layout->variables, &shape)) &&
      rh_is_real_matmul(layout->real, &shape))
    w->failure =
        rh_matmuls_add(layout->real, layout->device, w->streams[thunk->stream], thunk, &shape);
  if (rh_failed(w->failure))
    w->steps_left = 0;
}

// Binds `rank` and `ranks`, as the executor does.
static bool runs(walk *w, const rh_thunk *thunk) {
  int64_t *variables = w->layout->variables;
  if (thunk->clique_def) {
    const rh_device_id id = w->layout->device->base.id;
    const rh_device_list *group = rh_device_groups_find(thunk->clique_def->groups, id);
    if (!group)
      return false;
    variables[RH_VARIABLE_RANK] = rh_device_list_find(group, id);
    variables[RH_VARIABLE_RANKS] = group->count;
  }
  bool is_true = false;
  return rh_succeeds(rh_evaluate_condition(thunk->when, variables, &is_true)) && is_true;
}

// `times` is how often the block is repeated within its group.
static void walk_block(walk *w, const rh_block *block, double times);

static void walk_repeat(walk *w, const rh_thunk *repeat, double times) {
  const dependence kind = dependence_of(w, repeat);
  int64_t count = 0;
  if (kind == NEEDS_NONE ||
      !rh_succeeds(rh_evaluate_whole(repeat->amount, w->layout->variables,
                                     (rh_integer_range){"'times'", 1, INT64_MAX}, &count)))
    return;
  const int64_t walked = kind == NEEDS_BY_ITERATION ? count : 1;
  if (kind == NEEDS_THE_SAME && repeat->parent_block->group)
    times *= (double)count;
  for (int64_t iteration = 0; iteration < walked && w->steps_left; iteration++) {
    w->layout->variables[repeat->loop->variable] = iteration;
    walk_block(w, repeat->blocks.items[0], times);
  }
}

static void walk_block(walk *w, const rh_block *block, double times) {
  for (const rh_thunk *thunk = block->first; thunk && w->steps_left; thunk = thunk->next) {
    w->steps_left--;
    if ((!thunk->blocks.count && !may_need(w, thunk)) || !runs(w, thunk))
      continue;
    if (thunk->info.kind == RH_THUNK_GROUP && !block->group)
      memset(w->grouped, 0, block->program->streams.count * sizeof *w->grouped);
    if (thunk->shape)
      add_matmul(w, thunk);
    else if (!thunk->blocks.count)
      add_need(w, thunk, times);
    else if (thunk->info.kind == RH_THUNK_REPEAT)
      walk_repeat(w, thunk, times);
    else
      for (size_t i = 0; i < thunk->blocks.count; i++)
        walk_block(w, thunk->blocks.items[i], times);
  }
}

rh_status rh_scratch_plan(rh_memory_layout *layout, const rh_program *program,
                          rh_real_stream *const *streams) {
  walk w = {layout, streams, .steps_left = layout->real->step_limit};
  RH_TRY(RH_NEW(&layout->arena, w.grouped, program->streams.count));
  walk_block(&w, &program->block, 1);
  RH_TRY(w.failure);
  return w.steps_left ? RH_OK
                      : RH_FAIL_BECAUSE(RH_RESOURCE_EXHAUSTED, RH_REASON_STEP_LIMIT,
                                        "the step limit ran out");
}
