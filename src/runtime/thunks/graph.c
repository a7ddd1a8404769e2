// Runs a `graph`: a block that a backend may capture once and launch many times.
#include <assert.h>

#include "runtime/executor/executor.h"
#include "runtime/job/graph.h"

// Makes one stream wait for another.
typedef rh_status stream_edge(const rh_executor *executor, const rh_thunk *thunk, uint32_t side);

static rh_status declare_graph(rh_thunk *thunk, const rh_thunk_spec *spec) {
  (void)spec;
  rh_program *program = thunk->parent_block->program;
  RH_TRY(RH_NEW(program->job->arena, thunk->graph, 1));
  *thunk->graph = (rh_graph){.thunk = thunk, .index = program->graph_count++};
  return rh_program_event(program, RH_NAMES_OF_SCRATCH, "", &thunk->scratch_event);
}

// What the block enqueues follows from its communicators, and from the iterations of the enclosing
// loops that it names.
static rh_key hash_inputs(const rh_executor *executor, const rh_thunk *thunk) {
  const rh_graph *graph = thunk->graph;
  rh_key hash = {1, 1};
  for (const rh_loop *loop = thunk->parent_block->loop; loop; loop = loop->outer)
    if (graph->loops_read[loop->variable])
      hash = (rh_key){rh_mix(hash.high + (uint64_t)executor->variables[loop->variable]), hash.low};
  for (size_t i = 0; i < graph->slots.count; i++) {
    const rh_local_rank local_rank = executor->cliques.bindings[graph->slots.items[i]].local_rank;
    hash.low = rh_mix(hash.low + (uintptr_t)rh_local_rank_communicator(local_rank));
  }
  return hash;
}

static bool is_unchanged(const rh_executor *executor, const rh_thunk *thunk) {
  const rh_key before = executor->graph_inputs[thunk->graph->index];
  const rh_key now = hash_inputs(executor, thunk);
  return before.high == now.high && before.low == now.low;
}

static rh_status order_streams(const rh_executor *executor, const rh_thunk *thunk, uint32_t earlier,
                               uint32_t later) {
  const rh_site site = rh_executor_site(executor, thunk);
  rh_event *event = executor->events[thunk->scratch_event];
  RH_TRY(executor->backend->record(executor->streams[earlier], event));
  return executor->backend->wait(executor->streams[later], event, &site);
}

static rh_status fork_stream(const rh_executor *executor, const rh_thunk *thunk, uint32_t side) {
  return order_streams(executor, thunk, thunk->stream, side);
}

static rh_status join_stream(const rh_executor *executor, const rh_thunk *thunk, uint32_t side) {
  return order_streams(executor, thunk, side, thunk->stream);
}

static rh_status add_inner_edges(const rh_executor *executor, const rh_thunk *thunk,
                                 stream_edge *add) {
  for (size_t i = 0; i < thunk->graph->side_streams.count; i++)
    RH_TRY(add(executor, thunk, thunk->graph->side_streams.items[i]));
  return RH_OK;
}

// CUDA launches a whole graph on one stream. So a side stream that also has other work needs an
// edge before and after the launch, to keep the order that it would have with no graph.
static rh_status add_outer_edges(const rh_executor *executor, const rh_thunk *thunk,
                                 stream_edge *add) {
  for (size_t i = 0; i < thunk->graph->side_streams.count; i++) {
    const uint32_t side = thunk->graph->side_streams.items[i];
    if (executor->program->stream_origins.items[side] == RH_SEVERAL_ORIGINS)
      RH_TRY(add(executor, thunk, side));
  }
  return RH_OK;
}

static void forget_events(rh_executor *executor, const rh_graph *graph) {
  for (size_t i = 0; i < graph->events.count; i++)
    executor->is_recorded[graph->events.items[i]] = false;
}

static bool has_graphs(const rh_backend_table *table) {
  return table->version >= 1 && table->begin_graph && table->end_graph;
}

static rh_status launch(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  const rh_site site = rh_executor_site(executor, thunk);
  const bool may_replay = is_unchanged(executor, thunk);
  bool has_launched = false;
  executor->is_dry_run = false;
  executor->graph_inputs[thunk->graph->index] = hash_inputs(executor, thunk);
  forget_events(executor, thunk->graph);
  RH_TRY(add_outer_edges(executor, thunk, join_stream));
  if (has_graphs(executor->backend))
    RH_TRY(executor->backend->begin_graph(executor->streams[thunk->stream], &site, may_replay,
                                          &has_launched));
  assert(may_replay || !has_launched);
  if (has_launched)
    return add_outer_edges(executor, thunk, fork_stream);
  RH_TRY(add_inner_edges(executor, thunk, fork_stream));
  frame->stage = RH_GRAPH_END;
  rh_executor_enter(executor, thunk, 0);
  return RH_OK;
}

static rh_status end(rh_executor *executor, const rh_thunk *thunk) {
  assert(executor->group_depth == 0);
  forget_events(executor, thunk->graph);
  RH_TRY(add_inner_edges(executor, thunk, join_stream));
  if (has_graphs(executor->backend))
    RH_TRY(executor->backend->end_graph(executor->streams[thunk->stream]));
  return add_outer_edges(executor, thunk, fork_stream);
}

static rh_status graph(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage != RH_GRAPH_DRY_RUN)
    return frame->stage == RH_GRAPH_LAUNCH ? launch(executor, thunk, frame) : end(executor, thunk);
  // With no need of a dry run it enters no block, so that the launch is always a step of its own.
  executor->is_dry_run = thunk->graph->slots.count && !is_unchanged(executor, thunk);
  frame->stage = RH_GRAPH_LAUNCH;
  rh_executor_enter(executor, thunk, executor->is_dry_run ? 0 : thunk->blocks.count);
  return RH_OK;
}

const rh_thunk_class rh_graph_class = {
    "graph",
    RH_ARGUMENTS({RH_NEEDS_BLOCK}),
    .why_not_in_graph = "one capture cannot begin inside another",
    .initialize = declare_graph,
    .execute = graph,
};
