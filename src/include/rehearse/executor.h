// Runs one program on one device, as a state machine that stops wherever a host thread would block.
#ifndef REHEARSE_EXECUTOR_H
#define REHEARSE_EXECUTOR_H

#include "rehearse/cliques.h"
#include "rehearse/job.h"

RH_BEGIN_DECLARATIONS

// XLA's GpuExecutableRunOptions. All zero is valid.
typedef struct rh_run_options {
  // The devices of this process, by local ordinal. Without it an ordinal is its global id, and
  // every device is local.
  const rh_device_list *global_device_ids;

  // Without it a local clique gets one fresh id, and any other is RH_INTERNAL.
  rh_clique_id_callback clique_id_callback;

  // These collectives, else those of this name, else the default for the backend's platform.
  rh_collectives *collectives;
  const char *collectives_name;

  // Hold each GPU's reader/writer lock alone, where other runs share it.
  bool exclusive_lock;

  // XLA's enable_mock_collectives: acquire no clique, and skip the thunks that communicate.
  bool skip_collectives;

  // Passed with each communicating operation. 0 is XLA's half an hour.
  rh_nanoseconds collective_timeout;
} rh_run_options;

// What the pointers lead to must outlive the executor.
typedef struct rh_executor_spec {
  rh_program *program;
  rh_run_id run_id;
  rh_run_options options;
  rh_process *process;
  rh_device *device;
  const rh_region *buffers; // this device's, whole, in the job's order
  rh_result *result;
  rh_budget *budget;
} rh_executor_spec;

// The process owns the executor. RH_INTERNAL if the job's assignment lacks the device.
rh_status rh_executor_create(const rh_executor_spec *spec, rh_executor **executor);

// Keeps `executor` from starting until `earlier` has finished.
rh_status rh_executor_run_after(rh_executor *executor, rh_executor *earlier);

typedef enum rh_wait_kind {
  RH_WAIT_NOTHING,  // it can be resumed now
  RH_WAIT_FINISHED, // the program has ended and its streams are empty
  RH_WAIT_PROGRAM,  // a program that it runs after
  RH_WAIT_GPU_LOCK,
  RH_WAIT_LOCAL_RANKS, // the other devices of this process, to acquire a clique with them
  RH_WAIT_CLIQUE_LOCK,
  RH_WAIT_CREATE, // every rank of a new clique
  RH_WAIT_SPLIT,  // every rank of its parent
  RH_WAIT_STREAM,
  RH_WAIT_DEVICE,
  RH_WAIT_SLEEP,
  RH_WAIT_BARRIER,
  RH_WAIT_MUTEX,
  RH_WAIT_LAUNCH_QUEUE, // the rest arise only on virtual GPUs
  RH_WAIT_CONNECTION,
  RH_WAIT_TURN,     // of a schedule
  RH_WAIT_FOR_EVER, // its device is lost
} rh_wait_kind;

typedef struct rh_wait {
  rh_wait_kind kind;
  const char *name;   // of the program, clique, stream or mutex, if there is one
  const void *object; // the same for all who wait for one thing; a backend's is its completion
} rh_wait;

// Prepares, acquires, initializes and executes until the host would block or should yield, and says
// which in `wait`. After any wait but RH_WAIT_NOTHING the backend's `wake` says when to call again.
// A failure ends the executor.
rh_status rh_executor_resume(rh_executor *executor, rh_wait *wait);

const rh_cliques *rh_executor_cliques(const rh_executor *executor);

RH_END_DECLARATIONS

#endif
