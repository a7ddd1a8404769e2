// Launches collectives, sends and receives, alone or as a group.
#include <assert.h>
#include <string.h>

#include "real/command_list.h"
#include "real/commands.h"

rh_status rh_real_begin_group(rh_collectives *collectives, rh_host *host) {
  (void)collectives;
  assert(!((rh_real_host *)host)->is_grouping);
  ((rh_real_host *)host)->is_grouping = true;
  return RH_OK;
}

rh_status rh_real_end_group(rh_collectives *collectives, rh_host *base) {
  rh_real_host *host = (rh_real_host *)base;
  const size_t count = host->group.count;
  assert(host->is_grouping && host->grouped_operations.count == count);
  host->is_grouping = false;
  host->group.count = host->grouped_operations.count = 0;
  for (size_t i = 0; i < count; i++) {
    rh_grouped_operation *kept = &host->grouped_operations.items[i];
    kept->operation.others = kept->tables;
    host->group.items[i].operation = &kept->operation;
  }
  return count ? rh_real_submit(rh_real_of_collectives(collectives), host->group.items, count,
                                rh_enqueue_communication, NULL)
               : RH_OK;
}

static rh_status add_to_group(rh_real_backend *real, rh_real_host *host,
                              const rh_stream_command *command) {
  rh_grouped_operation kept = {*command->operation};
  if (kept.operation.kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    memcpy(kept.tables, kept.operation.others, sizeof kept.tables);
  RH_TRY(RH_PUSH(&real->arena, host->grouped_operations, kept));
  return RH_PUSH(&real->arena, host->group, *command);
}

static RH_COLD rh_status submit_call(rh_real_backend *real, rh_stream_command command) {
  rh_real_host *host = (rh_real_host *)command.stream->base.host;
  host->list.next = NULL;
  RH_TRY(rh_real_check_not_aborted(&command.communicator->base));
  if (command.operation->kind == RH_THUNK_PERMUTE)
    RH_TRY(rh_permute_source(&host->base, command.operation, &command.source));
  return host->is_grouping ? add_to_group(real, host, &command)
                           : rh_real_submit(real, &command, 1, rh_enqueue_communication, NULL);
}

// This is the fast path. Where ops are not timed one by one, a span is open, and most calls need
// nothing but the driver's call.
rh_status rh_real_launch_call(rh_communicator *communicator, rh_stream *base,
                              const rh_operation *operation) {
  rh_real_backend *real = rh_real_of_collectives(communicator->collectives);
  rh_real_communicator *own = (rh_real_communicator *)communicator;
  rh_real_stream *stream = (rh_real_stream *)base;
  rh_real_host *host = (rh_real_host *)base->host;
  rh_transfer transfer;
  if (!stream->span || host->is_grouping || host->capture ||
      host->selection_epoch != real->selection_epoch ||
      !rh_is_one_transfer(real, &(rh_stream_command){operation, stream, own, stream->handle},
                          &transfer) ||
      !transfer.handle)
    return submit_call(real, (rh_stream_command){operation, stream, own});
  RH_TRY(RH_UNLOCKED(real, RH_DRIVER(real, transfer, &transfer, 1)));
  host->progress.enqueued = operation->site;
  return rh_command_list_may_want(host, &operation->site)
             ? rh_command_list_add(real, host, &operation->site, &transfer)
             : RH_OK;
}
