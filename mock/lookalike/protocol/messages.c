#include "mock/lookalike/protocol/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef union descriptor_room {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_room;

rh_server_address rh_new_server_address(void) {
  rh_server_address address;
  uint64_t random = 0;
  while (getrandom(&random, sizeof random, 0) < 0 && errno == EINTR)
    continue;
  snprintf(address.text, sizeof address.text, "rehearse-%d-%016" PRIx64, getpid(), random);
  return address;
}

// The name is in Linux's abstract namespace, since it starts with a NUL.
static socklen_t name_socket(const char *address, struct sockaddr_un *name) {
  const size_t length = strnlen(address, sizeof(rh_server_address));
  *name = (struct sockaddr_un){.sun_family = AF_UNIX};
  memcpy(name->sun_path + 1, address, length);
  return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int close_failed(int socket) {
  const int error = errno;
  close(socket);
  errno = error;
  return -1;
}

static bool is_own_user(int socket, int *process) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return false;
  *process = peer.pid;
  errno = EACCES;
  return peer.uid == geteuid();
}

int rh_listen_at(const char *address) {
  struct sockaddr_un name;
  const socklen_t size = name_socket(address, &name);
  const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (listener < 0)
    return -1;
  return bind(listener, (struct sockaddr *)&name, size) == 0 && listen(listener, SOMAXCONN) == 0
             ? listener
             : close_failed(listener);
}

int rh_connect_to(const char *address) {
  struct sockaddr_un name;
  const socklen_t size = name_socket(address, &name);
  const int connected = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (connected < 0)
    return -1;
  while (connect(connected, (struct sockaddr *)&name, size) != 0)
    if (errno != EINTR)
      return close_failed(connected);
  return is_own_user(connected, &(int){0}) ? connected : close_failed(connected);
}

int rh_accept_client(int listener, int *process) {
  const int accepted = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
  return accepted < 0 || is_own_user(accepted, process) ? accepted : close_failed(accepted);
}

bool rh_send_packet(int socket, const void *bytes, size_t size, int descriptor) {
  struct iovec piece = {.iov_len = size};
  memcpy(&piece.iov_base, &bytes, sizeof bytes); // an iovec has no const
  descriptor_room room = {.bytes = ""};
  struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
  if (descriptor >= 0) {
    message.msg_control = &room;
    message.msg_controllen = sizeof room;
    room.header.cmsg_len = CMSG_LEN(sizeof descriptor);
    room.header.cmsg_level = SOL_SOCKET;
    room.header.cmsg_type = SCM_RIGHTS;
    memcpy(room.bytes + CMSG_LEN(0), &descriptor, sizeof descriptor);
  }
  while (sendmsg(socket, &message, MSG_NOSIGNAL) < 0)
    if (errno != EINTR)
      return false;
  return true;
}

bool rh_receive_packet(int socket, void *bytes, size_t size, int *descriptor) {
  struct iovec piece = {bytes, size};
  descriptor_room room = {.bytes = ""};
  struct msghdr message = {.msg_iov = &piece,
                           .msg_iovlen = 1,
                           .msg_control = descriptor ? &room : NULL,
                           .msg_controllen = descriptor ? CMSG_LEN(sizeof *descriptor) : 0};
  ssize_t received;
  while ((received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR)
    continue;
  if (descriptor)
    *descriptor = -1;
  if (descriptor && room.header.cmsg_len == CMSG_LEN(sizeof *descriptor) &&
      room.header.cmsg_type == SCM_RIGHTS)
    memcpy(descriptor, room.bytes + CMSG_LEN(0), sizeof *descriptor);
  return received == (ssize_t)size && !(message.msg_flags & MSG_TRUNC);
}
