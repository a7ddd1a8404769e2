// Virtual host threads: when their executors run, and the waits that involve no other host.
#ifndef RH_MOCK_HOST_H
#define RH_MOCK_HOST_H

#include "mock/world.h"

// Entries of the backend table.
rh_status rh_host_create(rh_device *device, rh_executor *executor, rh_host **host);
rh_status rh_host_synchronize(rh_host *host, rh_stream *stream, rh_completion *done);
rh_status rh_host_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done);
rh_nanoseconds rh_host_now(const rh_host *host);
void rh_host_wake(rh_host *host);

// Ends the host's call once it has reached `time`, and its fences are passed.
rh_status rh_host_set_alarm(rh_virtual_host *host, rh_nanoseconds time, rh_completion *done);

// What a host enqueues on a busy stream cannot start yet, so holding it back loses nothing. On an
// idle stream it could have started already, so then the host gets much further.
static inline uint32_t rh_host_window(const rh_world *world, const rh_virtual_host *host) {
  return host->busy_streams < host->streams.count ? world->state.wide_window : world->state.window;
}

// Such a host is held back, so that memory does not grow with the length of a run. Its clock is not
// moved by this.
static inline bool rh_host_is_far_ahead(const rh_world *world, const rh_virtual_host *host) {
  return host->base.executor && host->pending >= rh_host_window(world, host);
}

// A host that was held back goes on once it has no more launches pending than this.
static inline uint32_t rh_host_low_water(const rh_world *world, const rh_virtual_host *host) {
  return rh_host_window(world, host) - world->state.window / 2 - 1;
}

// Lets a host that was held back go on, if enough of its window is free.
static inline rh_status rh_host_relieve(rh_world *world, rh_virtual_host *host) {
  if (!host->is_held_back || host->pending > rh_host_low_water(world, host))
    return RH_OK;
  host->is_held_back = false;
  return rh_world_schedule(world, &host->resume, host->clock.time);
}

#endif
