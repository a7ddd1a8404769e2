// Enqueues operations on the driver's streams, and times them.
#ifndef RH_REAL_COMMANDS_H
#define RH_REAL_COMMANDS_H

#include "real/internal.h"

// Entries of the backend table.
rh_status rh_real_launch_kernel(rh_stream *stream, const rh_operation *operation);
rh_status rh_real_enqueue_wait(rh_stream *stream, rh_event *event, const rh_site *site);

// Entries of the collectives table, from collectives.c.
rh_status rh_real_begin_group(rh_collectives *collectives, rh_host *host);
rh_status rh_real_end_group(rh_collectives *collectives, rh_host *base);
rh_status rh_real_launch_call(rh_communicator *communicator, rh_stream *base,
                              const rh_operation *operation);

// rh_real_submit calls `enqueue` without the lock, and times the work as the policy says. There is
// at least one command, and all are of one host.
typedef rh_status rh_enqueuer(rh_real_backend *real, rh_stream_command *commands, size_t count,
                              void *argument);
rh_status rh_real_submit(rh_real_backend *real, rh_stream_command *commands, size_t count,
                         rh_enqueuer *enqueue, void *argument);

// These two are from lower_collectives.c.
rh_enqueuer rh_enqueue_communication;

// Returns true, and sets `transfer`, if the command is one transfer with no copy or kernel around
// it.
bool rh_is_one_transfer(const rh_real_backend *real, const rh_stream_command *command,
                        rh_transfer *transfer);

// The rest is from local_ops.c.
rh_enqueuer rh_enqueue_local_work;

// Reduces inputs that lie `stride` bytes apart into the command's output.
rh_status rh_enqueue_reduce(rh_real_backend *real, const rh_stream_command *command,
                            const void *first, uintptr_t stride, uint32_t input_count);

// Fails if a fill on the stream has met a value that it could not write.
rh_status rh_real_check_fills(const rh_real_backend *real, const rh_real_stream *stream);

#endif
