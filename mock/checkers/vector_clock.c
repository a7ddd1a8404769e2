#include "mock/checkers/vector_clock.h"

#include "runtime/executor/executor.h"

// A host, and a lock, have two clocks in a row: what has finished, and what has been enqueued. A
// sync of the whole device covers another program's work only if that is sure to come before it.
enum {
  FOR_STREAM = 1,
  FOR_HOST = 2
};

static rh_vector_clocks *ordering_of(const rh_virtual_host *host) {
  return ((rh_virtual_device *)host->base.device)->ordering;
}

static void join(rh_tick *clock, const rh_tick *other, size_t count) {
  for (size_t i = 0; other && i < count; i++)
    clock[i] = RH_MAX_OF(clock[i], other[i]);
}

static rh_status ensure_clock(const rh_virtual_host *host, rh_tick **clock, size_t rows) {
  rh_arena *arena = &host->engine->state.arena;
  rh_vector_clocks *ordering = ordering_of(host);
  if (*clock)
    return RH_OK;
  RH_TRY(RH_NEW(arena, *clock, rows * ordering->width));
  for (size_t row = 0; row < rows; row++)
    RH_TRY(RH_PUSH(arena, ordering->clocks, *clock + row * ordering->width));
  return RH_OK;
}

// That of a lock or a communicator.
static rh_status find_clock(const rh_virtual_host *host, const void *object, size_t rows,
                            rh_tick **clock) {
  rh_engine_state *state = &host->engine->state;
  const rh_key key = rh_key_of(object, (uintptr_t)ordering_of(host));
  *clock = rh_map_get(&state->clocks, key);
  if (*clock)
    return RH_OK;
  RH_TRY(ensure_clock(host, clock, rows));
  return rh_map_put(&state->clocks, &state->arena, key, *clock);
}

rh_status rh_vector_clocks_begin(rh_engine *engine, rh_virtual_device *device) {
  rh_arena *arena = &engine->state.arena;
  RH_TRY(RH_NEW(arena, device->ordering, 1));
  RH_TRY(RH_NEW(arena, device->ordering->lanes, engine->state.setup.job->buffers.count));
  for (size_t i = 0; i < device->hosts.count; i++) {
    rh_virtual_host *host = device->hosts.items[i];
    host->timeline = device->ordering->width;
    if (!host->is_finished)
      device->ordering->width += 1 + (uint32_t)host->base.executor->program->streams.count;
  }
  for (size_t i = 0; i < device->hosts.count; i++)
    if (!device->hosts.items[i]->is_finished)
      RH_TRY(ensure_clock(device->hosts.items[i], &device->hosts.items[i]->known, FOR_HOST));
  return RH_OK;
}

// Whatever is enqueued comes after all that its host has waited for.
static rh_status update(rh_virtual_stream *stream) {
  const rh_virtual_host *host = rh_virtual_host_of(&stream->base);
  RH_TRY(ensure_clock(host, &stream->clock, FOR_STREAM));
  join(stream->clock, host->known, ordering_of(host)->width);
  return RH_OK;
}

rh_status rh_vector_clocks_enter(rh_engine *engine, const rh_call *launch, rh_tick **clock) {
  const rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  const uint32_t width = ordering_of(host)->width;
  RH_TRY(update(launch->stream));
  *clock = launch->stream->clock;
  for (const rh_call *call = launch; call; call = call->sibling) {
    if (call->stream != launch->stream)
      join(*clock, call->stream->clock, width);
    if (call->op.site.thunk->shares_communicator)
      join(*clock,
           rh_map_get(&engine->state.clocks,
                      rh_key_of(call->communicator, (uintptr_t)ordering_of(host))),
           width);
  }
  return RH_OK;
}

rh_status rh_vector_clocks_leave(const rh_call *launch, const rh_tick *clock) {
  const rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  const uint32_t width = ordering_of(host)->width;
  join(host->known + width, clock, width);
  for (const rh_call *call = launch; call; call = call->sibling) {
    rh_tick *shared = NULL;
    if (call->stream != launch->stream) {
      RH_TRY(update(call->stream));
      join(call->stream->clock, clock, width);
    }
    if (call->op.site.thunk->shares_communicator) {
      RH_TRY(find_clock(host, call->communicator, FOR_STREAM, &shared));
      join(shared, clock, width);
    }
  }
  return RH_OK;
}

rh_status rh_vector_clocks_record(rh_virtual_stream *stream, rh_virtual_event *event) {
  const rh_virtual_host *host = rh_virtual_host_of(&stream->base);
  RH_TRY(update(stream));
  RH_TRY(ensure_clock(host, &event->clock, FOR_STREAM));
  memcpy(event->clock, stream->clock, ordering_of(host)->width * sizeof(rh_tick));
  return RH_OK;
}

rh_status rh_vector_clocks_wait(rh_virtual_stream *stream, const rh_virtual_event *event) {
  RH_TRY(update(stream));
  join(stream->clock, event->clock, ordering_of(rh_virtual_host_of(&stream->base))->width);
  return RH_OK;
}

void rh_vector_clocks_synchronize(rh_virtual_host *host, const rh_virtual_stream *stream) {
  const uint32_t width = ordering_of(host)->width;
  join(host->known, stream ? stream->clock : host->known + width, width);
}

static rh_status give(const rh_virtual_host *host, const void *lock) {
  rh_tick *clock;
  RH_TRY(find_clock(host, lock, FOR_HOST, &clock));
  join(clock, host->known, (size_t)FOR_HOST * ordering_of(host)->width);
  return RH_OK;
}

void rh_vector_clocks_give(rh_executor *executor, const void *lock) {
  const rh_virtual_host *host = (rh_virtual_host *)executor->host;
  rh_engine_state *state = &host->engine->state;
  if (host->known && ((rh_virtual_device *)host->base.device)->hosts.count > 1 &&
      !rh_failed(state->failure))
    state->failure = give(host, lock);
}

void rh_vector_clocks_take(rh_executor *executor, const void *lock) {
  const rh_virtual_host *host = (rh_virtual_host *)executor->host;
  if (host->known)
    join(host->known,
         rh_map_get(&host->engine->state.clocks, rh_key_of(lock, (uintptr_t)ordering_of(host))),
         (size_t)FOR_HOST * ordering_of(host)->width);
}

bool rh_vector_clocks_tells_apart(const rh_vector_clocks *ordering, uint32_t timeline, rh_tick a,
                                  rh_tick b) {
  for (size_t i = 0; i < ordering->clocks.count; i++) {
    const rh_tick known = ordering->clocks.items[i][timeline];
    if ((known >= a) != (known >= b))
      return true;
  }
  return false;
}
