// What passes between the look-alike's clients and its server, over local sockets that only their
// user can use, and that leave no file. Both ends come from one build.
//
// A process has one connection that ends only with it, and each of its threads that calls has
// another. On that the thread sends a request, and obeys orders until one of them is the result.
#ifndef RH_MOCK_LOOKALIKE_PROTOCOL_MESSAGES_H
#define RH_MOCK_LOOKALIKE_PROTOCOL_MESSAGES_H

#include <stdbool.h>

#include "mock/lookalike/protocol/calls.h"

// `exec` sets this to the address of its server.
#define RH_SERVER_VARIABLE "REHEARSE_SERVER"

// Processes outside `exec` that have the same address in this share a server, which the first
// starts.
#define RH_SHARED_SERVER_VARIABLE "REHEARSE_SHARED_SERVER"

// That server is the program with this command, and has its listener as its standard input.
#define RH_SERVER_COMMAND "lookalike-server"

// This opens a connection. A process's comes with the descriptor of its /proc/self/mem, through
// which the server reaches the memory that they do not share.
typedef struct rh_greeting {
  uint32_t request_size; // tells a client of another build
  int thread;            // 0 for the process
  bool is_forked_after_initializing;
  char **environment;
} rh_greeting;

typedef struct rh_annotation {
  char name[64];
  char source[192];
} rh_annotation;

typedef struct rh_call_request {
  uint32_t call;
  uint32_t is_in_host_function;
  char **environment;
  rh_annotation annotation;
  rh_call_arguments arguments;
} rh_call_request;

// The client answers all but the first with a bool that says whether it could obey.
typedef enum rh_order_kind {
  RH_ORDER_RETURN,        // `value` is the result
  RH_ORDER_MAP,           // `value` bytes of the descriptor that comes with it, at `address`
  RH_ORDER_START_THREAD,  // one that calls rh_run_host_functions
  RH_ORDER_HOST_FUNCTION, // run one of the two, with `address`
  RH_ORDER_GATE,          // run `compute` for the gate in `value`
  RH_ORDER_STOP           // the run is over; exit once the connection closes
} rh_order_kind;

typedef struct rh_order {
  rh_order_kind kind;
  bool is_initialized; // the process has initialized CUDA
  uint64_t value;
  void *address;
  cudaHostFn_t function;
  cudaStreamCallback_t stream_function;
  cudaStream_t stream;
  rh_gate_function compute;
} rh_order;

typedef struct rh_server_address {
  char text[48];
} rh_server_address;

// Returns an address that nobody can guess.
rh_server_address rh_new_server_address(void);

// Each returns a socket, or -1 with errno set. The last two refuse another user's process.
int rh_listen_at(const char *address);
int rh_connect_to(const char *address);
int rh_accept_client(int listener, int *process);

// A message may carry a descriptor, or -1 for none. Both return false if the other end has gone,
// and so does a message of another size. `descriptor` may be NULL.
bool rh_send_packet(int socket, const void *bytes, size_t size, int descriptor);
bool rh_receive_packet(int socket, void *bytes, size_t size, int *descriptor);

#endif
