// The processes that are the server's clients, and their threads.
#ifndef RH_MOCK_LOOKALIKE_PROCESS_H
#define RH_MOCK_LOOKALIKE_PROCESS_H

#include "mock/lookalike/state.h"

enum {
  RH_SIZE_CLASSES = 40
};

// Shared memory of one size that is not in use. Sizes are powers of two.
typedef struct rh_spare_memory {
  RH_VECTOR(char *) freed;
  char *next; // the rest of the newest mapping
  size_t left;
} rh_spare_memory;

typedef struct rh_mapping {
  void *start;
  size_t bytes;
} rh_mapping;

typedef struct rh_client_process {
  int pid;
  int socket; // that closes when it ends
  int handle; // from rh_open_process_handle
  int memory; // the descriptor of its /proc/self/mem
  RH_VECTOR(struct rh_caller *) callers;
  rh_arena environment_arena;
  RH_VECTOR(const char *) environment; // the variables that matter here, as last read

  bool is_forked_after_initializing;
  bool has_called;
  bool has_communicator;
  bool is_attached; // it is a rank of an adapter
  bool is_under_mpi;
  int rank; // in the job that launched it, or negative

  bool is_initialized;
  cudaError_t initialization_error;
  RH_VECTOR(int) visible; // the devices that it sees, by its own numbers for them
  rh_gpu **gpus;          // likewise; NULL until it uses that one
  rh_gpu *chosen_gpu;     // that of its latest communicator, or else the latest that it chose
  rh_map handles;
  RH_VECTOR(rh_allocation) allocations; // by address
  uint32_t host_allocation_count;
  rh_spare_memory spares[RH_SIZE_CLASSES];
  RH_VECTOR(rh_mapping) mappings;
  struct rh_capture *captures; // that have not ended
  rh_short_string last_warning;

  struct rh_stream_callback *callbacks; // host functions that are ready to run
  bool has_callback_thread;
  bool runs_host_function;
  rh_map gates;
  struct rh_gate *reached_gates;
  rh_gate_function compute;
  bool is_computing;
  void (*pass_gate)(rh_lookalike *state); // has this thread compute for a gate that was reached

  rh_nanoseconds latest_poll; // on this machine's clock
  rh_nanoseconds cpu_time;    // as last sampled

  bool is_gone;
  bool knows_ending;
  bool has_announced_exit;
  int ending;                // as waitpid gives it
  uint64_t unfinished_calls; // of NCCL's, when it went
} rh_client_process;

// A thread of a client. One thread of the server makes its calls, so what CUDA and NCCL keep for
// each thread is thread-local here too.
typedef struct rh_caller {
  rh_client_process *process;
  int thread;
  int socket;
  const char *call;
  char **environment; // the address of its process's
  rh_call_origin origin;
  rh_arena scratch; // for one call
  struct rh_loan *loans;
  pthread_cond_t wakeup;
  struct rh_waiter *waiter; // NULL unless it is blocked
  const char *mpi_call;     // that it waits in, or NULL
  uint64_t mpi_calls;
} rh_caller;

// This is NULL in the server's other threads.
extern _Thread_local rh_caller *rh_this_caller;

static inline rh_client_process *rh_this_process(void) {
  return rh_this_caller->process;
}

// A thread has seen `awaited` finish. How the program orders its threads is not visible, so all
// those of its process are taken to know that.
static inline void rh_hosts_learn(rh_lookalike *state, const void *awaited) {
  rh_happens_before(state, awaited, rh_this_process());
}

// These move bytes from and to the process's own memory. A bad address ends the run.
void rh_process_read(rh_lookalike *state, const rh_client_process *process, void *to,
                     const void *from, size_t bytes);
void rh_process_write(rh_lookalike *state, const rh_client_process *process, void *to,
                      const void *from, size_t bytes);

// Each gives a copy of the caller's memory that lasts for the call, or NULL for NULL. What changes
// in borrowed bytes is written back by rh_return_loans.
void *rh_borrow(rh_lookalike *state, const void *address, size_t bytes);
const char *rh_read_text(rh_lookalike *state, const char *address);
void rh_return_loans(rh_lookalike *state);

// Reads the process's environment anew, from that address in it.
void rh_read_variables(rh_lookalike *state, rh_client_process *process, char **environment);

// Returns NULL if the variable was not set.
const char *rh_variable_of(const rh_client_process *process, const char *name);

// Has the caller obey an order, during which the lock is released. Returns whether it could.
bool rh_give_order(rh_lookalike *state, rh_order order, int descriptor);

// Call this after taking the lock. It does not return if the run is over, or the caller has gone.
void rh_resume_call(rh_lookalike *state);

typedef enum rh_handle_kind {
  RH_HANDLE_STREAM,
  RH_HANDLE_EVENT,
  RH_HANDLE_GRAPH,
  RH_HANDLE_EXECUTABLE,
  RH_HANDLE_NODE,
  RH_HANDLE_COMM,
  RH_HANDLE_MODULE,
  RH_HANDLE_FUNCTION
} rh_handle_kind;

// A handle is an address in the server, which follows only those that it gave to that process.
static inline void rh_add_handle(rh_lookalike *state, rh_handle_kind kind, void *handle) {
  RH_CHECK_OR_EXIT(state, rh_map_put(&rh_this_process()->handles, &state->arena,
                                     rh_key_of(handle, kind), handle));
}

// Returns the process's use of its device with that number, which must exist.
rh_gpu *rh_gpu_of(rh_lookalike *state, int index);

// Returns whether all the process's work has finished.
bool rh_process_is_idle(const rh_client_process *process);

#endif
