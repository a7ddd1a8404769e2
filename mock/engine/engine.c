#include "mock/engine/engine.h"

#include "mock/engine/host_thread.h"

void rh_engine_init(rh_engine *engine, rh_context *context, const rh_timing_model *model) {
  *engine = (rh_engine){
      .backend = {.platform = model->name,
                  .clock = model->clock,
                  .holds_values = model->holds_values},
      .collectives = {&rh_virtual_collectives, model->name, .backend = &engine->backend},
      .context = context,
      .model = *model,
  };
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    engine->type_sizes[type] = (uint8_t)rh_type_size(type);
}

rh_status rh_engine_open(rh_engine *engine, const rh_backend_setup *setup, rh_assumptions assumed) {
  engine->state = (rh_engine_state){.setup = *setup,
                                    .assumed = assumed,
                                    .arena.budget = setup->budget,
                                    .event_queue.seed = setup->seed,
                                    .epoch = rh_monotonic_time()};
  engine->state.connections.are_lazy =
      assumed.values[RH_RUNTIME_CONNECT] || assumed.values[RH_FIRST_USE_BLOCKS_HOST];
  return engine->model.open ? engine->model.open(engine) : RH_OK;
}

void rh_engine_close(rh_engine *engine) {
  rh_status_free(engine->state.failure);
  rh_arena_free(&engine->state.arena);
  engine->state = (rh_engine_state){0};
}

void rh_engine_observe(rh_engine *engine, rh_observer *observer, const rh_observer_hooks *hooks) {
  rh_observer **link = &engine->state.observers;
  while (*link)
    link = &(*link)->next;
  *observer = (rh_observer){hooks};
  *link = observer;
}

rh_virtual_device *rh_engine_device(const rh_engine *engine, rh_device_id id) {
  return rh_map_get(&engine->state.devices, rh_key_of(NULL, (uint64_t)id.value));
}

rh_status rh_engine_open_device(rh_engine *engine, rh_device_id id, rh_virtual_device **device) {
  rh_engine_state *state = &engine->state;
  RH_TRY(RH_ENSURE(&state->devices, &state->arena, rh_key_of(NULL, (uint64_t)id.value), *device));
  if ((*device)->base.backend)
    return RH_OK;
  (*device)->base = (rh_device){&engine->backend, id};
  (*device)->number = state->devices.count - 1;
  return engine->model.open_device ? engine->model.open_device(engine, *device) : RH_OK;
}

rh_status rh_engine_lose_device(rh_engine *engine, rh_virtual_device *device,
                                rh_device_health health) {
  rh_engine_state *state = &engine->state;
  device->health = health;
  for (size_t i = 0; i < device->hosts.count; i++)
    rh_host_finish(device->hosts.items[i]);
  RH_TRY(RH_PUSH(&state->arena, state->lost_devices, device));
  for (size_t i = 0; health == RH_DEVICE_KILLED && i < state->hosts.count; i++)
    rh_host_recheck(state->hosts.items[i], RH_WAIT_CONNECTION);
  return RH_OK;
}

const rh_virtual_device *rh_engine_find_killed(const rh_engine *engine,
                                               const rh_device_list *devices) {
  for (size_t i = 0; i < engine->state.lost_devices.count; i++) {
    const rh_virtual_device *device = engine->state.lost_devices.items[i];
    if (device->health == RH_DEVICE_KILLED && rh_device_list_find(devices, device->base.id) >= 0)
      return device;
  }
  return NULL;
}

rh_status rh_stream_create(rh_host *host, const char *name, rh_stream **stream) {
  rh_virtual_host *owner = (rh_virtual_host *)host;
  rh_arena *arena = &owner->engine->state.arena;
  rh_virtual_stream *created;
  RH_TRY(RH_NEW(arena, created, 1));
  *created = (rh_virtual_stream){{host, name},
                                 host->device->id,
                                 (uint32_t)owner->streams.count,
                                 rh_virtual_device_of(owner)->model};
  *stream = &created->base;
  return RH_PUSH(arena, owner->streams, created);
}

rh_status rh_event_create(rh_host *host, rh_event **event) {
  rh_virtual_event *created;
  RH_TRY(RH_NEW(&rh_engine_of(host)->state.arena, created, 1));
  created->base.host = host;
  *event = &created->base;
  return RH_OK;
}
