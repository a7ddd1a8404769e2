// Work on a real stream. Each operation lies between two events, which give its times.
#ifndef RH_REAL_LAUNCH_H
#define RH_REAL_LAUNCH_H

#include "real/state.h"

// Entries of the backend table.
rh_status rh_real_launch_kernel(rh_stream *stream, const rh_operation *operation);
rh_status rh_real_launch_wait(rh_stream *stream, rh_event *event, const rh_site *site);

// A launch for the operation, which is yet to be enqueued.
rh_status rh_launch_prepare(rh_stream *stream, const rh_operation *operation, rh_launch **launch);

// Has `enqueue` put the launches' work on their streams, without the lock and between their events.
typedef rh_status rh_enqueuer(rh_real_backend *real, rh_launch *const *launches, size_t count,
                              void *argument);
rh_status rh_launch_submit(rh_real_backend *real, rh_launch *const *launches, size_t count,
                           rh_enqueuer *enqueue, void *argument);

// Memory for a launch that is being enqueued, on the device or for its host function.
rh_status rh_launch_scratch(rh_real_backend *real, const rh_launch *launch, bool is_staging,
                            uint64_t bytes, char **memory);

// Records the stream's launches that have finished.
rh_status rh_real_reap(rh_real_backend *real, rh_real_stream *stream);

// The enqueuers, each in the file of that name.
rh_enqueuer rh_enqueue_kernel;
rh_enqueuer rh_enqueue_communication;

#endif
