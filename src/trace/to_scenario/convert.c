#include "trace/to_scenario/convert.h"

#include <string.h>

#include "import/scenario_text.h"
#include "trace/to_scenario/missing_calls.h"
#include "trace/to_scenario/thunks.h"

// What a reproducer's buffers may take on all devices, so that the mock can run it.
#define REPRODUCER_BYTES ((uint64_t)128 << 20)

// Ranks that do the same.
typedef struct crowd {
  rh_loop_nodes pieces;
  rh_device_set ranks;
} crowd;

typedef struct writer {
  rh_trace *trace;
  rh_interpretation reading;
  bool is_whole;
  bool shrinks;
  rh_arena arena;
  rh_thunk_writer thunks;
  rh_loop_reroller folder;
  rh_missing_calls *debtors; // these two by rank
  crowd **crowd_of;
  rh_map by_pieces;
  RH_VECTOR(crowd *) crowds;
  // Of the rank being written:
  rh_loop_nodes pieces;
  size_t launch; // where its last launch starts
  uint64_t offset;
} writer;

static const rh_loop_node synchronize = {"sync: {}"};

static bool needs_shrinking(const writer *w) {
  uint64_t elements = 0;
  for (size_t m = 0; !w->is_whole && m < w->trace->meetings.count; m++) {
    const rh_matched_call *meeting = w->trace->meetings.items[m];
    uint64_t most = 0;
    for (const rh_trace_call *call = meeting->calls; rh_matched_call_is_open(meeting) && call;
         call = call->next_in_match)
      most = RH_MAX_OF(most, call->shape->count);
    if ((elements += most) > REPRODUCER_BYTES / sizeof(double) / w->trace->rank_count)
      return true;
  }
  return false;
}

static rh_thunk_key with_shape(const writer *w, const rh_matched_call *meeting,
                               const rh_call_signature *shape, rh_thunk_key order) {
  const uint64_t size = meeting->group->members.count;
  order.clique = meeting->group->clique;
  order.count = !w->shrinks                             ? shape->count
                : shape->count == meeting->usual->count ? size
                                                        : 2 * size;
  order.type = shape->type;
  order.op = shape->op;
  if (shape->kind < RH_TRACE_SEND) {
    order.kind = shape->kind;
    order.root = shape->root;
  }
  if (strcmp(rh_thunk_kind_for(shape->kind), "all_reduce") == 0 &&
      shape->kind != RH_TRACE_ALL_REDUCE) {
    order.count = 1;
    order.type = RH_PRED;
  }
  return order;
}

// Calls that NCCL would match are written alike, since a scenario is stricter. Those that it would
// not must differ, even where one thunk stands for both or their counts round to the same blocks.
static rh_status add_thunk(writer *w, const rh_matched_call *meeting, const rh_call_signature *own,
                           rh_thunk_key order) {
  const uint64_t size = meeting->group->members.count;
  const rh_loop_node *piece;
  order = with_shape(w, meeting, meeting->usual, order);
  if (meeting->disagrees && !rh_shapes_agree(own, meeting->usual)) {
    const rh_thunk_key usual = order;
    order = with_shape(w, meeting, own, order);
    order.count += rh_thunks_match(&order, &usual) ? size : 0;
  }
  order.offset = order.kind == RH_TRACE_SEND ? 0 : w->offset;
  w->offset +=
      order.kind == RH_TRACE_SEND ? 0 : order.count + (order.kind == RH_TRACE_RECV ? 0 : size);
  RH_TRY(rh_thunk_write(&w->thunks, &order, &piece));
  return RH_PUSH(&w->arena, w->pieces, piece);
}

static rh_status end_launch(writer *w) {
  const size_t count = w->pieces.count - w->launch;
  if (count > 1) {
    const rh_loop_node **first = w->pieces.items + w->launch;
    const rh_loop_node *group;
    RH_TRY(rh_loop_node_of_list(&w->folder, first, count, 0, &group));
    *first = group;
    w->pieces.count = w->launch + 1;
  }
  w->launch = w->pieces.count;
  w->offset = 0;
  return RH_OK;
}

static rh_status add_sync(writer *w) {
  RH_TRY(RH_PUSH(&w->arena, w->pieces, &synchronize));
  return end_launch(w);
}

static rh_status add_calls(writer *w, const rh_trace_rank *rank, bool are_settled) {
  const rh_trace_call *last = NULL;
  for (size_t i = 0; i < rank->calls.count; i++) {
    const rh_trace_call *call = &rank->calls.items[i];
    if (!call->meeting || call->meeting->is_settled != are_settled ||
        !rh_matched_call_is_written(call->meeting, w->reading, w->is_whole))
      continue;
    if (!last && w->pieces.count)
      RH_TRY(add_sync(w));
    if (last && last->launch != call->launch)
      RH_TRY(end_launch(w));
    last = call;
    RH_TRY(add_thunk(w, call->meeting, call->shape,
                     (rh_thunk_key){.name = call->site,
                                    .root = (int64_t)call->shape->root - call->position,
                                    .kind = call->shape->kind,
                                    .stream = w->reading.is_serial ? 0 : call->stream}));
  }
  return end_launch(w);
}

static rh_status add_debts(writer *w, uint32_t index) {
  const bool is_missing = !w->trace->ranks[index].path;
  if (!is_missing && w->debtors[index].debts.count)
    RH_TRY(add_sync(w));
  for (size_t i = 0; i < w->debtors[index].debts.count; i++) {
    const rh_missing_call *d = &w->debtors[index].debts.items[i];
    const rh_trace_call *other = d->meeting->calls;
    RH_TRY(add_thunk(
        w, d->meeting, d->meeting->usual,
        (rh_thunk_key){.name = is_missing ? "assumed" : "not reached",
                       .root = (int64_t)other->position - d->position,
                       .kind = other->shape->kind == RH_TRACE_SEND ? RH_TRACE_RECV : RH_TRACE_SEND,
                       .stream = is_missing ? RH_STREAM_OF_CLIQUE : 0}));
    if (is_missing)
      RH_TRY(end_launch(w));
  }
  return end_launch(w);
}

// A rank that does nothing has none.
static rh_status find_crowd(writer *w, uint32_t index) {
  w->pieces.count = w->launch = 0;
  if (w->is_whole)
    RH_TRY(add_calls(w, &w->trace->ranks[index], true));
  RH_TRY(add_calls(w, &w->trace->ranks[index], false));
  RH_TRY(add_debts(w, index));
  if (w->pieces.count == 0)
    return RH_OK;
  crowd *c;
  const size_t size = w->pieces.count * sizeof *w->pieces.items;
  RH_TRY(RH_ENSURE(&w->by_pieces, &w->arena, rh_key_of_bytes(w->pieces.items, size, 0), c));
  if (c->ranks.count == 0) {
    RH_TRY(rh_reroll_loops(&w->folder, &w->pieces));
    c->pieces = w->pieces;
    w->pieces = (rh_loop_nodes){0};
    RH_TRY(RH_PUSH(&w->arena, w->crowds, c));
  }
  w->crowd_of[index] = c;
  return RH_OK;
}

static rh_status add_rank(writer *w, uint32_t index) {
  const uint32_t model = w->debtors[index].model;
  if (model == index)
    RH_TRY(find_crowd(w, index));
  crowd *c = w->crowd_of[model];
  return c ? RH_PUSH(&w->arena, c->ranks, (rh_device_id){(int32_t)index}) : RH_OK;
}

// One program, so that every device acquires the cliques whatever else it fails to do.
static void add_crowds(const writer *w, rh_string_builder *text) {
  const uint32_t devices = w->trace->rank_count;
  rh_append(text, "thunks:%s\n", w->crowds.count ? "" : " []");
  for (size_t i = 0; i < w->crowds.count; i++) {
    const crowd *c = w->crowds.items[i];
    if (c->ranks.count == devices)
      rh_append_pieces(text, &c->pieces, 2);
    for (size_t at = 0; c->ranks.count < devices && at < c->ranks.count;) {
      rh_append(text, "  - sequential:\n      when: ");
      at += rh_append_first_condition(text, "device", c->ranks.items + at, c->ranks.count - at,
                                      devices);
      rh_append(text, "\n      do:\n");
      rh_append_pieces(text, &c->pieces, 8);
    }
  }
}

static rh_status compose(writer *w, const char **scenario) {
  rh_trace *trace = w->trace;
  rh_string_builder text = {.arena = trace->arena};
  w->thunks.arena = w->folder.arena = &w->arena;
  w->shrinks = needs_shrinking(w);
  RH_TRY(rh_trace_find_cliques(trace));
  if (w->is_whole)
    RH_TRY(rh_trace_replay(trace, w->reading, true));
  RH_TRY(rh_missing_calls_find(&w->arena, trace, w->reading, w->is_whole, &w->debtors));
  RH_TRY(RH_NEW(&w->arena, w->crowd_of, trace->rank_count));
  for (uint32_t i = 0; i < trace->rank_count; i++)
    RH_TRY(add_rank(w, i));
  rh_append(&text,
            "scenario: 1\ndescription: %s, from its %s. A device is a global rank.%s\n"
            "devices: %u\n",
            w->is_whole ? "A job's calls" : "The calls that a job could not finish",
            trace->is_dumps ? "Flight Recorder dumps" : "NCCL logs",
            w->shrinks ? " Counts are scaled down." : "", trace->rank_count);
  rh_append_declarations(&text, &w->thunks);
  add_crowds(w, &text);
  rh_append(&text, "%s # the job was under way\n",
            "assume: {runtime_connect: false, first_use_blocks_host: false}");
  return rh_string_finish(&text, scenario);
}

rh_status rh_script_write(rh_trace *trace, rh_interpretation reading, bool is_whole,
                          const char **scenario) {
  writer w = {trace, reading, is_whole};
  const rh_status status = compose(&w, scenario);
  rh_arena_free(&w.arena);
  return status;
}
