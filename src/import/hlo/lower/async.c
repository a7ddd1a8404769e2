// Starts and dones, in every spelling, become async_start and async_done. All that the work uses
// is held from one to the other, so that nothing else is given its buffers.
#include "import/hlo/lower/lowering.h"

enum {
  COMPUTE_STREAMS = 4 // as XLA has
};

struct rh_async_op {
  rh_live_scope scope;
  const char *name;
  const char *stream;
  rh_hlo_value *result;
  bool is_open;
  uint32_t depth;   // of the block that must see it done
  rh_part *as;      // the argument of its async_start that has its name
  size_t first_use; // its arrays are those of the list's uses from here to `end_use`
  size_t end_use;
  rh_async_op *previous; // that of the iteration before, which shares its name

  // A done inside a loop or a branch only waits for the stream, unless the loop restarts the work.
  struct {
    uint64_t time;
    uint32_t depth;
    rh_part *wait_for; // the `for` of that thunk
  } inner_done;
};

// Looks through async-start and call to what they run.
static const rh_hlo_instruction *wrapped_by(const rh_hlo_instruction *each) {
  while (each->callee_count && rh_hlo_is(each, "async call"))
    each = each->callees[0]->root;
  return each;
}

static rh_string_view annotation(const rh_hlo_instruction *start, const char *key) {
  const rh_string_view own = rh_hlo_frontend_attribute(start, key);
  const bool wraps = rh_hlo_is(start, "async");
  return own.start || !wraps ? own : rh_hlo_frontend_attribute(start->callees[0]->root, key);
}

static rh_short_string stream_of(rh_lowering *l, const rh_hlo_instruction *start) {
  const bool communicates =
      start->is_collective || (start->callee_count && start->callees[0]->collectives > 0);
  const int64_t chosen = rh_string_view_number(annotation(start, "_xla_stream_annotation"), -1);
  if (chosen >= 0)
    return rh_format("stream%lld", (long long)chosen);
  if (!communicates)
    return rh_format("compute%u", l->compute_streams++ % COMPUTE_STREAMS);
  if (!rh_hlo_is(wrapped_by(start), "send recv"))
    return rh_format("comm");
  return rh_format("p2p%d", rh_string_view_is(annotation(start, "_xla_send_recv_pipeline"), "1"));
}

// Collectives that are marked as a group, or that are all sends and receives, launch together.
static rh_status lower_grouped(rh_lowering *l, const rh_hlo_frame *frame,
                               const rh_hlo_instruction *each, rh_hlo_value **result) {
  bool is_group = each->callee_count && each->callees[0]->collectives > 1;
  if (is_group && !annotation(each, "_collectives_group").start) {
    const rh_hlo_instructions *inner = &each->callees[0]->instructions;
    for (size_t i = 0; i < inner->count; i++)
      is_group &=
          rh_hlo_is(inner->items[i],
                    "send recv parameter constant tuple get-tuple-element bitcast after-all");
  }
  if (!is_group)
    return rh_lower_work(l, frame, each, result);
  rh_part *outer =
      rh_thunk_list_open(&l->thunks, rh_thunk_list_add(&l->thunks, RH_THUNK_GROUP, NULL), "do");
  RH_TRY(rh_lower_work(l, frame, each, result));
  l->thunks.block = outer;
  return RH_OK;
}

static rh_status start_async_op(rh_lowering *l, const rh_hlo_frame *frame,
                                const rh_hlo_instruction *each, rh_async_op *async_op) {
  rh_thunk_list *thunks = &l->thunks;
  const char *outer_stream = l->stream;
  async_op->scope = (rh_live_scope){thunks->scope, true, thunks->now};
  async_op->is_open = true;
  async_op->depth = l->depth;
  RH_TRY(rh_lowering_name(l, each->name, "", &async_op->name));
  RH_TRY(rh_arena_copy_string(l->arena, stream_of(l, each).text, &async_op->stream));
  RH_TRY(RH_PUSH(l->arena, l->async_ops, async_op));
  rh_part *start = rh_thunk_list_add(thunks, RH_THUNK_ASYNC_START, each->name);
  async_op->as = rh_thunk_list_put(thunks, start, "as", async_op->name);
  rh_thunk_list_put(thunks, start, "stream", async_op->stream);
  rh_part *outer = rh_thunk_list_open(thunks, start, "do");
  async_op->first_use = thunks->uses.count;
  thunks->scope = &async_op->scope;
  l->stream = async_op->stream;
  RH_TRY(lower_grouped(l, frame, each, &async_op->result));
  l->stream = outer_stream;
  thunks->scope = async_op->scope.outer;
  async_op->end_use = thunks->uses.count;
  thunks->block = outer;
  return RH_OK;
}

// Work within asynchronous work stays on its stream.
static bool is_synchronous(const rh_lowering *l, const rh_hlo_instruction *start) {
  return rh_thunk_list_is_async(&l->thunks) ||
         rh_string_view_starts(rh_hlo_setting(start, "is_sync"), "true") ||
         (!start->is_collective && rh_hlo_is(start, "send recv"));
}

rh_status rh_lower_start(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                         rh_hlo_value **result) {
  rh_async_op *async_op;
  RH_TRY(RH_NEW(l->arena, async_op, 1));
  RH_TRY(is_synchronous(l, each) ? rh_lower_work(l, frame, each, &async_op->result)
                                 : start_async_op(l, frame, each, async_op));
  // Each item stands for the work too, so that a tuple that is rebuilt from them does.
  RH_TRY(rh_hlo_value_tuple(l, each->shape.is_tuple ? each->shape.count : 0, result));
  (*result)->async_op = async_op;
  for (uint32_t i = 0; i < (*result)->count; i++) {
    RH_TRY(rh_hlo_value_tuple(l, 0, &(*result)->items[i]));
    (*result)->items[i]->async_op = async_op;
  }
  // In a group a receive has no done of its own, and its data is taken from here.
  if (!async_op->is_open && rh_hlo_is(each, "recv") && async_op->result)
    (*result)->items[0]->array = async_op->result->array;
  return RH_OK;
}

static rh_async_op *async_op_of(const rh_hlo_value *value) {
  const rh_hlo_value *first = rh_hlo_value_item(value, 0);
  return !value ? NULL : value->async_op ? value->async_op : first ? first->async_op : NULL;
}

static void finish(rh_lowering *l, rh_async_op *async_op, const char *name) {
  rh_thunk_list *thunks = &l->thunks;
  const bool is_inner = async_op->depth < l->depth;
  rh_part *done = rh_thunk_list_add(thunks, is_inner ? RH_THUNK_WAIT : RH_THUNK_ASYNC_DONE, name);
  rh_part *wait_for =
      rh_thunk_list_put(thunks, done, "for", is_inner ? async_op->stream : async_op->name);
  if (is_inner) {
    async_op->inner_done.time = thunks->now;
    async_op->inner_done.depth = l->depth;
    async_op->inner_done.wait_for = wait_for;
  } else {
    async_op->is_open = false;
    rh_live_scope_release(thunks, &async_op->scope);
  }
}

rh_status rh_lower_done(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                        rh_hlo_value **result) {
  rh_async_op *async_op = async_op_of(frame->values[each->operands[0]->index]);
  if (!async_op)
    return rh_hlo_value_new(l, &each->shape, false, result);
  if (async_op->is_open)
    finish(l, async_op, each->name);
  *result = async_op->result;
  if (!rh_hlo_is(each, "recv") && (*result == NULL || (*result)->count || !each->shape.is_tuple))
    return RH_OK;
  RH_TRY(rh_hlo_value_tuple(l, 1, result));
  (*result)->items[0] = async_op->result;
  return RH_OK;
}

// An input that the next iteration could write before it waits is replaced, much as XLA would copy
// it.
static rh_status replace_inputs(rh_thunk_list *thunks, rh_async_op *async_op, uint64_t wait_time) {
  for (const rh_async_op *start = async_op; start; start = start->previous) {
    for (size_t i = start->first_use; i < start->end_use; i++) {
      rh_array_use *use = &thunks->uses.items[i];
      if (use->array->birth > wait_time)
        continue;
      RH_TRY(rh_thunk_list_new_array(thunks, use->array->needs, &use->array));
      use->array->is_used = true;
      RH_TRY(rh_live_scope_hold(thunks, &async_op->scope, use->array));
    }
  }
  return RH_OK;
}

// The op runs on into the next iteration, so it holds its arrays for the whole loop.
static rh_status carry(rh_lowering *l, rh_async_op *old, rh_async_op *next, uint64_t loop_start) {
  rh_thunk_list *thunks = &l->thunks;
  RH_TRY(replace_inputs(thunks, next, old->inner_done.time));
  if (l->tree->failed)
    return RH_OUT_OF_MEMORY;
  for (size_t i = 0; i < next->scope.held.count; i++)
    next->scope.held.items[i]->birth = RH_MIN_OF(next->scope.held.items[i]->birth, loop_start);
  // A loop may have no iteration at all, and then the done after it waits for the first start.
  for (size_t i = 0; i < next->scope.held.count; i++)
    RH_TRY(RH_PUSH(l->arena, old->scope.held, next->scope.held.items[i]));
  next->scope.held = old->scope.held;
  old->scope.held = (rh_hlo_arrays){0};
  // The wait for the old op's stream becomes the done of both, which share one name.
  old->inner_done.wait_for->parent->key = rh_thunk_kind_name(RH_THUNK_ASYNC_DONE);
  old->inner_done.wait_for->text = old->name;
  old->is_open = false;
  next->depth = old->depth;
  next->scope.start = old->scope.start;
  next->name = next->as->text = old->name;
  while (next->previous) {
    next = next->previous;
    next->name = next->as->text = next->inner_done.wait_for->text = old->name;
  }
  next->previous = old;
  return RH_OK;
}

rh_status rh_async_ops_carry(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value *before,
                             rh_hlo_value *after, uint64_t loop_start) {
  rh_async_op *old = before ? before->async_op : NULL;
  rh_async_op *next = after ? after->async_op : NULL;
  if (old && next && old->is_open && next->is_open && old->depth + 1 == l->depth &&
      next->depth == l->depth && old->inner_done.depth == l->depth &&
      old->inner_done.time > loop_start && old->inner_done.time < next->scope.start)
    return carry(l, old, next, loop_start);
  for (uint32_t i = 0; shape->is_tuple && i < shape->count; i++)
    RH_TRY(rh_async_ops_carry(l, &shape->items[i], rh_hlo_value_item(before, i),
                              rh_hlo_value_item(after, i), loop_start));
  return RH_OK;
}

void rh_async_ops_finish(rh_lowering *l, size_t first) {
  size_t kept = first;
  l->thunks.now++;
  for (size_t i = first; i < l->async_ops.count; i++) {
    rh_async_op *async_op = l->async_ops.items[i];
    if (async_op->is_open && async_op->depth < l->depth)
      l->async_ops.items[kept++] = async_op;
    else if (async_op->is_open)
      finish(l, async_op, async_op->name);
  }
  l->async_ops.count = kept;
}
