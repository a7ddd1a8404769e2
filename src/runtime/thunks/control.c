// Thunks that hold others: groups, loops and branches. Loops are never unrolled.
#include "base/element.h"
#include "runtime/thunks/operation.h"

// The stages of a thunk that has a block and may wait for the device.
enum {
  STARTING,
  SYNCHRONIZED,
  BLOCK_ENDED
};

static rh_status sequential(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage == 0)
    rh_executor_enter(executor, thunk, 0);
  return RH_OK;
}

static RH_COLD rh_status refuse_unmatched_self(const rh_executor *executor) {
  const bool sends = executor->unmatched_self_sends > 0;
  return RH_FAIL(RH_INVALID_ARGUMENT,
                 "the rank has a %s with itself but no %s for it in this group, which NCCL refuses",
                 sends ? "send" : "recv", sends ? "recv" : "send");
}

// As in NCCL, groups nest, and only the end of the outermost launches.
static rh_status group(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage == STARTING) {
    executor->group_depth++;
    frame->stage = BLOCK_ENDED;
    rh_executor_enter(executor, thunk, 0);
    return RH_OK;
  }
  if (frame->stage == SYNCHRONIZED || --executor->group_depth > 0)
    return RH_OK;
  if (executor->unmatched_self_sends)
    return refuse_unmatched_self(executor);
  if (executor->is_group_begun) {
    executor->is_group_begun = false;
    RH_TRY(rh_collectives_end_group(executor->options.collectives, executor->host));
  }
  if (!executor->has_abort_to_finish)
    return RH_OK;
  executor->has_abort_to_finish = false;
  frame->stage = SYNCHRONIZED;
  return rh_executor_synchronize(executor, NULL);
}

static rh_status open_loop(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_program *program = thunk->parent_block->program;
  rh_arena *arena = program->job->arena;
  const rh_scope names = rh_thunk_names(thunk);
  const rh_loop *outer = thunk->parent_block->loop;
  rh_loop *loop;
  RH_TRY(RH_NEW(arena, loop, 1));
  *loop = (rh_loop){.variable = outer ? outer->variable + 1 : RH_VARIABLE_LOOPS, .outer = outer};
  if (spec->as)
    RH_TRY(rh_name_check(spec->as));
  RH_TRY(rh_arena_copy_string(arena, spec->as, &loop->name));
  program->variable_count = RH_MAX_OF(program->variable_count, loop->variable + 1);
  thunk->loop = loop;
  return rh_expression_parse(arena, &names, spec->times, &thunk->amount);
}

static rh_status repeat(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  int64_t *iteration = &executor->variables[thunk->loop->variable];
  if (frame->stage == 0)
    RH_TRY(rh_evaluate_whole(thunk->amount, executor->variables,
                             (rh_integer_range){"'times'", INT64_MIN, INT64_MAX}, &frame->times));
  *iteration = frame->stage == 0 ? 0 : *iteration + 1;
  if (*iteration < frame->times)
    rh_executor_enter(executor, thunk, 0);
  return RH_OK;
}

// Waits for the thunk's stream and reads its buffer's first element, unless it parks the executor.
static rh_status read_predicate(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame,
                                rh_number *value) {
  rh_region region;
  RH_TRY(rh_executor_resolve(executor, thunk->in, &region));
  if (region.count == 0)
    return RH_FAIL(RH_OUT_OF_RANGE, "'buffer' is empty, so it has no first element");
  if (frame->stage != SYNCHRONIZED) {
    frame->stage = SYNCHRONIZED;
    RH_TRY(rh_executor_synchronize(executor, executor->streams[thunk->stream]));
    if (rh_is_parked(executor))
      return RH_OK;
  }
  const rh_type type = thunk->in->buffer->type;
  const void *contents;
  bool is_defined = true;
  if (executor->observer && thunk->is_watched)
    RH_TRY(executor->observer->read_predicate(executor, thunk, &region, &is_defined));
  RH_TRY(executor->backend->read(executor->host->device, region.address, rh_type_size(type),
                                 &contents));
  // What nothing wrote may be anything, so a loop on it might as well end.
  *value = is_defined || thunk->info.kind != RH_THUNK_WHILE ? rh_element_load(type, contents, 0)
                                                            : rh_integer(0);
  frame->stage = BLOCK_ENDED;
  return RH_OK;
}

static rh_status loop_while(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  int64_t *iteration = &executor->variables[thunk->loop->variable];
  executor->while_depth += frame->stage == STARTING;
  if (frame->stage != SYNCHRONIZED)
    *iteration = frame->stage == STARTING ? 0 : *iteration + 1;
  rh_number value = rh_integer(0);
  RH_TRY(read_predicate(executor, thunk, frame, &value));
  if (rh_number_is_true(value))
    rh_executor_enter(executor, thunk, 0);
  else if (!rh_is_parked(executor))
    executor->while_depth--;
  return RH_OK;
}

static rh_status conditional(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage == BLOCK_ENDED)
    return RH_OK;
  rh_number value = rh_integer(0);
  RH_TRY(read_predicate(executor, thunk, frame, &value));
  if (rh_is_parked(executor))
    return RH_OK;
  if (thunk->in->buffer->type == RH_PRED)
    value = rh_integer(!value.integer);
  const size_t last = thunk->blocks.count - 1;
  const bool is_in_range = rh_number_make_whole(&value) && (uint64_t)value.integer < last;
  rh_executor_enter(executor, thunk, is_in_range ? (size_t)value.integer : last);
  return RH_OK;
}

const rh_thunk_class rh_sequential_class = {
    "sequential",
    RH_ARGUMENTS({RH_NEEDS_BLOCK}),
    .place = RH_ON_NOTHING,
    .execute = sequential,
};

const rh_thunk_class rh_group_class = {
    "group",
    RH_ARGUMENTS({RH_NEEDS_BLOCK}),
    .place = RH_ON_NOTHING,
    .execute = group,
};

const rh_thunk_class rh_repeat_class = {
    "repeat",
    RH_ARGUMENTS({RH_NEEDS(times)}, {RH_TAKES(as)}, {RH_NEEDS_BLOCK}),
    .place = RH_ON_NOTHING,
    .initialize = open_loop,
    .execute = repeat,
};

const rh_thunk_class rh_while_class = {
    "while",
    RH_ARGUMENTS({RH_NEEDS(buffer)}, {RH_NEEDS_BLOCK}),
    .why_not_in_graph = "the host reads its buffer",
    .initialize = open_loop,
    .execute = loop_while,
};

const rh_thunk_class rh_conditional_class = {
    "conditional",
    RH_ARGUMENTS({RH_NEEDS(buffer)}, {"branches", RH_ARGUMENT_BRANCHES, .is_required = true}),
    .why_not_in_graph = "the host reads its buffer",
    .execute = conditional,
};
