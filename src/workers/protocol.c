#include "workers/protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
  STALL_SECONDS = 20
};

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

static rh_status socket_failure(const char *what) {
  return RH_FAIL(RH_UNAVAILABLE, "cannot %s: %s", what, strerror(errno));
}

rh_status rh_socket_listen(int *listener, rh_address *address) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  socklen_t size = sizeof name;
  *listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // Bound to no name, it gets a free one in Linux's abstract namespace.
  if (*listener < 0 || bind(*listener, (struct sockaddr *)&name, sizeof name.sun_family) != 0 ||
      listen(*listener, SOMAXCONN) != 0 ||
      getsockname(*listener, (struct sockaddr *)&name, &size) != 0)
    return socket_failure("listen for workers");
  *address = (rh_address){""};
  memcpy(address->text, name.sun_path + 1, sizeof address->text - 1);
  return RH_OK;
}

rh_status rh_socket_connect(const char *address, int *connected) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  const size_t length = strnlen(address, sizeof(rh_address));
  memcpy(name.sun_path + 1, address, length);
  *connected = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (*connected < 0 ||
      connect(*connected, (struct sockaddr *)&name,
              (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) != 0)
    return socket_failure("reach the supervisor");
  return RH_OK;
}

void rh_socket_accept(int listener, int *socket, int *process) {
  const struct timeval stall = {STALL_SECONDS, 0};
  struct ucred peer = {0};
  socklen_t size = sizeof peer;
  *socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
  if (*socket >= 0 &&
      (getsockopt(*socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())) {
    close(*socket);
    *socket = -1;
  }
  *process = peer.pid;
  if (*socket < 0)
    return;
  setsockopt(*socket, SOL_SOCKET, SO_RCVTIMEO, &stall, sizeof stall);
  setsockopt(*socket, SOL_SOCKET, SO_SNDTIMEO, &stall, sizeof stall);
}
