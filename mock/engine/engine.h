// Virtual GPUs. Hosts, streams and communicators are separate queues, as on a real one, and all of
// them are driven from one loop. The mock adds bytes to them, and the simulator adds time.
#ifndef RH_MOCK_ENGINE_ENGINE_H
#define RH_MOCK_ENGINE_ENGINE_H

#include "base/map.h"
#include "base/units.h"
#include "mock/checkers/interval_map.h"
#include "mock/engine/critical_path.h"
#include "mock/engine/event_queue.h"
#include "rehearse/collectives.h"
#include "runtime/run_mode.h"

typedef struct rh_call rh_call;
typedef struct rh_fence rh_fence;
typedef struct rh_match rh_match;

// Work that runs strictly in turn: a stream's, or that of one rank of a communicator.
typedef struct rh_queue {
  struct rh_queue_entry *first;
  struct rh_queue_entry *last;
  rh_caused_time free_since; // while it is empty
  rh_call *grouped;          // while a group is being launched, its first call on this queue
} rh_queue;

typedef struct rh_virtual_device {
  rh_device base;
  RH_VECTOR(struct rh_virtual_host *) hosts;
  void *model;    // for the model's own use
  rh_queue calls; // of all its communicators, if kernels cannot overlap
  struct rh_vector_clocks *ordering;
  rh_interval_map **holes;        // by buffer
  struct rh_roundings *roundings; // likewise
  uint64_t queue_entries;         // in the launch queue, which its hosts share
  bool has_pending_fault;         // a fault may stop it
  bool has_named_fault;           // one that comes before a thunk
  bool has_timed_fault;           // one that waits for a turn; see mock/schedule/deferral.h
  const rh_fault *loss;           // the one that has stopped it
} rh_virtual_device;

typedef struct rh_virtual_stream {
  rh_stream base;
  rh_device_id device;
  uint32_t index; // among its host's
  void *model;    // its device's
  rh_queue queue;
  uint64_t *clock; // see mock/checkers/vector_clock.h
  uint64_t visit;  // see mock/schedule/persistent_set.h
} rh_virtual_stream;

typedef struct rh_virtual_event {
  rh_event base;
  rh_fence *fence; // of the latest record
  uint64_t *clock;
} rh_virtual_event;

typedef struct rh_virtual_host {
  rh_host base;
  rh_engine *engine;
  rh_caused_time clock; // its own, which runs ahead of the engine's while it enqueues
  uint32_t pending;     // launches that have not finished
  uint32_t busy_streams;
  bool is_in_graph;
  bool is_throttled; // by too many pending launches
  bool awaits_hosts; // in a barrier, or for a clique
  bool is_urgent;    // it does, and could start work as soon as they come
  bool is_listed;    // by the throttle
  bool is_finished;
  rh_call *group;      // the calls of an open one, linked by `sibling`
  rh_call **group_end; // NULL if none is open
  rh_task resume;
  RH_VECTOR(rh_virtual_stream *) streams;
  struct rh_lookahead *lookahead;
  struct rh_gate *gate; // or NULL
  uint64_t *known;      // its clocks, or NULL if no buffer can race across streams
  uint32_t timeline;
  uint32_t number; // in the order made: by program, and then by place in the assignment
  RH_VECTOR(struct rh_memory_access) touches; // of calls that are yet to be launched
  uint64_t draws;                             // of jitter
  uint32_t idle_syncs;                        // in a row, with no time passing
  rh_nanoseconds last_sync;

  // What it is blocked in.
  rh_completion *completion;
  rh_task alarm;
  RH_VECTOR(rh_fence *) fences;
  struct rh_barrier_round *meeting;
} rh_virtual_host;

typedef struct rh_virtual_communicator {
  rh_communicator base;
  struct rh_virtual_clique *clique;
  rh_queue *queue; // its own, or its device's
  rh_queue own_queue;
  rh_call *inbox; // the calls that wait between it and one sender; others are in `messages`
  int32_t inbox_sender;
  uint32_t split_count;      // joined so far
  uint64_t collective_count; // started so far
  uint32_t transfers;        // that have had their turn; see mock/schedule/deferral.h
  bool is_aborted;

  // See connections.h.
  bool has_permuted;
  uint8_t algorithms; // that may be connected, as `1U << algorithm`
  uint8_t connect_rounds;
  int32_t latest_peers[2];         // of a receive and of a send, plus 1
  rh_virtual_host *permute_sender; // that waits for this rank's first permute
} rh_virtual_communicator;

// One making of a clique: all its ranks, across processes.
typedef struct rh_virtual_clique {
  rh_clique_key key;
  rh_virtual_communicator *ranks;
  rh_pool matches;

  uint32_t ranks_connecting[RH_ALGORITHM_COUNT]; // that have come to each round of connecting
  bool has_aborted_rank;

  uint32_t splits_done;
  uint32_t ranks_in_split;                   // that have joined the next one
  RH_VECTOR(struct rh_comm_init *) children; // whole, and waiting for the other ranks
} rh_virtual_clique;

// What tells the mock from the simulator.
typedef struct rh_timing_model {
  const char *name;
  rh_clock clock;
  bool holds_values;
  const void *machine;

  // These three may be NULL. `conclude` follows each drive.
  rh_status (*open)(rh_engine *engine);
  rh_status (*open_device)(rh_engine *engine, rh_virtual_device *device);
  rh_status (*conclude)(rh_engine *engine);

  // On the host. A NULL launch stands for a whole graph, or a call that is dropped.
  rh_nanoseconds (*launch_time)(const rh_engine *engine, const rh_call *launch);
  rh_nanoseconds (*kernel_time)(const rh_engine *engine, const rh_operation *operation);

  // Each schedules a task that leads to rh_kernel_end or rh_match_end.
  rh_status (*begin_kernel)(rh_engine *engine, rh_call *call);
  rh_status (*begin_transfer)(rh_engine *engine, rh_match *match);

  bool (*share_memory)(const rh_engine *engine, const rh_device_list *devices);
} rh_timing_model;

typedef enum rh_throttle_policy {
  RH_THROTTLE_ANY_HOST,      // no time is being predicted
  RH_THROTTLE_GUARDED_HOSTS, // see mock/throttle/lookahead.h
  RH_THROTTLE_NO_HOST,       // the order in which they act decides times
} rh_throttle_policy;

// See mock/throttle/throttle.h.
typedef struct rh_throttle {
  rh_throttle_policy policy;

  // How many pending launches hold a host back: if all its streams have work, and if not.
  uint32_t window;
  uint32_t wide_window;

  uint32_t urgent_hosts;
  bool is_lifted; // for their sake
  bool is_hang_certain;
  uint64_t hang_check_at;              // pending launches of one host
  RH_VECTOR(rh_virtual_host *) listed; // those that are held back, among others
  rh_map lookaheads;                   // by job
} rh_throttle;

// All that lasts from `open` to `close`.
typedef struct rh_engine_state {
  rh_backend_setup setup;
  rh_arena arena;
  rh_event_queue event_queue;
  rh_nanoseconds now;   // of whatever is running
  rh_nanoseconds epoch; // on this machine's clock
  rh_status failure;    // of a call that cannot return one
  rh_critical_path critical_path;
  void *model; // for the model's own use
  rh_virtual_host *running;
  rh_task *last_of_moment; // runs once no other task of this time is left, or NULL
  rh_throttle throttle;

  rh_map devices; // by id
  RH_VECTOR(rh_virtual_host *) hosts;
  size_t unfinished_hosts;

  rh_map matches;    // collectives by clique and number
  rh_map messages;   // waiting sends or receives, by receiver and sending rank
  rh_map formations; // by clique id or parent, and by each completion that waits for one
  rh_map barriers;   // by key
  rh_map crossings;  // pairs of thunks already reported
  const rh_match *disagreement;

  rh_assumptions assumed;
  bool has_begun;
  bool has_losses;
  bool stretches_kernels;
  bool finds_races;
  bool follows_holes;
  bool follows_rounding;
  bool is_reference; // as its experiment is
  struct {
    bool are_lazy;
    rh_map pairs;                // by sender and receiver
    rh_nanoseconds latest_delay; // the end of the latest wait for one during which time passed
    bool have_changed_times;
  } connections;
  rh_map mailboxes; // by receiver and sending rank
  rh_map clocks;    // of locks and communicators, by those and the device's ordering
  RH_VECTOR(struct rh_hole_edit) hole_edits;
  rh_interval_map holes_of_result;
  struct rh_roundings *rounded; // of a result
  struct {
    rh_map drafts;
    RH_VECTOR(struct rh_finding_builder *) pending;
    uint32_t counts[RH_FINDING_KIND_COUNT];
  } hazards;
  struct {
    rh_map processes;
    RH_VECTOR(rh_enabled_action) waiting;
    RH_VECTOR(rh_enabled_action) due; // that are being let go
    size_t forks;
    rh_key state;
    uint64_t visits;
    uint64_t latest_set; // the visit that marked it
    bool may_fill_queue;
    bool orders_teardown;
    bool may_abort_beside_split;
    bool has_time_passed;
    uint64_t launches; // a hash of those that have had their turn
    rh_map deferred;
    rh_pool spare_deferred;
  } turns;

  rh_pool eager_messages;
  rh_pool eager_message_data[64]; // by the logarithm of its size
  rh_pool calls;
  rh_pool operands;
  rh_pool attachments;
  rh_pool fences;
  rh_pool pairs;
} rh_engine_state;

struct rh_engine {
  rh_backend backend;
  rh_collectives collectives;
  rh_context *context;
  rh_timing_model model;
  uint8_t type_sizes[RH_TYPE_COUNT];
  bool is_open;
  bool needs_warm_run; // after the latest drive; see the watcher's `warm_up`
  bool starts_connected;
  uint32_t fixed_window;   // lets a test choose the throttle's windows, unless it is 0
  uint64_t throttle_count; // of hosts that were held back, in all runs
  rh_engine_state state;
  uint64_t large_buffer_count;
  uint64_t clique_id_count;
  rh_clique_id clique_id; // the id callback's latest answer
};

// Registers its collectives, and the stub, under the model's name.
rh_status rh_engine_create(rh_context *context, const rh_timing_model *model, rh_backend **backend);

static inline rh_engine *rh_engine_of(const rh_host *host) {
  return ((const rh_virtual_host *)host)->engine;
}

static inline rh_virtual_host *rh_virtual_host_of(const rh_stream *stream) {
  return (rh_virtual_host *)stream->host;
}

static inline rh_status rh_engine_schedule(rh_engine *engine, rh_task *task, rh_nanoseconds time) {
  task->time = time;
  return rh_event_queue_add(&engine->state.event_queue, &engine->state.arena, task);
}

static inline bool rh_engine_has_stopped(const rh_engine *engine) {
  return engine->state.setup.result->outcome != RH_OUTCOME_COMPLETED;
}

static inline rh_status rh_refuse_if_aborted(const rh_communicator *communicator) {
  return ((const rh_virtual_communicator *)communicator)->is_aborted
             ? RH_FAIL(RH_FAILED_PRECONDITION, "the communicator was aborted")
             : RH_OK;
}

// What is recorded for something that happens at `time`: that, or for the mock this machine's
// clock.
static inline rh_nanoseconds rh_engine_stamp(const rh_engine *engine, rh_nanoseconds time) {
  return engine->model.clock == RH_CLOCK_HOST ? rh_host_time() - engine->state.epoch : time;
}

// NULL if it was never opened.
rh_virtual_device *rh_engine_device(const rh_engine *engine, rh_device_id id);

// Runs tasks until none is left, or the run has stopped.
rh_status rh_engine_run_tasks(rh_engine *engine);

// Fails once the run has used up its real time.
rh_status rh_engine_check_time(const rh_engine *engine);

// The backend table's `drive`.
rh_status rh_engine_drive(rh_backend *backend);

extern const rh_collectives_table rh_virtual_collectives;

#endif
