#include "real/commands.h"

#include <assert.h>

#include "real/graphs.h"
#include "real/timed_ops.h"

static rh_status take_timed_op(rh_real_backend *real, rh_stream_command *command) {
  const rh_operation *operation = command->operation;
  RH_TRY(rh_timed_op_take(real, command->stream, &operation->site, &command->timed));
  command->timed->op.bytes =
      RH_MAX_OF(operation->in.count, operation->out.count) * rh_type_size(operation->type);
  if (command->communicator)
    command->timed->op.ranks = command->communicator->base.key.devices->count;
  return RH_OK;
}

static rh_status record_event(rh_real_backend *real, const rh_stream_command *command,
                              void *event) {
  return command->handle == command->stream->handle
             ? RH_DRIVER(real, record, command->handle, event)
             : RH_DRIVER(real, record_in_graph, command->handle, event);
}

static rh_status enqueue_timed(rh_real_backend *real, rh_stream_command *commands, size_t count,
                               rh_enqueuer *enqueue, void *argument) {
  for (size_t i = 0; i < count; i++) {
    RH_TRY(rh_timed_op_create_events(real, commands[i].timed));
    RH_TRY(record_event(real, &commands[i], commands[i].timed->start));
  }
  RH_TRY(enqueue(real, commands, count, argument));
  for (size_t i = 0; i < count; i++)
    RH_TRY(record_event(real, &commands[i], commands[i].timed->end));
  return RH_OK;
}

rh_status rh_real_submit(rh_real_backend *real, rh_stream_command *commands, size_t count,
                         rh_enqueuer *enqueue, void *argument) {
  rh_real_host *host = (rh_real_host *)commands->stream->base.host;
  const bool is_timed = real->setup.timing == RH_TIME_OPS;
  RH_TRY(rh_real_select(real, host));
  for (rh_stream_command *command = commands; command < commands + count; command++) {
    assert(command->stream->base.host == &host->base);
    command->handle = rh_stream_handle(command->stream);
    command->stream->scratch.used = command->stream->pinned_scratch.used = 0;
    if (is_timed)
      RH_TRY(take_timed_op(real, command));
    RH_TRY(host->capture ? rh_capture_note(real, host->capture, command)
                         : rh_span_open(real, command->stream));
  }
  RH_TRY(RH_UNLOCKED(real, is_timed ? enqueue_timed(real, commands, count, enqueue, argument)
                                    : enqueue(real, commands, count, argument)));
  if (host->capture)
    return RH_OK;
  for (size_t i = 0; is_timed && i < count; i++)
    rh_timed_op_add_pending(commands[i].timed);
  host->progress.enqueued = commands[count - 1].operation->site;
  return RH_OK;
}

rh_status rh_real_launch_kernel(rh_stream *stream, const rh_operation *operation) {
  return rh_real_submit(rh_real_of(stream->host),
                        &(rh_stream_command){operation, (rh_real_stream *)stream}, 1,
                        rh_enqueue_local_work, NULL);
}

static rh_status enqueue_wait(rh_real_backend *real, rh_stream_command *commands, size_t count,
                              void *event) {
  (void)count;
  return RH_DRIVER(real, wait, commands->handle, event);
}

rh_status rh_real_enqueue_wait(rh_stream *stream, rh_event *event, const rh_site *site) {
  const rh_operation wait = {.kind = RH_THUNK_WAIT, .site = *site};
  return rh_real_submit(rh_real_of(stream->host),
                        &(rh_stream_command){&wait, (rh_real_stream *)stream}, 1, enqueue_wait,
                        ((rh_real_event *)event)->handle);
}
