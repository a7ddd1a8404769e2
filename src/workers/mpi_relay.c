#include "workers/mpi_relay.h"

#include <assert.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

rh_status rh_launcher_await(const rh_mpi *mpi, rh_message_kind kind, rh_message **message) {
  for (;;) {
    const rh_status status = rh_launcher_receive(mpi, message);
    if (!rh_failed(status) && *message && (kind == RH_MESSAGE_NONE || (*message)->kind == kind))
      return RH_OK;
    if (!*message)
      poll(NULL, 0, 1);
    free(*message);
    *message = NULL;
    RH_TRY(status);
  }
}

static rh_status await_bytes(const rh_mpi *mpi, rh_message_kind kind, void *bytes, size_t size) {
  rh_message *message;
  RH_TRY(rh_launcher_await(mpi, kind, &message));
  assert(message->size == size);
  memcpy(bytes, message->payload, size);
  free(message);
  return RH_OK;
}

static rh_status send_to_others(const rh_mpi *mpi, rh_message_kind kind, const void *bytes,
                                size_t size) {
  for (int rank = 1; rank < mpi->size; rank++)
    RH_TRY(rh_launcher_send(mpi, rank, kind, bytes, size));
  return RH_OK;
}

rh_status rh_launcher_share_command(const rh_mpi *mpi, void *command, size_t size) {
  return mpi->rank == 0 ? send_to_others(mpi, RH_MESSAGE_COMMAND, command, size)
                        : await_bytes(mpi, RH_MESSAGE_COMMAND, command, size);
}

// A rank sends its status only when asked, since rank 0 drops what it does not wait for.
static rh_status agree_on_exit(const rh_mpi *mpi, int *exit, int (*combine)(int a, int b)) {
  if (mpi->rank > 0) {
    int first = 0;
    RH_TRY(await_bytes(mpi, RH_MESSAGE_EXIT, &first, sizeof first));
    RH_TRY(rh_launcher_send(mpi, 0, RH_MESSAGE_EXIT, exit, sizeof *exit));
    return await_bytes(mpi, RH_MESSAGE_EXIT, exit, sizeof *exit);
  }
  RH_TRY(send_to_others(mpi, RH_MESSAGE_END, NULL, 0));
  RH_TRY(send_to_others(mpi, RH_MESSAGE_EXIT, exit, sizeof *exit));
  for (int rank = 1, other = 0; rank < mpi->size; rank++) {
    RH_TRY(await_bytes(mpi, RH_MESSAGE_EXIT, &other, sizeof other));
    *exit = combine(*exit, other);
  }
  return send_to_others(mpi, RH_MESSAGE_EXIT, exit, sizeof *exit);
}

int rh_launcher_leave(const rh_mpi *mpi, int exit, int (*combine)(int a, int b)) {
  if (!mpi->table)
    return exit;
  rh_status_free(agree_on_exit(mpi, &exit, combine));
  mpi->table->finish();
  return exit;
}

rh_status rh_launcher_spawn(const rh_mpi *mpi, rh_local_workers *workers,
                            const rh_worker_request *request) {
  if (rh_backend_has(&rh_backends[request->backend], RH_CALLS_MPI))
    return rh_spawn_worker_thread(workers, mpi);
  return rh_spawn_worker_process(workers, request, (uint32_t)mpi->rank,
                                 (uint32_t)mpi->rank_on_node);
}

rh_status rh_launcher_send(const rh_mpi *mpi, int to, rh_message_kind kind, const void *payload,
                           size_t size) {
  rh_message *message = rh_message_create(kind, (uint32_t)mpi->rank, payload, size);
  RH_TRY(rh_allocated(message));
  const int error = mpi->table->send(to, message, (int)(sizeof *message + size));
  free(message);
  return rh_mpi_check(mpi, error);
}

rh_status rh_launcher_receive(const rh_mpi *mpi, rh_message **message) {
  int from = -1;
  int size = 0;
  *message = NULL;
  RH_TRY(rh_mpi_check(mpi, mpi->table->probe(&from, &size)));
  if (from < 0)
    return RH_OK;
  RH_TRY(rh_allocated(*message = rh_message_create(RH_MESSAGE_NONE, 0, NULL, (size_t)size)));
  return rh_mpi_check(mpi, mpi->table->receive(from, *message, size));
}

static rh_status handle_message(const rh_mpi *mpi, rh_local_workers *workers,
                                const rh_message *request_message) {
  if (request_message->kind == RH_MESSAGE_STOP) {
    rh_local_workers_stop(workers, request_message->payload[0]);
    return rh_launcher_send(mpi, 0, RH_MESSAGE_STOPPED, NULL, 0);
  }
  if (request_message->kind != RH_MESSAGE_SPAWN) {
    rh_local_workers_send(workers, (uint32_t)mpi->rank, request_message->kind,
                          request_message->payload, request_message->size);
    return RH_OK;
  }
  const rh_status spawned = rh_launcher_spawn(mpi, workers, (const void *)request_message->payload);
  const char *cause = rh_status_message(spawned);
  const rh_status status =
      rh_failed(spawned) ? rh_launcher_send(mpi, 0, RH_MESSAGE_LOST, cause, strlen(cause)) : RH_OK;
  rh_status_free(spawned);
  return status;
}

rh_status rh_launcher_relay(const rh_mpi *mpi) {
  rh_local_workers workers = {0};
  rh_status status = RH_OK;
  for (bool has_ended = false; !has_ended && !rh_failed(status);) {
    rh_message *request_message = NULL;
    rh_message *reply = NULL;
    status = rh_launcher_receive(mpi, &request_message);
    has_ended = request_message && request_message->kind == RH_MESSAGE_END;
    if (!rh_failed(status) && request_message)
      status = handle_message(mpi, &workers, request_message);
    if (!rh_failed(status))
      status = rh_local_workers_receive(&workers, request_message ? 0 : 1, &reply);
    if (!rh_failed(status) && reply)
      status = rh_launcher_send(mpi, 0, reply->kind, reply->payload, reply->size);
    free(request_message);
    free(reply);
  }
  rh_local_workers_stop(&workers, false);
  return status;
}
