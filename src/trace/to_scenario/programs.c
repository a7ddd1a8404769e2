#include "trace/to_scenario/programs.h"

#include "runtime/thunks/classes.h"
#include "trace/to_scenario/missing_calls.h"

// What a reproducer's buffers may take on all devices, so that the mock can run it.
#define REPRODUCER_BYTES ((uint64_t)128 << 20)

typedef struct leaf {
  rh_loop_node node;
  rh_trace_thunk thunk;
} leaf;

typedef struct finder {
  rh_arena *arena;
  const rh_dry_run *run;
  bool is_whole;
  rh_trace_programs *programs;
  rh_loop_reroller reroller;
  rh_missing_calls *missing; // by rank
  rh_map leaves;
  rh_map by_nodes;
  // Of the rank at hand:
  rh_loop_nodes nodes;
  size_t launch; // the index at which its last launch starts
  uint64_t offset;
} finder;

static bool is_too_large_to_run(const rh_dry_run *run) {
  const rh_trace *trace = run->trace;
  uint64_t elements = 0;
  for (size_t m = 0; m < trace->matches.count; m++) {
    uint64_t most = 0;
    if (!rh_dry_run_is_open(run, trace->matches.items[m]))
      continue;
    RH_EACH_MATCHED(call, trace->matches.items[m])
      most = RH_MAX_OF(most, call->signature->count);
    if ((elements += most) > REPRODUCER_BYTES / sizeof(double) / trace->rank_count)
      return true;
  }
  return false;
}

// These calls show no data, so their thunks move one byte.
static bool has_no_data(const rh_call_signature *signature) {
  return signature->kind == RH_THUNK_ALL_REDUCE && signature->variant != RH_CALL_PLAIN;
}

static uint64_t count_of(const finder *f, const rh_trace_match *match,
                         const rh_call_signature *signature) {
  const uint64_t size = match->group->members.count;
  if (has_no_data(signature))
    return 1;
  if (f->programs->has_scaled_counts)
    return signature->count == match->usual->count ? size : 2 * size;
  // The engine drops a collective of no elements, but the trace shows ranks waiting in this one.
  return signature->count || rh_is_message(signature->kind) || !rh_dry_run_is_open(f->run, match)
             ? signature->count
             : 1;
}

// A send or a receive keeps the kind and the peer that `thunk` has.
static void set_arguments(rh_trace_thunk *thunk, const rh_call_signature *signature, uint64_t count,
                          uint64_t size) {
  if (!rh_is_message(signature->kind)) {
    thunk->kind = signature->kind;
    thunk->variant = signature->variant;
    thunk->root = rh_is_rooted(signature->kind) ? (int32_t)signature->root : 0;
  }
  thunk->type = has_no_data(signature) ? RH_PRED : signature->type;
  thunk->op = rh_call_reduces(signature) ? signature->op : RH_SUM;
  thunk->in_count = thunk->out_count = count;
  if (!rh_call_has_blocks(signature))
    return;
  const uint64_t block = (count + size - 1) / size;
  const bool is_rooted = rh_is_rooted(thunk->kind);
  thunk->in_count = is_rooted || thunk->kind == RH_THUNK_ALL_GATHER ? block : block * size;
  thunk->out_count = is_rooted || thunk->kind == RH_THUNK_REDUCE_SCATTER ? block : block * size;
}

static bool would_agree(const rh_trace_thunk *a, const rh_trace_thunk *b) {
  return a->kind == b->kind && a->in_count == b->in_count && a->type == b->type &&
         a->root == b->root && a->op == b->op;
}

static rh_status add_thunk(finder *f, const rh_trace_thunk *thunk) {
  leaf *kept;
  RH_TRY(RH_ENSURE(&f->leaves, f->arena, rh_key_of_bytes(thunk, sizeof *thunk, 0), kept));
  if (!kept->node.leaf)
    *kept = (leaf){{&kept->thunk}, *thunk};
  return RH_PUSH(f->arena, f->nodes, &kept->node);
}

// Calls that NCCL would match are written alike, since a scenario is stricter. Those that it would
// not must differ, even where one thunk stands for both or their counts round to the same blocks.
static rh_status add_call(finder *f, const rh_trace_match *match, const rh_call_signature *own,
                          rh_trace_thunk thunk) {
  const uint64_t size = match->group->members.count;
  uint64_t count = count_of(f, match, match->usual);
  thunk.clique = match->group->clique;
  set_arguments(&thunk, match->usual, count, size);
  if (match->disagrees && !rh_call_signatures_agree(own, match->usual)) {
    const rh_trace_thunk usual = thunk;
    set_arguments(&thunk, own, count = count_of(f, match, own), size);
    if (would_agree(&thunk, &usual))
      set_arguments(&thunk, own, count += size, size);
  }
  if (thunk.kind != RH_THUNK_SEND) {
    thunk.offset = f->offset;
    f->offset += count + (thunk.kind == RH_THUNK_RECV ? 0 : size);
  }
  return add_thunk(f, &thunk);
}

static rh_status end_launch(finder *f) {
  const size_t count = f->nodes.count - f->launch;
  if (count > 1) {
    const rh_loop_node **first = f->nodes.items + f->launch;
    const rh_loop_node *group;
    RH_TRY(rh_loop_node_of_list(&f->reroller, first, count, 0, &group));
    *first = group;
    f->nodes.count = f->launch + 1;
  }
  f->launch = f->nodes.count;
  f->offset = 0;
  return RH_OK;
}

static rh_status add_sync(finder *f) {
  RH_TRY(add_thunk(f, &(rh_trace_thunk){.kind = RH_THUNK_SYNC}));
  return end_launch(f);
}

static rh_status add_traced_calls(finder *f, const rh_trace_rank *rank, bool are_settled) {
  const rh_call_progress *last = NULL;
  for (size_t i = 0; i < rank->events.count; i++) {
    const rh_trace_event *call = &rank->events.items[i];
    if (!call->match || call->match->is_settled != are_settled ||
        !rh_match_is_in_scenario(f->run, call->match, f->is_whole))
      continue;
    const rh_call_progress *progress = rh_dry_run_progress(f->run, call);
    if (!last && f->nodes.count)
      RH_TRY(add_sync(f));
    if (last && last->launch != progress->launch)
      RH_TRY(end_launch(f));
    last = progress;
    RH_TRY(
        add_call(f, call->match, call->signature,
                 (rh_trace_thunk){.name = call->location,
                                  .kind = call->signature->kind,
                                  .root = (int32_t)call->signature->root - call->position,
                                  .stream = f->run->interpretation.is_serial ? 0 : call->stream}));
  }
  return end_launch(f);
}

static rh_status add_missing_calls(finder *f, uint32_t rank) {
  const bool is_traced = f->run->trace->ranks[rank].path != NULL;
  if (is_traced && f->missing[rank].calls.count)
    RH_TRY(add_sync(f));
  for (size_t i = 0; i < f->missing[rank].calls.count; i++) {
    const rh_missing_call *missing = &f->missing[rank].calls.items[i];
    const rh_trace_event *other = missing->match->calls;
    const bool receives = other->signature->kind == RH_THUNK_SEND;
    RH_TRY(add_call(f, missing->match, missing->match->usual,
                    (rh_trace_thunk){.name = is_traced ? "not reached" : "assumed",
                                     .kind = receives ? RH_THUNK_RECV : RH_THUNK_SEND,
                                     .root = other->position - (int32_t)missing->position,
                                     .stream = is_traced ? 0 : RH_STREAM_OF_CLIQUE}));
    if (!is_traced)
      RH_TRY(end_launch(f));
  }
  return end_launch(f);
}

static rh_status find_program(finder *f, uint32_t rank) {
  f->nodes.count = f->launch = 0;
  if (f->is_whole)
    RH_TRY(add_traced_calls(f, &f->run->trace->ranks[rank], true));
  RH_TRY(add_traced_calls(f, &f->run->trace->ranks[rank], false));
  RH_TRY(add_missing_calls(f, rank));
  if (f->nodes.count == 0)
    return RH_OK;
  rh_trace_program *program;
  const size_t size = f->nodes.count * sizeof *f->nodes.items;
  RH_TRY(RH_ENSURE(&f->by_nodes, f->arena, rh_key_of_bytes(f->nodes.items, size, 0), program));
  if (program->ranks.count == 0) {
    RH_TRY(rh_reroll_loops(&f->reroller, &f->nodes));
    program->nodes = f->nodes;
    f->nodes = (rh_loop_nodes){0};
    RH_TRY(RH_PUSH(f->arena, f->programs->all, program));
  }
  f->programs->by_rank[rank] = program;
  return RH_OK;
}

rh_status rh_trace_programs_find(rh_arena *arena, rh_dry_run *run, bool is_whole,
                                 rh_trace_programs *programs) {
  finder f = {arena, run, is_whole, programs, {arena}};
  *programs = (rh_trace_programs){.has_scaled_counts = !is_whole && is_too_large_to_run(run)};
  RH_TRY(rh_trace_find_cliques(run->trace));
  if (is_whole)
    RH_TRY(rh_dry_run_settled(run));
  RH_TRY(rh_missing_calls_find(arena, run, is_whole, &f.missing));
  RH_TRY(RH_NEW(arena, programs->by_rank, run->trace->rank_count));
  for (uint32_t rank = 0; rank < run->trace->rank_count; rank++) {
    if (f.missing[rank].representative == rank)
      RH_TRY(find_program(&f, rank));
    rh_trace_program *program = programs->by_rank[f.missing[rank].representative];
    programs->by_rank[rank] = program;
    if (program)
      RH_TRY(RH_PUSH(arena, program->ranks, (rh_device_id){(int32_t)rank}));
  }
  return RH_OK;
}
