// The local sockets that join a supervisor to the workers on its node.
#ifndef RH_WORKERS_SOCKET_H
#define RH_WORKERS_SOCKET_H

#include "rehearse/status.h"

// The address of an abstract Unix socket, which leaves no file behind.
typedef struct rh_address {
  char text[16];
} rh_address;

rh_status rh_socket_listen(int *listener, rh_address *address);
rh_status rh_socket_connect(const char *address, int *connected);

// Turns away another user's process, leaving `*socket` negative. A read or write on it that stalls
// for long fails.
void rh_socket_accept(int listener, int *socket, int *process);

#endif
