// The messages between a supervisor and its workers. All run one binary, so structs are sent as
// bytes.
//
//   worker      HELLO       GPUS READY      ARRIVE, OPS, PROGRESS... DONE        DATA
//   supervisor        JOB               GO        RELEASE...               READ        QUIT
//
// GO to DONE is one pass. Warm-ups are passes whose results are dropped.
#ifndef RH_WORKERS_PROTOCOL_H
#define RH_WORKERS_PROTOCOL_H

#include "backends/backends.h"
#include "base/arena.h"
#include "mock/lookalike/protocol/messages.h"
#include "real/nccl/features.h"
#include "real/timing.h"
#include "rehearse/outcome.h"
#include "sim/machine/machine.h"

typedef enum rh_message_kind {
  RH_MESSAGE_NONE,     // nothing came in time
  RH_MESSAGE_HELLO,    // rh_hello
  RH_MESSAGE_JOB,      // rh_job_config, the scenario, and the name and value of each setting
  RH_MESSAGE_GPUS,     // the rh_gpu_uuid of each that it takes, unless GPUs are shared or faked
  RH_MESSAGE_READY,    // JSON: versions and hardware
  RH_MESSAGE_GO,       // the epoch
  RH_MESSAGE_ARRIVE,   // rh_real_rendezvous
  RH_MESSAGE_RELEASE,  // likewise
  RH_MESSAGE_OPS,      // rh_wire_op...
  RH_MESSAGE_PROGRESS, // rh_wire_progress...
  RH_MESSAGE_DONE,     // the rh_time_span of its work
  RH_MESSAGE_READ,     // rh_read_request
  RH_MESSAGE_DATA,
  RH_MESSAGE_QUIT,
  RH_MESSAGE_FAILED, // an rh_failure_header and a text, at any time
  RH_MESSAGE_LOST,   // a text; generated for a worker that has died

  // Between the processes that mpirun or srun started.
  RH_MESSAGE_SPAWN, // rh_worker_request
  RH_MESSAGE_STOP,
  RH_MESSAGE_STOPPED,
  RH_MESSAGE_END,
  RH_MESSAGE_COMMAND, // rank 0's, so that a rank with another does its own work
  RH_MESSAGE_EXIT,    // an exit status: rank 0's, each other's, and then the whole job's
  RH_MESSAGE_OFFER,   // these four divide a sweep; see sweep/ranks.h
  RH_MESSAGE_MEMBER,
  RH_MESSAGE_EVENTS,
  RH_MESSAGE_MEMBER_DONE,
} rh_message_kind;

typedef struct rh_failure_header {
  rh_code code;
  rh_reason reason;
  uint32_t line; // of the scenario, or 0
} rh_failure_header;

// A larger payload goes in parts.
#define RH_LARGEST_PART (16 << 20)

typedef struct rh_message {
  uint32_t kind;
  uint32_t worker;
  uint64_t size;
  char payload[]; // followed by a NUL
} rh_message;

// The job that a new worker is started for.
typedef struct rh_worker_request {
  rh_backend_id backend;
  uint32_t device_count;              // the whole job's
  rh_server_address lookalike_server; // that its workers on one node share
} rh_worker_request;

typedef struct rh_hello {
  int32_t gpu_count;
  bool is_lookalike;
  rh_nccl_features features;
} rh_hello;

typedef struct rh_job_config {
  uint32_t worker_count;
  bool splits_processes; // each device has a worker, whatever `processes` says
  bool shares_gpu;
  rh_clock clock;
  rh_limits limits;
  rh_timing_policy timing;
  rh_nccl_settings nccl;
  rh_machine machine; // only its parameters: the pointers are NULL
  uint64_t source_size;
} rh_job_config;

#define RH_NO_THUNK UINT32_MAX

typedef struct rh_wire_site {
  uint32_t thunk;
  uint32_t iterations[RH_SITE_LOOPS];
} rh_wire_site;

typedef struct rh_wire_op {
  rh_wire_site site;
  rh_device_id device;
  uint32_t ranks;
  uint32_t is_on_stream;
  uint64_t bytes;
  rh_nanoseconds enqueued;
  rh_nanoseconds started;
  rh_nanoseconds finished;
} rh_wire_op;

typedef struct rh_wire_progress {
  rh_device_id device;
  uint32_t program;
  uint32_t stage; // an rh_host_stage
  rh_wire_site enqueued;
  rh_wire_site current;
} rh_wire_progress;

typedef struct rh_read_request {
  uint32_t flattened_id;
  uint32_t buffer;
  uint64_t offset;
  uint64_t count;
} rh_read_request;

// The caller frees it. NULL if memory has run out. A NULL payload is left zeroed.
rh_message *rh_message_create(rh_message_kind kind, uint32_t worker, const void *payload,
                              size_t size);

// Both are false if the other end has gone.
bool rh_message_write(int socket, rh_message_kind kind, uint32_t worker, const void *payload,
                      size_t size);
bool rh_message_read(int socket, rh_message **message);

#endif
