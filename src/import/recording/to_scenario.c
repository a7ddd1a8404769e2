#include "import/recording/to_scenario.h"

#include <inttypes.h>

#include "rehearse/conditions.h"
#include "scenario/builder.h"
#include "scenario/writer.h"

typedef struct allocation {
  const char *name;
  uint32_t types;                 // that NCCL's calls use it as, as `1U << type`
  uint64_t counts[RH_TYPE_COUNT]; // one more than the elements that its buffer needs, or 0
} allocation;

typedef struct program {
  const rh_trace_rank *rank;
  rh_device_set devices;
} program;

typedef struct writer {
  const rh_trace *trace;
  rh_recorded_scenario *scenario;
  rh_tree tree;
  rh_map allocations_by_name;
  RH_VECTOR(allocation *) allocations;
  RH_VECTOR(program *) programs;
  RH_VECTOR(const rh_part *) parts; // for each of the scenario's thunks; NULL if it is left out
} writer;

static rh_status note_allocation(writer *w, const rh_call_signature *signature, const char *name) {
  allocation *found;
  if (!name)
    return RH_OK;
  RH_TRY(RH_ENSURE(&w->allocations_by_name, &w->tree.arena, rh_key_of(name, 0), found));
  if (!found->name)
    RH_TRY(RH_PUSH(&w->tree.arena, w->allocations, found));
  found->name = name;
  found->types |= rh_communicates(signature->kind) ? 1U << signature->type : 0;
  return RH_OK;
}

static rh_status find_program(writer *w, rh_map *programs, uint32_t device) {
  const rh_trace_rank *rank = &w->trace->ranks[device];
  rh_key key = {0};
  for (size_t i = 0; i < rank->events.count; i++) {
    const rh_trace_event *event = &rank->events.items[i];
    const rh_call_signature *signature = event->signature;
    const uint64_t fields[] = {key.high,      (uintptr_t)signature, (uintptr_t)event->group,
                               event->stream, event->launch,        (uintptr_t)event->location};
    key = rh_key_of_bytes(fields, sizeof fields, key.low);
    RH_TRY(note_allocation(w, signature, signature->operands->in.allocation));
    RH_TRY(note_allocation(w, signature, signature->operands->out.allocation));
  }
  program *found;
  RH_TRY(RH_ENSURE(programs, &w->tree.arena, key, found));
  if (!found->rank && rank->events.count)
    RH_TRY(RH_PUSH(&w->tree.arena, w->programs, found));
  found->rank = rank;
  return RH_PUSH(&w->tree.arena, found->devices, (rh_device_id){(int32_t)device});
}

static void put_slice(writer *w, rh_part *parent, const char *key, const char *name, rh_type type,
                      uint64_t first, uint64_t end) {
  allocation *used = rh_map_get(&w->allocations_by_name, rh_key_of(name, 0));
  used->counts[type] = RH_MAX_OF(used->counts[type], end + 1);
  rh_tree_put(&w->tree, parent, key, "%s[%" PRIu64 ":%" PRIu64 "]", rh_buffer_name(name, type).text,
              first, end);
}

static void put_call_slice(writer *w, rh_part *arguments, const char *key,
                           const rh_byte_range *range, rh_type type) {
  const uint64_t size = rh_type_size(type);
  if (range->allocation)
    put_slice(w, arguments, key, range->allocation, type, range->offset / size,
              range->offset / size + range->bytes / size);
}

// A rank that only reads or only writes names that slice for both.
static void put_call(writer *w, rh_part *arguments, const rh_call_signature *call) {
  const rh_call_operands *o = call->operands;
  const rh_byte_range *in = o->in.bytes ? &o->in : &o->out;
  if (call->kind != RH_THUNK_RECV)
    put_call_slice(w, arguments, "in", in, call->type);
  if (call->kind != RH_THUNK_SEND)
    put_call_slice(w, arguments, "out", o->out.bytes ? &o->out : in, call->type);
  if (call->op != RH_SUM)
    rh_tree_put_kept(&w->tree, arguments, "op", rh_reduction_name(call->op));
  if (rh_is_message(call->kind) || rh_is_rooted(call->kind))
    rh_tree_put(&w->tree, arguments, rh_is_message(call->kind) ? "peer" : "root", "%u", call->root);
}

// Bytes have no type, so they are a slice of each of the allocation's buffers. An element counts if
// its first byte does, which keeps ranges that only touch from overlapping.
static void put_bytes(writer *w, rh_part *arguments, const char *key, const rh_byte_range *range) {
  if (!range->allocation)
    return;
  const allocation *used = rh_map_get(&w->allocations_by_name, rh_key_of(range->allocation, 0));
  const uint32_t types = used->types ? used->types : 1U << RH_U8;
  rh_part *list = rh_tree_put_list(&w->tree, arguments, key);
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++) {
    const uint64_t size = rh_type_size(type);
    if (types & 1U << type)
      put_slice(w, list, "", used->name, type, (range->offset + size - 1) / size,
                (range->offset + range->bytes + size - 1) / size);
  }
}

static rh_part *put_thunk(writer *w, rh_part *block, const rh_trace_event *event) {
  rh_tree *tree = &w->tree;
  const rh_call_signature *signature = event->signature;
  const rh_call_operands *o = signature->operands;
  rh_part *arguments = rh_tree_put_thunk(tree, block, rh_thunk_kind_name(signature->kind));
  if (o->name)
    rh_tree_put(tree, arguments, "name", "%s", o->name);
  if (event->group)
    rh_tree_put_kept(tree, arguments, "clique", event->group->name);
  if (rh_communicates(signature->kind))
    put_call(w, arguments, signature);
  if (signature->kind == RH_THUNK_COMPUTE) {
    rh_tree_put_kept(tree, arguments, "time", "0");
    put_bytes(w, arguments, "in", &o->in);
    put_bytes(w, arguments, "out", &o->out);
  }
  if (event->stream != RH_NONE)
    rh_tree_put(tree, arguments, "stream", "%s", rh_recorded_stream_name(event->stream).text);
  if (o->event != RH_NONE)
    rh_tree_put(tree, arguments, "event", "e%u", o->event);
  if (o->awaited_stream != RH_NONE)
    rh_tree_put(tree, arguments, "for", "%s", rh_recorded_stream_name(o->awaited_stream).text);
  // A scenario's streams cannot wait for another device. This one waits for an idle stream of its
  // own device, so that a finding has a line to point at.
  if (o->awaited_rank != RH_NONE)
    rh_tree_put(tree, arguments, "for", "device%u", o->awaited_rank);
  if (event->location)
    rh_tree_put_kept(tree, arguments, "source", event->location);
  return arguments;
}

static bool is_empty_graph(const rh_trace_rank *rank, size_t i) {
  const rh_trace_event *events = rank->events.items;
  return events[i].signature->kind == RH_THUNK_GRAPH &&
         (i + 1 == rank->events.count || !events[i + 1].signature->operands->is_in_graph);
}

static rh_status put_thunks(writer *w, rh_part *thunks, const rh_trace_rank *rank,
                            const char *program_name) {
  rh_part *graph = thunks;
  rh_part *group = thunks;
  for (size_t i = 0; i < rank->events.count; i++) {
    const rh_trace_event *event = &rank->events.items[i];
    const rh_call_signature *signature = event->signature;
    const bool is_graph = signature->kind == RH_THUNK_GRAPH;
    rh_part *block = signature->operands->is_in_graph && !is_graph ? graph : thunks;
    if (event->is_batched && event->launch == i)
      group = rh_tree_put_block(&w->tree, block, "group");
    rh_part *arguments = is_empty_graph(rank, i)
                             ? NULL
                             : put_thunk(w, event->is_batched && !is_graph ? group : block, event);
    if (arguments && is_graph)
      graph = rh_tree_put_list(&w->tree, arguments, "do");
    RH_TRY(RH_PUSH(&w->tree.arena, w->parts, arguments));
    RH_TRY(RH_PUSH(w->trace->arena, w->scenario->thunks,
                   (rh_thunk_info){signature->kind, .program = program_name,
                                   .name = signature->operands->name,
                                   .clique = event->group ? event->group->name : NULL,
                                   .source = event->location}));
  }
  return RH_OK;
}

static rh_status put_program(writer *w, rh_part *programs, const program *p) {
  rh_tree *tree = &w->tree;
  rh_string_builder name = {.arena = w->trace->arena};
  rh_string_builder where = {.arena = &tree->arena};
  const char *program_name;
  rh_append(&name, "device%s ", rh_plural(p->devices.count));
  rh_append_ranges(&name, p->devices.items, p->devices.count);
  RH_TRY(rh_string_finish(&name, &program_name));
  rh_append_condition(&where, "device", &p->devices);
  rh_part *map = rh_tree_put_map(tree, programs, "");
  rh_tree_put_kept(tree, map, "name", program_name);
  rh_tree_put(tree, map, "where", "%s", rh_tree_keep(tree, &where));
  for (size_t i = 0; i < p->devices.count; i++)
    w->scenario->first_thunks[p->devices.items[i].value] = (uint32_t)w->scenario->thunks.count;
  return put_thunks(w, rh_tree_put_list(tree, map, "thunks"), p->rank, program_name);
}

static void put_buffers(writer *w, rh_part *buffers) {
  for (size_t i = 0; i < w->allocations.count; i++) {
    const allocation *used = w->allocations.items[i];
    for (rh_type type = 0; type < RH_TYPE_COUNT; type++) {
      if (!used->counts[type])
        continue;
      rh_part *buffer = rh_tree_put_map(&w->tree, buffers, rh_buffer_name(used->name, type).text);
      rh_tree_put_kept(&w->tree, buffer, "type", rh_type_name(type));
      rh_tree_put(&w->tree, buffer, "count", "%" PRIu64, used->counts[type] - 1);
      rh_tree_put_kept(&w->tree, buffer, "init", "0");
    }
  }
}

static void put_cliques(writer *w, rh_part *cliques) {
  rh_tree *tree = &w->tree;
  for (size_t i = 0; i < w->trace->groups.count; i++) {
    const rh_trace_group *group = w->trace->groups.items[i];
    rh_part *clique = rh_tree_put_map(tree, cliques, group->name);
    rh_part *members = rh_tree_put_list(tree, rh_tree_put_list(tree, clique, "groups"), "");
    for (size_t m = 0; m < group->members.count; m++)
      rh_tree_put(tree, members, "", "%u", group->members.items[m].rank);
    rh_tree_put(tree, clique, "id", "%zu", i);
  }
}

static rh_status write_scenario(writer *w, uint32_t false_assumptions) {
  rh_tree *tree = &w->tree;
  rh_map programs = {0};
  RH_TRY(RH_NEW(w->trace->arena, w->scenario->first_thunks, w->trace->rank_count));
  for (uint32_t device = 0; device < w->trace->rank_count; device++)
    RH_TRY(find_program(w, &programs, device));
  rh_part *root = rh_tree_begin(tree);
  rh_tree_put_kept(tree, root, "description",
                   "A program's calls and waits, from rehearse exec. Its values are not kept.");
  rh_tree_put(tree, root, "devices", "%u", w->trace->rank_count);
  rh_tree_put_kept(tree, root, "acquire", "lazy");
  rh_part *assumptions = rh_tree_put_map(tree, root, "assume");
  for (rh_assumption assumption = 0; assumption < RH_ASSUMPTION_COUNT; assumption++)
    if (false_assumptions & 1U << assumption)
      rh_tree_put_kept(tree, assumptions, rh_assumption_name(assumption), "false");
  put_cliques(w, rh_tree_put_map(tree, root, "cliques"));
  rh_part *list = rh_tree_put_list(tree, root, "programs");
  for (size_t i = 0; i < w->programs.count; i++)
    RH_TRY(put_program(w, list, w->programs.items[i]));
  put_buffers(w, rh_tree_put_map(tree, root, "buffers"));
  rh_tree_comment(tree, rh_tree_put_kept(tree, root, "memory", "0"),
                  "the buffers above need not have been allocated at once");
  RH_TRY(rh_tree_write(tree, w->trace->arena, &w->scenario->text));
  rh_tree_number_lines(tree);
  // A call that has a source is known by that, since an adapter writes a scenario of its own.
  for (size_t i = 0; i < w->parts.count; i++)
    if (w->parts.items[i] && !w->scenario->thunks.items[i].source)
      w->scenario->thunks.items[i].line = w->parts.items[i]->line;
  return RH_OK;
}

rh_status rh_recording_to_scenario(const rh_recording *recording, rh_recorded_scenario *scenario) {
  writer w = {&recording->trace, .scenario = scenario};
  *scenario = (rh_recorded_scenario){0};
  const rh_status status = write_scenario(&w, recording->false_assumptions);
  rh_arena_free(&w.tree.arena);
  return status;
}
