#include "real/graphs.h"

#include <assert.h>

#include "real/timed_ops.h"
#include "runtime/executor/executor.h"
#include "runtime/job/graph.h"

// One thunk's graph on one device.
struct rh_real_graph {
  rh_real_stream *stream;
  rh_site site;  // of its latest launch
  rh_key inputs; // the executor's hash of the graph's inputs at the capture
  RH_VECTOR(const rh_real_communicator *) communicators;
  void *fork; // an event

  // The ops as they were captured. Each launch copies them with events of its own, since the host
  // may launch the graph again before the earlier times have been read.
  RH_VECTOR(rh_timed_op *) ops;

  pthread_mutex_t lock; // guards the handle, which another host's abort may destroy
  void *handle;         // or NULL
  bool is_replayable;   // it has a handle, and none of its communicators is aborted
};

static rh_key key_of(const rh_thunk *thunk, const rh_device *device) {
  return rh_key_of(thunk, (uintptr_t)device);
}

static rh_status destroy(rh_real_backend *real, rh_real_graph *graph) {
  pthread_mutex_lock(&graph->lock);
  if (graph->handle)
    RH_DRIVER(real, destroy_graph, graph->handle);
  graph->handle = NULL;
  pthread_mutex_unlock(&graph->lock);
  return RH_OK;
}

static bool uses(const rh_real_graph *graph, const rh_real_communicator *communicator) {
  for (size_t i = 0; i < graph->communicators.count; i++)
    if (graph->communicators.items[i] == communicator)
      return true;
  return false;
}

rh_status rh_real_drop_graphs_of(rh_real_backend *real, const rh_real_communicator *communicator) {
  for (size_t i = 0; i < real->graphs.count; i++) {
    rh_real_graph *graph = real->graphs.items[i];
    if (!uses(graph, communicator))
      continue;
    graph->is_replayable = false;
    RH_TRY(RH_UNLOCKED(real, destroy(real, graph)));
  }
  return RH_OK;
}

void rh_real_destroy_graphs(rh_real_backend *real) {
  while (real->graphs.count)
    rh_status_free(destroy(real, real->graphs.items[--real->graphs.count]));
}

void rh_real_inherit_graphs(const rh_real_host *host) {
  const rh_real_backend *real = rh_real_of(&host->base);
  rh_executor *executor = host->base.executor;
  for (size_t i = 0; executor->program->graph_count && i < real->graphs.count; i++) {
    const rh_real_graph *graph = real->graphs.items[i];
    const rh_thunk *thunk = graph->site.thunk;
    if (graph->is_replayable && thunk->parent_block->program == executor->program &&
        graph->stream->base.host->device == host->base.device)
      executor->graph_inputs[thunk->graph->index] = graph->inputs;
  }
}

rh_status rh_capture_note(rh_real_backend *real, rh_real_graph *graph,
                          const rh_stream_command *command) {
  if (command->communicator && !uses(graph, command->communicator))
    RH_TRY(RH_PUSH(&real->arena, graph->communicators, command->communicator));
  return command->timed ? RH_PUSH(&real->arena, graph->ops, command->timed) : RH_OK;
}

// Appends the op's two events to the list that the driver gets.
static rh_status list_events(rh_real_backend *real, rh_real_host *host, rh_timed_op *timed) {
  RH_TRY(rh_timed_op_create_events(real, timed));
  RH_TRY(RH_PUSH(&host->arena, host->graph_events, timed->start));
  return RH_PUSH(&host->arena, host->graph_events, timed->end);
}

// The loops around the graph have moved on since the capture.
static rh_site site_in_launch(const rh_real_graph *graph, rh_site site) {
  const rh_loop *around = graph->site.thunk->parent_block->loop;
  size_t inner = 0;
  for (const rh_loop *loop = site.thunk->parent_block->loop; loop != around; loop = loop->outer)
    inner++;
  for (size_t i = inner; i < RH_SITE_LOOPS; i++)
    site.iterations[i] = graph->site.iterations[i - inner];
  return site;
}

// Copies the captured ops for one launch, into a list linked by `next`.
static rh_status copy_ops(rh_real_backend *real, const rh_real_graph *graph, rh_timed_op **first) {
  rh_timed_op **link = first;
  for (size_t i = 0; i < graph->ops.count; i++, link = &(*link)->next) {
    const rh_timed_op *captured = graph->ops.items[i];
    const rh_site site = site_in_launch(graph, captured->op.site);
    RH_TRY(rh_timed_op_take(real, captured->stream, &site, link));
    (*link)->op.bytes = captured->op.bytes;
    (*link)->op.ranks = captured->op.ranks;
  }
  return RH_OK;
}

static rh_status enqueue(rh_real_backend *real, rh_real_graph *graph, rh_timed_op *ops) {
  rh_real_host *host = (rh_real_host *)graph->stream->base.host;
  host->graph_events.count = 0;
  for (rh_timed_op *timed = ops; timed; timed = timed->next)
    RH_TRY(list_events(real, host, timed));
  pthread_mutex_lock(&graph->lock);
  const rh_status status =
      graph->handle ? RH_DRIVER(real, launch_graph, graph->stream->handle, graph->handle,
                                host->graph_events.items)
                    : RH_FAIL(RH_FAILED_PRECONDITION, "a communicator of the graph was aborted");
  pthread_mutex_unlock(&graph->lock);
  return status;
}

static rh_status begin_launch(rh_real_backend *real, rh_real_stream *stream, const rh_site *site) {
  RH_TRY(rh_span_open(real, stream));
  return real->setup.timing == RH_TIME_GRAPHS
             ? rh_timed_op_begin(real, stream, site, &((rh_real_host *)stream->base.host)->graph_op)
             : RH_OK;
}

static rh_status end_launch(rh_real_backend *real, const rh_real_host *host) {
  return real->setup.timing == RH_TIME_GRAPHS ? rh_timed_op_end(real, host->graph_op) : RH_OK;
}

static rh_status launch(rh_real_backend *real, rh_real_graph *graph) {
  rh_real_host *host = (rh_real_host *)graph->stream->base.host;
  rh_timed_op *ops = NULL;
  RH_TRY(copy_ops(real, graph, &ops));
  RH_TRY(begin_launch(real, graph->stream, &graph->site));
  RH_TRY(RH_UNLOCKED(real, enqueue(real, graph, ops)));
  for (rh_timed_op *timed = ops; timed; timed = ops) {
    ops = timed->next;
    timed->next = NULL;
    rh_timed_op_add_pending(timed);
  }
  host->progress.enqueued = graph->site;
  return end_launch(real, host);
}

// The side streams join the capture at once, since an op's first event comes before its own wait.
static rh_status capture_streams(rh_real_backend *real, rh_real_host *host, rh_real_graph *graph) {
  const rh_graph *declared = graph->site.thunk->graph;
  if (!graph->fork)
    RH_TRY(RH_DRIVER(real, create_event, &graph->fork));
  RH_TRY(RH_DRIVER(real, begin_capture, graph->stream->capture_handle));
  RH_TRY(RH_DRIVER(real, record, graph->stream->capture_handle, graph->fork));
  for (size_t i = 0; i < declared->side_streams.count; i++) {
    const rh_real_stream *side = host->streams.items[declared->side_streams.items[i]];
    RH_TRY(RH_DRIVER(real, wait, side->capture_handle, graph->fork));
  }
  return RH_OK;
}

static rh_status begin_capture(rh_real_backend *real, rh_real_host *host, rh_real_graph *graph) {
  assert(!host->capture && !host->is_grouping);
  graph->is_replayable = false;
  graph->inputs = host->base.executor->graph_inputs[graph->site.thunk->graph->index];
  graph->communicators.count = 0;
  RH_TRY(RH_UNLOCKED(real, destroy(real, graph)));
  while (graph->ops.count)
    rh_timed_op_release(graph->ops.items[--graph->ops.count]);
  host->capture = graph;
  return RH_UNLOCKED(real, capture_streams(real, host, graph));
}

rh_status rh_real_begin_graph(rh_stream *stream, const rh_site *site, bool may_replay,
                              bool *has_launched) {
  rh_real_backend *real = rh_real_of(stream->host);
  rh_real_host *host = (rh_real_host *)stream->host;
  rh_real_graph *graph;
  RH_TRY(rh_real_select(real, host));
  if (!real->driver->table->begin_capture)
    return begin_launch(real, (rh_real_stream *)stream, site);
  RH_TRY(RH_ENSURE(&real->graphs_by_thunk, &real->arena, key_of(site->thunk, stream->host->device),
                   graph));
  if (!graph->stream) {
    *graph = (rh_real_graph){(rh_real_stream *)stream, .lock = PTHREAD_MUTEX_INITIALIZER};
    RH_TRY(RH_PUSH(&real->arena, real->graphs, graph));
  }
  graph->site = *site;
  *has_launched = may_replay && graph->is_replayable;
  return *has_launched ? launch(real, graph) : begin_capture(real, host, graph);
}

static rh_status end_capture(rh_real_backend *real, rh_real_host *host, rh_real_graph *graph) {
  host->graph_events.count = 0;
  for (size_t i = 0; i < graph->ops.count; i++)
    RH_TRY(list_events(real, host, graph->ops.items[i]));
  pthread_mutex_lock(&graph->lock);
  const rh_status status =
      RH_DRIVER(real, end_capture, graph->stream->capture_handle, host->graph_events.items,
                host->graph_events.count, &graph->handle);
  pthread_mutex_unlock(&graph->lock);
  return status;
}

rh_status rh_real_end_graph(rh_stream *stream) {
  rh_real_backend *real = rh_real_of(stream->host);
  rh_real_host *host = (rh_real_host *)stream->host;
  rh_real_graph *graph = host->capture;
  if (!graph)
    return end_launch(real, host);
  host->capture = NULL;
  RH_TRY(RH_UNLOCKED(real, end_capture(real, host, graph)));
  graph->is_replayable = true;
  // Another host may have aborted one meanwhile, and then waits for this graph to go.
  for (size_t i = 0; i < graph->communicators.count; i++)
    if (!graph->communicators.items[i]->handle)
      RH_TRY(rh_real_drop_graphs_of(real, graph->communicators.items[i]));
  return launch(real, graph);
}
