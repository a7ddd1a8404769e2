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

// A host that runs far ahead of its streams is held back, so that memory does not grow with the
// length of a run. Its clock is not moved by this, so it changes no time.
void rh_host_note_launch(rh_virtual_host *host);

// Lets a host that was held back go on, if half its window is free.
rh_status rh_host_relieve(rh_virtual_host *host);

#endif
