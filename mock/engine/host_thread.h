// Virtual host threads, and their waits that involve no other host.
#ifndef RH_MOCK_ENGINE_HOST_THREAD_H
#define RH_MOCK_ENGINE_HOST_THREAD_H

#include "mock/engine/engine.h"

// Adds a host to the device. Its owner gives the memory, and may keep its own state behind it.
rh_status rh_host_init(rh_virtual_host *host, rh_virtual_device *device,
                       const rh_host_callbacks *callbacks);

// The host's thread has ended. It may have been finished before.
void rh_host_finish(rh_virtual_host *host);

// The earliest end of a sync. It is free, but polling must take time, or what it polls for would
// never happen.
rh_nanoseconds rh_time_after_polling(rh_polling *polling, rh_nanoseconds clock);

// cudaStreamSynchronize, or cudaDeviceSynchronize if `stream` is NULL.
rh_status rh_host_synchronize(rh_host *host, rh_stream *stream, rh_completion *done);

// The sleep joins the critical path if the site has a location.
rh_status rh_host_sleep(rh_virtual_host *host, rh_site site, rh_nanoseconds time,
                        rh_completion *done);

// Finishes `done` once the host has reached `time` and its `fences` are passed.
rh_status rh_host_set_timer(rh_virtual_host *host, rh_nanoseconds time, rh_completion *done);

static inline void rh_host_recheck(rh_virtual_host *host, rh_wait_kind kind) {
  if (host->callbacks->recheck)
    host->callbacks->recheck(host, kind);
}

static inline void rh_host_note_launch(rh_virtual_host *host) {
  if (host->callbacks->launched)
    host->callbacks->launched(host);
}

#endif
