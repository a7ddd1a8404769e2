#include "mock/client.h"

#include "mock/backend.h"
#include "mock/engine/comm_init.h"
#include "mock/engine/connections.h"
#include "mock/engine/fence.h"
#include "mock/findings/deadlock_report.h"
#include "mock/findings/location.h"
#include "mock/findings/race_report.h"
#include "runtime/result/result.h"

typedef struct client_host {
  rh_virtual_host base;
  rh_completion call; // into the engine, if `blocked_on.object` is this
  RH_VECTOR(rh_awaited) awaited;
} client_host;

rh_status rh_client_open(rh_client *client, rh_context *context, const rh_client_options *options) {
  rh_engine *engine = &client->engine;
  *client = (rh_client){.stuck.noun = options->noun ? options->noun : "device",
                        .hazards.arena = &engine->state.arena,
                        .budget = {.steps = UINT64_MAX, .memory = UINT64_MAX}};
  rh_engine_init(engine, context, &rh_mock_model);
  rh_assignment assignment;
  RH_TRY(rh_assignment_create(context, options->device_count, 1, NULL, &assignment));
  RH_TRY(rh_result_create_empty(assignment.devices, &engine->backend, &client->result));
  RH_TRY(rh_engine_open(engine,
                        &(rh_backend_setup){.result = client->result, .budget = &client->budget},
                        options->assumptions));
  if (options->finds_races)
    rh_race_detector_attach(&client->races, engine, &client->hazards);
  client->races.keeps_clocks = client->races.shares_buffers = options->finds_races;
  rh_payload_attach(&client->payload, engine);
  rh_mismatch_reporter_attach(&client->mismatches, engine);
  return RH_OK;
}

void rh_client_close(rh_client *client) {
  rh_arena_free(&client->graph.arena);
  rh_engine_close(&client->engine);
  rh_result_destroy(client->result);
  client->result = NULL;
}

rh_status rh_client_add_location(rh_client *client, const rh_thunk_info *location, rh_site *site) {
  rh_thunk *entry;
  RH_TRY(rh_location_add(client->result, location, &entry));
  entry->is_watched = entry->may_overlap = entry->shares_communicator = client->races.keeps_clocks;
  *site = (rh_site){entry};
  return RH_OK;
}

rh_status rh_client_add_buffer(rh_client *client, const char *name, uint32_t *buffer) {
  *buffer = (uint32_t)client->races.buffers.count;
  return RH_PUSH(&client->engine.state.arena, client->races.buffers,
                 (rh_watched_buffer){name, true, true});
}

void rh_client_unblock(rh_virtual_host *host) {
  host->blocked_on = (rh_blocked_on){0};
}

static void refresh(rh_virtual_host *host) {
  const rh_completion *call = &((client_host *)host)->call;
  if ((host->blocked_on.kind == RH_WAIT_CONNECTION && !host->blocked_on.object) ||
      (host->blocked_on.object == call && call->is_done))
    rh_client_unblock(host);
  if (host->blocked_on.kind == RH_WAIT_NOTHING && rh_connections_block(host, false))
    host->blocked_on.kind = RH_WAIT_CONNECTION;
}

bool rh_client_is_blocked(rh_virtual_host *host) {
  refresh(host);
  return host->blocked_on.kind != RH_WAIT_NOTHING;
}

static rh_status visit_awaited(const rh_virtual_host *host, rh_awaited_visitor *visit,
                               void *state) {
  const client_host *own = (const client_host *)host;
  for (size_t i = 0; i < own->awaited.count; i++)
    RH_TRY(visit(state, &own->awaited.items[i]));
  return RH_OK;
}

rh_status rh_client_add_host(rh_client *client, rh_device_id device, const char *name,
                             rh_virtual_host **host) {
  static const rh_host_callbacks callbacks = {.refresh = refresh, .visit_awaited = visit_awaited};
  rh_virtual_device *opened;
  client_host *added;
  assert((uint32_t)device.value < client->result->device_count);
  RH_TRY(rh_engine_open_device(&client->engine, device, &opened));
  RH_TRY(RH_NEW(&client->engine.state.arena, added, 1));
  RH_TRY(rh_host_init(&added->base, opened, &callbacks));
  added->base.name = name;
  *host = &added->base;
  return RH_OK;
}

rh_status rh_client_add_clique(rh_client *client, const rh_device_list *devices,
                               rh_virtual_clique **clique) {
  const rh_clique_key key = {devices, devices->count};
  RH_TRY(rh_virtual_clique_create(&client->engine, &key, clique));
  for (uint32_t rank = 0; rank < devices->count; rank++) {
    rh_virtual_device *device;
    RH_TRY(rh_engine_open_device(&client->engine, devices->ids[rank], &device));
    rh_virtual_clique_join(&client->engine, *clique, &key, (rh_rank){(int32_t)rank}, &device->base);
  }
  return RH_OK;
}

static rh_completion *begin_call(rh_virtual_host *host, rh_wait_kind kind, const char *name,
                                 rh_site site) {
  client_host *own = (client_host *)host;
  const bool was_blocked = rh_client_is_blocked(host);
  assert(!was_blocked);
  own->call = (rh_completion){.arena = &host->engine->state.arena};
  own->awaited.count = 0;
  host->blocked_on = (rh_blocked_on){kind, name, &own->call, site};
  return &own->call;
}

rh_status rh_client_init_rank(rh_virtual_host *host, rh_site site, const rh_client_init *init,
                              rh_communicator **communicator) {
  rh_collectives *collectives = &host->engine->collectives;
  rh_clique_rank rank = {
      host->base.device, {rh_device_list_find(init->devices, host->base.device->id)}, init->parent};
  const rh_clique_id id = {{0}};
  const rh_clique_plan plan = {{init->devices, 1, init->id}, {&id, 1}, &rank};
  assert(rank.rank.value >= 0);
  rh_completion *done =
      begin_call(host, init->parent ? RH_WAIT_SPLIT : RH_WAIT_CREATE, init->name, site);
  RH_TRY(init->parent ? rh_comm_init_split(collectives, &plan, done)
                      : rh_comm_init_create(collectives, &plan, done));
  *communicator = rank.communicator;
  return RH_OK;
}

rh_status rh_client_synchronize(rh_virtual_host *host, rh_site site, rh_stream *stream) {
  return rh_host_synchronize(
      &host->base, stream, begin_call(host, stream ? RH_WAIT_STREAM : RH_WAIT_DEVICE, NULL, site));
}

rh_status rh_client_await_event(rh_virtual_host *host, rh_site site, const rh_event *event) {
  rh_client *client = RH_CONTAINER(host->engine, rh_client, engine);
  rh_fence *fence = ((const rh_virtual_event *)event)->fence;
  if (!fence)
    return RH_OK;
  rh_completion *done = begin_call(host, RH_WAIT_STREAM, NULL, site);
  RH_TRY(rh_race_detector_await(&client->races, host, (const rh_virtual_event *)event));
  RH_TRY(RH_PUSH(&client->engine.state.arena, host->fences, fence));
  fence->references++;
  return rh_host_set_timer(host, host->clock.time, done);
}

rh_status rh_client_block(rh_virtual_host *host, rh_blocked_on blocked_on,
                          const rh_awaited *awaited, size_t count) {
  client_host *own = (client_host *)host;
  assert(count > 0 && blocked_on.kind != RH_WAIT_BARRIER);
  begin_call(host, blocked_on.kind, blocked_on.name, blocked_on.site);
  host->blocked_on.object = blocked_on.object ? blocked_on.object : &own->awaited;
  for (size_t i = 0; i < count; i++)
    RH_TRY(RH_PUSH(&host->engine->state.arena, own->awaited, awaited[i]));
  return RH_OK;
}

static rh_status find_deadlock(rh_client *client) {
  rh_arena_free(&client->graph.arena);
  client->graph = (rh_wait_graph){0};
  client->stuck = (rh_stuck_groups){&client->graph, client->stuck.noun};
  RH_TRY(rh_wait_graph_build(&client->engine, &client->graph));
  if (!client->graph.nodes.count || !client->graph.is_deadlocked)
    return RH_OK;
  if (client->engine.state.disagreement)
    return rh_report_mismatch(&client->mismatches, client->engine.state.disagreement);
  RH_TRY(rh_stuck_groups_gather(&client->stuck));
  return rh_report_deadlock(&client->stuck);
}

rh_status rh_client_conclude(rh_client *client) {
  RH_TRY(rh_engine_run_tasks(&client->engine));
  if (!rh_engine_has_stopped(&client->engine))
    RH_TRY(find_deadlock(client));
  if (rh_engine_has_stopped(&client->engine))
    RH_TRY(rh_engine_record_unfinished(&client->engine));
  return rh_report_hazards(client->engine.context, client->result, &client->hazards);
}
