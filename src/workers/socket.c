#include "workers/socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
  STALL_SECONDS = 20
};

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
