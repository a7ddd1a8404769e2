// Starts and dones, in every spelling, become async_start and async_done. All that the work uses
// is held from one to the other, so that nothing else is given its buffers.
#include "import/hlo/lower/lowering.h"

enum {
  COMPUTE_STREAMS = 4 // as XLA has
};

struct rh_async_op {
  rh_scope scope;
  const char *name;
  const char *stream;
  rh_hlo_value *result;
  bool is_open;
  uint32_t depth; // of the block that must see it done
  size_t first_hole;
  size_t last_hole;
  rh_async_op *previous; // the turn before, which shares its name

  // A done inside a loop or a branch only waits for the stream, unless the loop restarts the work.
  struct {
    uint64_t time;
    uint32_t depth;
    size_t hole;
  } inner_done;
};

static const char *const finishing = "async_done";
static const char *const waiting = "wait";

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
      start->collective || (start->callee_count && start->callees[0]->collectives > 0);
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
static rh_status lower_grouped(rh_lowering *l, const rh_hlo_frame *a,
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
    return rh_lower_work(l, a, each, result);
  rh_script_line(&l->script, "- group:");
  rh_script_line(&l->script, "    do:");
  const size_t mark = rh_script_open(&l->script, 6);
  RH_TRY(rh_lower_work(l, a, each, result));
  rh_script_close(&l->script, 6, mark);
  return RH_OK;
}

static rh_status take_off(rh_lowering *l, const rh_hlo_frame *a, const rh_hlo_instruction *each,
                          rh_async_op *flight) {
  rh_script *script = &l->script;
  const char *outer_stream = l->stream;
  flight->scope = (rh_scope){script->scope, true, script->now};
  flight->is_open = true;
  flight->depth = l->depth;
  RH_TRY(rh_lowering_name(l, each->name, "", &flight->name));
  RH_TRY(rh_arena_keep(l->arena, stream_of(l, each).text, &flight->stream));
  RH_TRY(RH_PUSH(l->arena, l->flights, flight));
  rh_script_line(script, "- async_start:");
  rh_script_line(script, "    name: ");
  rh_append_yaml(&script->text, each->name);
  rh_script_line(script, "    as: \"");
  RH_TRY(rh_script_add_later(script, &flight->name));
  rh_append(&script->text, "\"\n%*s    stream: %s", script->indent, "", flight->stream);
  rh_script_line(script, "    do:");
  const size_t mark = rh_script_open(script, 6);
  flight->first_hole = script->holes.count;
  script->scope = &flight->scope;
  l->stream = flight->stream;
  RH_TRY(lower_grouped(l, a, each, &flight->result));
  l->stream = outer_stream;
  script->scope = flight->scope.outer;
  flight->last_hole = script->holes.count;
  rh_script_close(script, 6, mark);
  return RH_OK;
}

// Work within asynchronous work stays on its stream.
static bool is_synchronous(const rh_lowering *l, const rh_hlo_instruction *start) {
  return rh_script_is_in_flight(&l->script) ||
         rh_string_view_starts(rh_hlo_setting(start, "is_sync"), "true") ||
         (!start->collective && rh_hlo_is(start, "send recv"));
}

rh_status rh_lower_start(rh_lowering *l, const rh_hlo_frame *a, const rh_hlo_instruction *each,
                         rh_hlo_value **result) {
  rh_async_op *flight;
  RH_TRY(RH_NEW(l->arena, flight, 1));
  RH_TRY(is_synchronous(l, each) ? rh_lower_work(l, a, each, &flight->result)
                                 : take_off(l, a, each, flight));
  // Each item stands for the work too, so that a tuple that is rebuilt from them does.
  RH_TRY(rh_hlo_value_tuple(l, each->shape.is_tuple ? each->shape.count : 0, result));
  (*result)->flight = flight;
  for (uint32_t i = 0; i < (*result)->count; i++) {
    RH_TRY(rh_hlo_value_tuple(l, 0, &(*result)->items[i]));
    (*result)->items[i]->flight = flight;
  }
  // In a group a receive has no done of its own, and its data is taken from here.
  if (!flight->is_open && rh_hlo_is(each, "recv") && flight->result)
    (*result)->items[0]->array = flight->result->array;
  return RH_OK;
}

static rh_async_op *flight_of(const rh_hlo_value *yield) {
  const rh_hlo_value *first = rh_hlo_value_item(yield, 0);
  return !yield ? NULL : yield->flight ? yield->flight : first ? first->flight : NULL;
}

static rh_status finish(rh_lowering *l, rh_async_op *flight, const char *name) {
  rh_script *script = &l->script;
  const bool is_inner = flight->depth < l->depth;
  if (is_inner) {
    flight->inner_done.time = script->now;
    flight->inner_done.depth = l->depth;
    flight->inner_done.hole = script->holes.count;
  } else {
    flight->is_open = false;
    rh_scope_release(script, &flight->scope);
  }
  rh_script_line(script, "- ");
  RH_TRY(rh_script_add_later(script, is_inner ? &waiting : &finishing));
  rh_append(&script->text, ": {name: ");
  rh_append_yaml(&script->text, name);
  rh_append(&script->text, ", for: \"");
  RH_TRY(rh_script_add_later(script, is_inner ? &flight->stream : &flight->name));
  rh_append(&script->text, "\"}");
  return RH_OK;
}

rh_status rh_lower_done(rh_lowering *l, const rh_hlo_frame *a, const rh_hlo_instruction *each,
                        rh_hlo_value **result) {
  rh_async_op *flight = flight_of(a->yields[each->operands[0]->index]);
  if (!flight)
    return rh_hlo_value_new(l, &each->shape, false, result);
  if (flight->is_open)
    RH_TRY(finish(l, flight, each->name));
  *result = flight->result;
  if (!rh_hlo_is(each, "recv") && (*result == NULL || (*result)->count || !each->shape.is_tuple))
    return RH_OK;
  RH_TRY(rh_hlo_value_tuple(l, 1, result));
  (*result)->items[0] = flight->result;
  return RH_OK;
}

// An input that the next turn could write before it waits is replaced, much as XLA would copy it.
static rh_status replace_inputs(rh_script *script, rh_async_op *flight, uint64_t wait_time) {
  for (const rh_async_op *start = flight; start; start = start->previous) {
    for (size_t i = start->first_hole; i < start->last_hole; i++) {
      rh_hole *hole = &script->holes.items[i];
      if (!hole->array || hole->array->birth > wait_time)
        continue;
      RH_TRY(rh_script_new_array(script, hole->array->room, &hole->array));
      hole->array->is_mentioned = true;
      RH_TRY(rh_scope_hold(script, &flight->scope, hole->array));
    }
  }
  return RH_OK;
}

// The work runs on into the next turn, so what it uses is its own for the whole loop.
static rh_status carry(rh_lowering *l, rh_async_op *old, rh_async_op *next, uint64_t loop_start) {
  rh_script *script = &l->script;
  RH_TRY(replace_inputs(script, next, old->inner_done.time));
  for (size_t i = 0; i < next->scope.held.count; i++)
    next->scope.held.items[i]->birth = RH_MIN_OF(next->scope.held.items[i]->birth, loop_start);
  // A loop may have no turn at all, and then the first start is the one that is done after it.
  for (size_t i = 0; i < next->scope.held.count; i++)
    RH_TRY(RH_PUSH(l->arena, old->scope.held, next->scope.held.items[i]));
  next->scope.held = old->scope.held;
  old->scope.held = (rh_arrays){0};
  script->holes.items[old->inner_done.hole].text = &finishing;
  script->holes.items[old->inner_done.hole + 1].text = &old->name;
  old->is_open = false;
  next->depth = old->depth;
  next->scope.start = old->scope.start;
  for (next->name = old->name; next->previous; next->name = old->name)
    next = next->previous;
  next->previous = old;
  return RH_OK;
}

rh_status rh_async_ops_carry(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value *before,
                             rh_hlo_value *after, uint64_t loop_start) {
  rh_async_op *old = before ? before->flight : NULL;
  rh_async_op *next = after ? after->flight : NULL;
  if (old && next && old->is_open && next->is_open && old->depth + 1 == l->depth &&
      next->depth == l->depth && old->inner_done.depth == l->depth &&
      old->inner_done.time > loop_start && old->inner_done.time < next->scope.start)
    return carry(l, old, next, loop_start);
  for (uint32_t i = 0; shape->is_tuple && i < shape->count; i++)
    RH_TRY(rh_async_ops_carry(l, &shape->items[i], rh_hlo_value_item(before, i),
                              rh_hlo_value_item(after, i), loop_start));
  return RH_OK;
}

rh_status rh_async_ops_land(rh_lowering *l, size_t first) {
  size_t kept = first;
  l->script.now++;
  for (size_t i = first; i < l->flights.count; i++) {
    rh_async_op *flight = l->flights.items[i];
    if (flight->is_open && flight->depth < l->depth)
      l->flights.items[kept++] = flight;
    else if (flight->is_open)
      RH_TRY(finish(l, flight, flight->name));
  }
  l->flights.count = kept;
  return RH_OK;
}
