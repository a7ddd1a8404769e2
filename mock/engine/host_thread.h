// Virtual host threads: when their executors run, and the waits that involve no other host.
#ifndef RH_MOCK_ENGINE_HOST_THREAD_H
#define RH_MOCK_ENGINE_HOST_THREAD_H

#include "mock/engine/engine.h"

// Entries of the backend table.
rh_status rh_host_create(rh_device *device, rh_executor *executor, rh_host **host);
rh_status rh_host_synchronize(rh_host *host, rh_stream *stream, rh_completion *done);
rh_status rh_host_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done);
rh_nanoseconds rh_host_now(const rh_host *host);
void rh_host_wake(rh_host *host);

// Ends the host's call once it has reached `time`, and its fences are passed.
rh_status rh_host_set_alarm(rh_virtual_host *host, rh_nanoseconds time, rh_completion *done);

#endif
