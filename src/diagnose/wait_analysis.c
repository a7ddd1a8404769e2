#include "diagnose/wait_analysis.h"

#include "mock/client.h"
#include "mock/engine/call.h"

typedef struct feeder {
  const rh_trace *trace;
  const rh_trace_programs *programs;
  bool feeds_all; // and not only the launches that are first on some queue
  rh_arena arena;
  rh_context *context;
  rh_client client;
  rh_map communicators;           // by clique and rank
  rh_map streams;                 // by host, and by number or clique
  rh_map locations;               // by program and index
  RH_VECTOR(rh_trace_site) sites; // by a location's line, less 1
  // Of the rank at hand:
  uint32_t rank;
  rh_virtual_host *host;
  size_t index; // of the next thunk in its program
} feeder;

static rh_status add_group(feeder *f, const rh_trace_group *group) {
  const rh_device_list *devices;
  rh_virtual_clique *clique;
  rh_device_id *ids;
  RH_TRY(RH_NEW(&f->arena, ids, group->members.count));
  for (size_t i = 0; i < group->members.count; i++)
    ids[i].value = (int32_t)group->members.items[i].rank;
  RH_TRY(rh_device_list_intern(f->context, ids, group->members.count, &devices));
  RH_TRY(rh_client_add_clique(&f->client, devices, &clique));
  for (size_t i = 0; i < group->members.count; i++)
    RH_TRY(rh_map_put(&f->communicators, &f->arena,
                      rh_key_of(group->clique, group->members.items[i].rank), &clique->ranks[i]));
  return RH_OK;
}

static rh_status find_communicator(feeder *f, const rh_trace_clique *clique,
                                   rh_virtual_communicator **communicator) {
  const rh_key key = rh_key_of(clique, f->rank);
  const bool is_new = !rh_map_get(&f->communicators, key);
  for (size_t g = 0; is_new && g < clique->groups.count; g++)
    RH_TRY(add_group(f, clique->groups.items[g]));
  *communicator = rh_map_get(&f->communicators, key);
  assert(*communicator);
  return RH_OK;
}

static rh_status find_stream(feeder *f, const rh_trace_thunk *thunk, rh_stream **stream) {
  const uint64_t number =
      thunk->stream + (thunk->stream == RH_STREAM_OF_CLIQUE ? (uint64_t)thunk->clique->id : 0);
  const char *name;
  if ((*stream = rh_map_get(&f->streams, rh_key_of(f->host, number))))
    return RH_OK;
  RH_TRY(
      rh_arena_copy_string(&f->arena, rh_format("%llu", (unsigned long long)number).text, &name));
  RH_TRY(rh_stream_create(&f->host->base, name, stream));
  return rh_map_put(&f->streams, &f->arena, rh_key_of(f->host, number), *stream);
}

// Ranks that share a program share its locations. By those the engine finds the rarest wait on a
// cycle.
static rh_status find_location(feeder *f, const rh_trace_thunk *thunk, size_t index,
                               rh_site *site) {
  rh_site *known;
  RH_TRY(
      RH_ENSURE(&f->locations, &f->arena, rh_key_of(f->programs->by_rank[f->rank], index), known));
  if (!known->thunk) {
    RH_TRY(RH_PUSH(&f->arena, f->sites, (rh_trace_site){f->rank, *thunk}));
    const rh_thunk_info info = {thunk->kind, .line = (uint32_t)f->sites.count,
                                .clique = thunk->clique ? thunk->clique->name : NULL};
    RH_TRY(rh_client_add_location(&f->client, &info, known));
  }
  *site = *known;
  return RH_OK;
}

static rh_status launch_call(feeder *f, const rh_trace_thunk *thunk, size_t index) {
  rh_operation operation = {thunk->kind, .type = thunk->type, .op = thunk->op,
                            .peer = {thunk->root}, .count = thunk->in_count};
  rh_virtual_communicator *communicator;
  rh_stream *stream;
  RH_TRY(find_communicator(f, thunk->clique, &communicator));
  RH_TRY(find_stream(f, thunk, &stream));
  RH_TRY(find_location(f, thunk, index, &operation.site));
  if (rh_is_message(thunk->kind))
    operation.peer.value += communicator->base.rank.value;
  return rh_launch_call(&communicator->base, stream, &operation);
}

static rh_status has_empty_queue(feeder *f, const rh_trace_thunk *thunk, bool *is_empty) {
  rh_virtual_communicator *communicator;
  rh_stream *stream;
  RH_TRY(find_communicator(f, thunk->clique, &communicator));
  RH_TRY(find_stream(f, thunk, &stream));
  *is_empty = !communicator->queue->first || !((rh_virtual_stream *)stream)->queue.first;
  return RH_OK;
}

static rh_status launch(feeder *f, const rh_loop_node *const *calls, size_t count) {
  bool is_needed = f->feeds_all;
  for (size_t i = 0; !is_needed && i < count; i++)
    RH_TRY(has_empty_queue(f, calls[i]->leaf, &is_needed));
  const size_t first = f->index;
  f->index += count;
  if (!is_needed)
    return RH_OK;
  rh_group_begin(f->host);
  for (size_t i = 0; i < count; i++)
    RH_TRY(launch_call(f, calls[i]->leaf, first + i));
  return rh_group_end(f->host);
}

// A sync comes after calls that cannot end, so the host never gets past it.
static rh_status feed_nodes(feeder *f, const rh_loop_nodes *nodes) {
  for (size_t i = 0; i < nodes->count; i++) {
    const rh_loop_node *node = nodes->items[i];
    const rh_trace_thunk *thunk = node->leaf;
    if (thunk && thunk->kind == RH_THUNK_SYNC) {
      rh_site site;
      RH_TRY(find_location(f, thunk, f->index, &site));
      return rh_client_synchronize(f->host, site, NULL);
    }
    if (!node->times)
      RH_TRY(thunk ? launch(f, &node, 1) : launch(f, node->body.items, node->body.count));
    const size_t first = f->index;
    for (uint64_t n = 0; n < node->times && (n == 0 || f->feeds_all); n++) {
      f->index = first;
      RH_TRY(feed_nodes(f, &node->body));
    }
  }
  return RH_OK;
}

static rh_status feed(feeder *f) {
  rh_client_options options = {f->trace->rank_count, rh_default_assumptions(), .noun = "rank"};
  options.assumptions.values[RH_RUNTIME_CONNECT] = false;
  options.assumptions.values[RH_FIRST_USE_BLOCKS_HOST] = false;
  RH_TRY(rh_client_open(&f->client, f->context, &options));
  for (f->rank = 0; f->rank < f->trace->rank_count; f->rank++) {
    if (!f->programs->by_rank[f->rank])
      continue;
    f->index = 0;
    RH_TRY(rh_client_add_host(&f->client, (rh_device_id){(int32_t)f->rank}, "main", &f->host));
    RH_TRY(feed_nodes(f, &f->programs->by_rank[f->rank]->nodes));
    if (!rh_client_is_blocked(f->host))
      rh_host_finish(f->host);
  }
  return rh_client_conclude(&f->client);
}

static rh_status read_finding(const feeder *f, rh_wait_analysis *analysis) {
  const rh_result *result = f->client.result;
  const rh_finding *finding = result->findings.count ? result->findings.items : NULL;
  *analysis = (rh_wait_analysis){0};
  if (!finding && result->outcome == RH_OUTCOME_COMPLETED && f->trace->is_wrapped)
    return RH_OK;
  if (!finding || !finding->culprits->count || !finding->line)
    return RH_FAIL(RH_INTERNAL, "some calls cannot end, but the engine's outcome is '%s'",
                   rh_outcome_name(result->outcome));
  *analysis = (rh_wait_analysis){finding->kind == RH_FINDING_MISMATCH,
                                 .site = f->sites.items[finding->line - 1]};
  for (uint32_t i = 0; i < finding->culprits->count; i++)
    RH_TRY(RH_PUSH(f->trace->arena, analysis->culprits, finding->culprits->ids[i]));
  rh_device_set_sort(&analysis->culprits);
  return RH_OK;
}

static bool has_ended_a_call(const rh_result *result) {
  for (size_t i = 0; i < result->thunks.count; i++)
    if (result->thunks.items[i].calls)
      return true;
  return false;
}

// While no call ends, only the launches that are first on a queue can matter. One can end where the
// engine, which matches by order alone, pairs calls that the trace did not. Then it is given all.
static rh_status analyse(const rh_trace *trace, const rh_trace_programs *programs, bool feeds_all,
                         rh_wait_analysis *analysis) {
  feeder f = {trace, programs, feeds_all};
  RH_TRY(rh_context_create(&f.context));
  rh_status status = feed(&f);
  const bool needs_all = !rh_failed(status) && !feeds_all && has_ended_a_call(f.client.result);
  if (!rh_failed(status) && !needs_all)
    status = read_finding(&f, analysis);
  rh_client_close(&f.client);
  rh_context_destroy(f.context);
  rh_arena_free(&f.arena);
  return needs_all ? analyse(trace, programs, true, analysis) : status;
}

rh_status rh_analyse_waits(rh_dry_run *run, rh_wait_analysis *analysis) {
  rh_arena arena = {0};
  rh_trace_programs programs;
  rh_status status = rh_trace_programs_find(&arena, run, false, &programs);
  if (!rh_failed(status))
    status = analyse(run->trace, &programs, false, analysis);
  rh_arena_free(&arena);
  return status;
}
