#include "mock/lookalike/client/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mock/lookalike/client/own_server.h"

enum {
  EXIT_STATUS = 70,
  MOST_ATTEMPTS = 100
};

static struct {
  pthread_mutex_t lock;
  pthread_key_t key; // its destructor closes a thread's connection
  rh_server_address address;
  bool is_under_exec;
  int socket;
  atomic_bool is_initialized;
  bool is_forked_after_initializing;
} process = {PTHREAD_MUTEX_INITIALIZER, .socket = -1};

static _Thread_local struct {
  int socket;
  bool is_in_call;
  bool is_in_host_function;
  rh_annotation annotation;
} thread = {-1};

// What the program printed so far is kept, unless a stuck thread holds the stream.
static void flush_output(void) {
  if (ftrylockfile(stdout) != 0)
    return;
  fflush(stdout);
  funlockfile(stdout);
}

static _Noreturn void fail(const char *what, int error) {
  flush_output();
  dprintf(STDERR_FILENO, "rehearse look-alike: %s%s%s\n", what, error ? ": " : "",
          error ? strerror(error) : "");
  _exit(EXIT_STATUS);
}

// Returns -1, with errno set, if no server answers.
static int greet(int thread_id, int memory) {
  const rh_greeting greeting = {sizeof(rh_call_request), thread_id,
                                process.is_forked_after_initializing, environ};
  bool is_welcome = false;
  const int socket = rh_connect_to(process.address.text);
  if (socket < 0 || (rh_send_packet(socket, &greeting, sizeof greeting, memory) &&
                     rh_receive_packet(socket, &is_welcome, sizeof is_welcome, NULL) && is_welcome))
    return socket;
  close(socket);
  errno = ECONNREFUSED;
  return -1;
}

static void connect_process(void) {
  const int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
  if (memory < 0)
    fail("cannot open /proc/self/mem", errno);
  if (!*process.address.text) {
    const char *shared = getenv(RH_SHARED_SERVER_VARIABLE);
    snprintf(process.address.text, sizeof process.address.text, "%s",
             shared ? shared : rh_new_server_address().text);
  }
  // Another process may be starting the same server, or that may be ending.
  for (int attempt = 0; (process.socket = greet(0, memory)) < 0; attempt++) {
    if (process.is_under_exec || errno != ECONNREFUSED || attempt == MOST_ATTEMPTS)
      fail("cannot reach the server", errno);
    const int error = rh_start_own_server(process.address.text);
    if (error == EADDRINUSE)
      usleep(10000);
    else if (error)
      fail("cannot start the rehearse program that belongs beside this library's folder", error);
  }
  close(memory);
}

static int connect_thread(void) {
  pthread_mutex_lock(&process.lock);
  if (process.socket < 0)
    connect_process();
  pthread_mutex_unlock(&process.lock);
  const int socket = greet(gettid(), -1);
  if (socket < 0)
    fail("cannot reach the server", errno);
  return socket;
}

static void disconnect_thread(void *unused) {
  (void)unused;
  if (thread.socket >= 0)
    close(thread.socket);
  thread.socket = -1;
}

// A child must not keep its parent's connection open. Another thread may have held the lock.
static void start_as_child(void) {
  disconnect_thread(NULL);
  if (process.socket >= 0)
    close(process.socket);
  process.socket = -1;
  process.is_forked_after_initializing |= process.is_initialized;
  pthread_mutex_init(&process.lock, NULL);
}

static void announce_exit(int status, void *unused) {
  (void)unused;
  if (process.socket >= 0)
    rh_announce_exit(status & UINT8_MAX);
}

// Under `exec` a process connects as it starts, so that it is known even if it dies before any
// call. The exit handler is registered before the program's own, and so runs after them.
__attribute__((constructor)) static void start(void) {
  const char *address = getenv(RH_SERVER_VARIABLE);
  if (pthread_key_create(&process.key, disconnect_thread) != 0 ||
      pthread_atfork(NULL, NULL, start_as_child) != 0 ||
      (address && on_exit(announce_exit, NULL) != 0))
    fail("cannot start", ENOMEM);
  if (!address)
    return;
  process.is_under_exec = true;
  snprintf(process.address.text, sizeof process.address.text, "%s", address);
  connect_process();
}

bool rh_is_under_exec(void) {
  return process.is_under_exec;
}

// As with CUDA, a child does not inherit the memory.
static bool map(const rh_order *order, int descriptor) {
  void *mapped =
      mmap(order->address, order->value, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (mapped == order->address)
    madvise(mapped, order->value, MADV_DONTFORK);
  else if (mapped != MAP_FAILED)
    munmap(mapped, order->value);
  return mapped == order->address;
}

static void *run_host_functions(void *unused) {
  rh_run_host_functions(0);
  return unused;
}

// The program's signals are for its own threads.
static bool start_thread(void) {
  sigset_t all;
  sigset_t before;
  pthread_t started;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool is_started = pthread_create(&started, NULL, run_host_functions, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return is_started && pthread_detach(started) == 0;
}

static bool obey(const rh_order *order, int descriptor) {
  switch (order->kind) {
  case RH_ORDER_MAP:
    return map(order, descriptor);
  case RH_ORDER_START_THREAD:
    return start_thread();
  case RH_ORDER_HOST_FUNCTION:
    thread.is_in_host_function = true;
    if (order->function)
      order->function(order->address);
    else
      order->stream_function(order->stream, cudaSuccess, order->address);
    thread.is_in_host_function = false;
    return true;
  case RH_ORDER_GATE:
    order->compute(order->value);
    return true;
  default:
    flush_output();
    return true;
  }
}

static int exchange(int socket, const rh_call_request *request) {
  rh_order order = {RH_ORDER_RETURN};
  int descriptor;
  bool is_sent = rh_send_packet(socket, request, sizeof *request, -1);
  while (is_sent && rh_receive_packet(socket, &order, sizeof order, &descriptor)) {
    if (order.is_initialized)
      process.is_initialized = true;
    if (order.kind == RH_ORDER_RETURN)
      return (int)order.value;
    const bool has_obeyed = obey(&order, descriptor);
    is_sent = rh_send_packet(socket, &has_obeyed, sizeof has_obeyed, -1);
  }
  if (order.kind == RH_ORDER_STOP)
    _exit(EXIT_STATUS);
  fail("the server has gone", 0);
}

// A call from within another, as by a signal's handler or an order, has a connection to itself.
int rh_request_call(uint32_t call, const rh_call_arguments *arguments) {
  const rh_call_request request = {call, thread.is_in_host_function, environ, thread.annotation,
                                   *arguments};
  const int error = errno;
  const bool is_nested = thread.is_in_call;
  thread.is_in_call = true;
  if (!is_nested && thread.socket < 0) {
    thread.socket = connect_thread();
    pthread_setspecific(process.key, &thread);
  }
  const int socket = is_nested ? connect_thread() : thread.socket;
  const int result = exchange(socket, &request);
  if (is_nested)
    close(socket);
  thread.is_in_call = is_nested;
  errno = error;
  return result;
}

// The end of a long text says the most. The cut falls between characters.
static void keep_end(char *kept, size_t size, const char *text) {
  const size_t length = text ? strlen(text) : 0;
  const char *start = length >= size ? text + length - size + 1 : text ? text : "";
  while (((unsigned char)*start & 0xc0) == 0x80)
    start++;
  memcpy(kept, start, strlen(start) + 1);
}

void rh_annotate(const char *name, const char *source) {
  keep_end(thread.annotation.name, sizeof thread.annotation.name, name);
  keep_end(thread.annotation.source, sizeof thread.annotation.source, source);
}
