#include "workers/protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

rh_message *rh_message_create(rh_message_kind kind, uint32_t worker, const void *payload,
                              size_t size) {
  rh_message *message = calloc(1, sizeof *message + size + 1);
  if (message)
    *message = (rh_message){kind, worker, size};
  if (message && payload)
    memcpy(message->payload, payload, size);
  return message;
}

static bool move_all(int socket, const char *out, char *in, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = out ? send(socket, out + done, size - done, MSG_NOSIGNAL)
                              : recv(socket, in + done, size - done, 0);
    if (moved == 0 || (moved < 0 && errno != EINTR))
      return false;
    done += (size_t)RH_MAX_OF(moved, 0);
  }
  return true;
}

bool rh_message_write(int socket, rh_message_kind kind, uint32_t worker, const void *payload,
                      size_t size) {
  const rh_message header = {kind, worker, size};
  return move_all(socket, (const char *)&header, NULL, sizeof header) &&
         move_all(socket, payload, NULL, size);
}

bool rh_message_read(int socket, rh_message **message) {
  rh_message header;
  *message = move_all(socket, NULL, (char *)&header, sizeof header)
                 ? rh_message_create(header.kind, header.worker, NULL, header.size)
                 : NULL;
  if (*message && move_all(socket, NULL, (*message)->payload, header.size))
    return true;
  free(*message);
  *message = NULL;
  return false;
}
