#include "runtime/job/graph.h"

#include <string.h>

#include "runtime/job/site.h"

// The uses of one name of an event so far, in the order of the program's text.
typedef struct event_uses {
  const rh_thunk *latest_record;
  const rh_thunk *early_wait; // one that a later record may reach, in the next iteration of a loop
} event_uses;

rh_status rh_graph_check_place(const rh_block *block, rh_thunk_kind kind,
                               const rh_thunk_class *class) {
  const char *obstacle =
      class->place == RH_ON_HOST ? "the host does it, and not the GPU" : class->why_not_in_graph;
  if (block->graph && obstacle)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s cannot be in a graph, since %s; move it out of the graph at %s", class->name,
                   obstacle, rh_site_line(block->graph->thunk).text);
  if (kind == RH_THUNK_GRAPH && block->group)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "a graph cannot be in a group, whose calls would launch after the capture has "
                   "ended; put the group in the graph");
  return RH_OK;
}

// Gives the position of an item in one of a graph's lists, which is `count` for a new one.
static rh_status find_position(rh_program *program, const void *list, uint32_t item, size_t count,
                               size_t *position) {
  size_t *successor;
  RH_TRY(RH_ENSURE(&program->numbers, program->job->arena, rh_key_of(list, item), successor));
  if (*successor == 0)
    *successor = count + 1;
  *position = *successor - 1;
  return RH_OK;
}

rh_status rh_graph_note_stream(const rh_thunk *thunk, uint32_t stream) {
  rh_program *program = thunk->parent_block->program;
  rh_graph *graph = thunk->parent_block->graph;
  const uint32_t origin = graph ? graph->thunk->stream : stream;
  if (stream == program->stream_origins.count)
    RH_TRY(RH_PUSH(program->job->arena, program->stream_origins, origin));
  if (program->stream_origins.items[stream] != origin)
    program->stream_origins.items[stream] = RH_SEVERAL_ORIGINS;
  if (!graph || stream == origin)
    return RH_OK;
  size_t position;
  RH_TRY(
      find_position(program, &graph->side_streams, stream, graph->side_streams.count, &position));
  return position < graph->side_streams.count
             ? RH_OK
             : RH_PUSH(program->job->arena, graph->side_streams, stream);
}

rh_status rh_graph_note_clique(const rh_thunk *thunk) {
  rh_program *program = thunk->parent_block->program;
  rh_graph *graph = thunk->parent_block->graph;
  if (!graph)
    return RH_OK;
  size_t position;
  RH_TRY(find_position(program, &graph->slots, thunk->slot, graph->slots.count, &position));
  return position < graph->slots.count ? RH_OK
                                       : RH_PUSH(program->job->arena, graph->slots, thunk->slot);
}

static const rh_loop *outermost_loop(const rh_thunk *thunk) {
  const rh_loop *loop = thunk->parent_block->loop;
  while (loop && loop->outer)
    loop = loop->outer;
  return loop;
}

static rh_status check_same_graph(const rh_thunk *record, const rh_thunk *wait) {
  if (record->graph == wait->graph)
    return RH_OK;
  return RH_FAIL(RH_INVALID_ARGUMENT,
                 "'%s' crosses the edge of a graph, from the %s at %s to the %s at %s; put both in "
                 "one graph, or both outside",
                 rh_one_line(wait->subject).text, record->class->name, rh_site_line(record).text,
                 wait->class->name, rh_site_line(wait).text);
}

static rh_status add_event_use(event_uses *uses, const rh_thunk *thunk) {
  if (thunk->info.kind == RH_THUNK_RECORD || thunk->info.kind == RH_THUNK_ASYNC_START) {
    const rh_thunk *wait = uses->early_wait;
    uses->latest_record = thunk;
    return wait && outermost_loop(wait) == outermost_loop(thunk) ? check_same_graph(thunk, wait)
                                                                 : RH_OK;
  }
  const rh_thunk *record = uses->latest_record;
  if (thunk->loop && (!record || (!thunk->graph && record->parent_block->loop != thunk->loop)))
    uses->early_wait = thunk;
  return record ? check_same_graph(record, thunk) : RH_OK;
}

rh_status rh_declare_event(rh_thunk *thunk, rh_namespace space) {
  rh_program *program = thunk->parent_block->program;
  rh_graph *graph = thunk->graph;
  const rh_namespace of_uses =
      space == RH_NAMES_OF_EVENTS ? RH_NAMES_OF_EVENT_USES : RH_NAMES_OF_ASYNC_USES;
  event_uses *uses;
  RH_TRY(RH_ENSURE(&program->numbers, program->job->arena,
                   rh_key_of_name(of_uses, thunk->subject, strlen(thunk->subject)), uses));
  RH_TRY(add_event_use(uses, thunk));
  RH_TRY(rh_program_event(program, space, thunk->subject, &thunk->event));
  if (!graph)
    return RH_OK;
  size_t position;
  RH_TRY(find_position(program, &graph->events, thunk->event, graph->events.count, &position));
  if (position == graph->events.count)
    RH_TRY(RH_PUSH(program->job->arena, graph->events, program->event_count++));
  thunk->event = graph->events.items[position];
  return RH_OK;
}
