// The engine: virtual GPUs, run as a discrete-event simulation on one thread. The mock adds bytes
// to it and the simulator adds time. It knows no executor; hooks.h has all that it calls outwards.
//
// DEFINITIONS
//
//   host    A CPU thread that enqueues work on one device. Its clock may run ahead of the engine's.
//   queue   A list of launches that run in turn. Each stream has one, and so has each communicator.
//   call    One operation: a kernel, a wait for an event, or one rank's side of a transfer.
//   launch  The calls that start together, as one kernel does: one call, or those of a group.
//   match   The calls of all ranks that make one transfer.
//   fence   A point in a stream, which is passed when all the work before it has finished.
//   task    Something that is due at a time. The event queue runs tasks in order of time.
//
// A folded run (runtime/fold/fold.h) has only one device of each class. One clique then stands for
// a class of groups, and has a position for each class of devices in them. Ranks stay the job's.
//
// THE LIFE OF ONE CALL
//
//                    | rh_launch_call, rh_launch_kernel, rh_launch_wait
//                    v
//                 CREATED
//                    | rh_launch_enqueue, at once or from rh_group_end
//                    v
//                  QUEUED
//                    | start, once the launch is first on all its queues
//                    v
//       +-------- STARTED ---------------------------+
//       |            | rh_match_arrive               |
//       |            v                               |
//       |         WAITING ---------------------+     | its communicator is aborted
//       |            | rh_match_begin, once    |     |
//       | a kernel   v every rank has started  | rh_match_withdraw, rh_eager_send_offer
//       +------>  RUNNING                      v     v
//         or a       | rh_match_end,        rh_call_cut_short
//         wait       | rh_kernel_end, end_wait    |
//                    v                            |
//                 FINISHED <----------------------+
//                    | retire, from the rh_call_finish of the launch's last call
//                    v
//                  FREED
//
// A call that never gets from QUEUED or WAITING is part of a deadlock. The calls of a lost device
// stay where they are. A match whose calls disagree never begins, and ends the run.
//
// INVARIANTS
//
//   (1) A launch starts only when it is first on the queue of every stream and communicator that
//       its calls use, and it stays first until its last call has finished.
//   (2) A call finishes once, and only after it has started.
//   (3) Each position of a match is taken by at most one call, and a transfer begins only when all
//       are taken by calls that agree.
//   (4) A fence is passed once, and lives while it has a reference. A stream holds one reference to
//       each of its fences that it has not reached.
//   (5) A host's `pending` counts its launches that have not been freed, and its `busy_streams`
//       counts its streams whose queue is not empty.
//   (6) A device's `queue_entries` counts the launches that hold an entry of its launch queue.
//   (7) Under `starts_on_time`, no work starts before the time that the event queue has reached,
//       unless a host has waited for a connection.
//   (8) A launch's `queues_blocking` counts its queues on which it is not first.
//
// RH_INVARIANT asserts them by number. rh_engine_check_invariants holds the whole state to (5), (6)
// and (8), which a sanitizer build does whenever the event queue has run empty.
#ifndef RH_MOCK_ENGINE_ENGINE_H
#define RH_MOCK_ENGINE_ENGINE_H

#include <assert.h>

#include "base/map.h"
#include "base/units.h"
#include "mock/engine/critical_path.h"
#include "mock/engine/event_queue.h"
#include "mock/engine/hooks.h"
#include "rehearse/conditions.h"
#include "runtime/fold/fold.h"

#define RH_INVARIANT(number, condition) assert((condition) && "engine invariant " #number)

typedef struct rh_queue {
  struct rh_queue_entry *first;
  struct rh_queue_entry *last;
  rh_caused_time free_since; // valid while the queue is empty
  uint32_t first_in_group;   // in rh_group_end, 1 + the position of its first call there; else 0
} rh_queue;

typedef enum rh_device_health {
  RH_DEVICE_ALIVE,
  RH_DEVICE_KILLED, // its peers can notice, since its sockets are closed
  RH_DEVICE_FROZEN,
} rh_device_health;

typedef struct rh_virtual_device {
  rh_device base;
  RH_VECTOR(rh_virtual_host *) hosts;
  void *model;            // the timing model's own data
  rh_queue calls;         // shared by all its communicators, if kernels cannot overlap
  uint64_t queue_entries; // of the launch queue, which its hosts share
  uint32_t number;        // in the order opened
  rh_device_health health;
} rh_virtual_device;

struct rh_virtual_stream {
  rh_stream base;
  rh_device_id device;
  uint32_t index; // among its host's streams
  void *model;    // the same as its device's
  rh_queue queue;
  uint64_t mark; // for walks over the streams; the engine never reads it
};

struct rh_virtual_event {
  rh_event base;
  rh_fence *fence; // of the latest record, or NULL
  uint32_t number; // counts from 1, in the order first recorded
};

typedef enum rh_issue_stage {
  RH_HOST_ISSUING,
  RH_HOST_STARTING,   // it waits for its turn on the device
  RH_HOST_ACQUIRING,  // it makes its communicators, ahead of its first call
  RH_HOST_ISSUED_ALL, // it will make no further call
} rh_issue_stage;

// What a host is blocked on. The kind is RH_WAIT_NOTHING if it could go on.
typedef struct rh_blocked_on {
  rh_wait_kind kind;
  const char *name;   // of the clique or the mutex, or NULL
  const void *object; // the same for all who wait for one thing; for an engine call, its completion
  rh_site site;       // has no location before a program's first call and after its last
} rh_blocked_on;

typedef struct rh_polling {
  rh_nanoseconds last_sync;
  uint32_t idle_syncs; // in a row, with no time passing
} rh_polling;

struct rh_virtual_host {
  rh_host base;
  rh_engine *engine;
  const rh_host_callbacks *callbacks;
  rh_caused_time clock;
  uint32_t pending;
  uint32_t busy_streams;
  uint32_t number; // in the order created
  bool is_in_graph;
  bool is_finished;
  bool is_connecting;
  rh_call *group;      // the calls of its open group, linked by `sibling`
  rh_call **group_end; // NULL if no group is open
  RH_VECTOR(rh_virtual_stream *) streams;

  // The engine call that it is blocked in.
  rh_completion *completion;
  rh_task timer;
  RH_VECTOR(rh_fence *) fences;
  struct rh_barrier_round *barrier;
  RH_VECTOR(struct rh_pending_connect) connects;
  rh_nanoseconds connecting_since;
  rh_polling polling;

  // The host's owner keeps these, at the latest in its `refresh` callback.
  const char *name; // tells it from the other hosts of its device
  rh_issue_stage stage;
  bool may_abort;
  rh_blocked_on blocked_on;
};

struct rh_virtual_communicator {
  rh_communicator base;
  struct rh_virtual_clique *clique;
  const rh_fold_member *member; // NULL unless the run is folded
  rh_queue *queue;              // its own, or its device's
  rh_queue own_queue;
  rh_call *inbox; // the calls that wait between it and one sender; others are in `messages`
  int32_t inbox_sender;
  uint32_t split_count;      // joined so far
  uint64_t collective_count; // started so far
  uint32_t transfers;        // that were deferred and have since begun
  bool is_aborted;

  // See connections.h.
  bool has_permuted;
  uint8_t algorithms; // that may be connected, as `1U << algorithm`
  uint8_t connect_rounds;
  int32_t latest_peers[2];         // of a receive and of a send, plus 1
  rh_virtual_host *permute_sender; // that waits for this rank's first permute
};

// The communicators of all ranks that were created together, across processes.
typedef struct rh_virtual_clique {
  rh_clique_key key;
  rh_virtual_communicator *ranks; // by position, which is the rank unless the run is folded
  uint32_t size;
  const rh_folded_group *folded; // or NULL
  rh_pool matches;

  uint32_t ranks_connecting[RH_ALGORITHM_COUNT]; // that have come to each round of connecting
  bool has_aborted_rank;

  uint32_t splits_done;
  uint32_t ranks_in_split;                   // that have joined the next one
  RH_VECTOR(struct rh_comm_init *) children; // complete, and waiting for the parent's other ranks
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

  // The time that a launch costs its host. NULL stands for a whole graph, or a dropped call.
  rh_nanoseconds (*launch_time)(const rh_engine *engine, const rh_call *launch);

  // Sets the call's `duration`, and its `share` if the model needs that.
  void (*price_kernel)(const rh_engine *engine, const rh_operation *operation, rh_call *call);

  // Each schedules a task that leads to rh_kernel_end or rh_match_end.
  rh_status (*begin_kernel)(rh_engine *engine, rh_call *call);
  rh_status (*begin_transfer)(rh_engine *engine, rh_match *match);

  bool (*share_memory)(const rh_engine *engine, const rh_device_list *devices);

  // Runs a job with no hosts or queues on an open engine, or fails if it cannot. It may be NULL.
  rh_status (*run_compiled)(rh_engine *engine, const rh_job *job, const rh_run_options *options);

  // Tells apart the devices that the model would treat differently, before a folded run. May be
  // NULL.
  rh_status (*color)(const rh_engine *engine, rh_fold *fold);
} rh_timing_model;

// All that lasts from rh_engine_open to rh_engine_close.
typedef struct rh_engine_state {
  rh_backend_setup setup;
  rh_assumptions assumed;
  const rh_fold *fold; // or NULL
  rh_arena arena;
  rh_event_queue event_queue;
  rh_nanoseconds now;          // of the task that is running
  rh_nanoseconds epoch;        // the start of the run, on this machine's clock
  rh_status failure;           // of a function that cannot return one; it ends the current task
  rh_task *before_time_passes; // runs whenever no task of this time is left, or NULL
  rh_task *last_of_moment;     // runs once after that, if it has added none; or NULL
  rh_critical_path critical_path;
  void *model; // the timing model's own data

  rh_observer *observers;
  void (*prefetch)(const rh_engine *engine, const rh_task *task); // or NULL
  rh_status (*take_launch)(rh_engine *engine, rh_call *launch);   // in place of the queues, or NULL

  // The model may set both, to hear when the calls of a launch start, and when all have finished.
  rh_status (*calls_started)(rh_engine *engine, rh_call *launch);
  rh_status (*calls_finished)(rh_engine *engine, rh_call *launch);

  bool watches_groups;     // each launch of a group that spans streams goes to `launch_enqueued`
  bool keeps_all_operands; // even those of buffers that have no memory
  bool defers_work;        // observers are asked before a launch starts or a transfer begins
  bool starts_on_time;

  rh_map devices; // by id
  RH_VECTOR(rh_virtual_device *) lost_devices;
  RH_VECTOR(rh_virtual_host *) hosts;
  size_t unfinished_hosts;
  uint32_t event_count;
  rh_virtual_host *running; // or NULL

  rh_map matches;               // collectives that lack a rank, by clique and number
  rh_map messages;              // waiting sends or receives, by receiver and sending rank
  rh_map mailboxes;             // eager messages, likewise
  rh_map comm_inits;            // by clique id or parent, and by each completion that waits for one
  rh_map barriers;              // by key
  const rh_match *disagreement; // the first match whose calls differ, complete or not
  struct {
    bool are_lazy;
    rh_map pairs;                // by sender and receiver
    rh_nanoseconds latest_delay; // the end of the latest wait for one during which time passed
    bool have_changed_times;
  } connections;

  RH_VECTOR(struct rh_group_member) group; // scratch for rh_group_end
  struct {
    rh_pool calls, operands, extras, fences, pairs, eager_messages;
    rh_pool eager_data[64]; // by the logarithm of the size
  } pools;
} rh_engine_state;

struct rh_engine {
  rh_backend backend;
  rh_collectives collectives;
  rh_context *context;
  rh_timing_model model;
  uint8_t type_sizes[RH_TYPE_COUNT];
  rh_engine_state state;
  uint64_t clique_id_count;
  rh_clique_id clique_id; // the id callback's latest answer
};

// The engine must not move afterwards.
void rh_engine_init(rh_engine *engine, rh_context *context, const rh_timing_model *model);

// Close the engine even if opening it fails.
rh_status rh_engine_open(rh_engine *engine, const rh_backend_setup *setup, rh_assumptions assumed);
void rh_engine_close(rh_engine *engine);

// Observers are told of each event in the order added.
void rh_engine_observe(rh_engine *engine, rh_observer *observer, const rh_observer_hooks *hooks);

rh_status rh_engine_open_device(rh_engine *engine, rh_device_id id, rh_virtual_device **device);

// NULL if it was never opened.
rh_virtual_device *rh_engine_device(const rh_engine *engine, rh_device_id id);

// Its hosts count as finished, and nothing more starts or ends on its streams.
rh_status rh_engine_lose_device(rh_engine *engine, rh_virtual_device *device,
                                rh_device_health health);

// A device of the list that was killed, or NULL.
const rh_virtual_device *rh_engine_find_killed(const rh_engine *engine,
                                               const rh_device_list *devices);

rh_status rh_stream_create(rh_host *host, const char *name, rh_stream **stream);
rh_status rh_event_create(rh_host *host, rh_event **event);

// Runs tasks until none is left, or the run has stopped.
rh_status rh_engine_run_tasks(rh_engine *engine);

// Runs up to that many tasks of an engine that has no hosts, and so needs nothing between them.
rh_status rh_engine_run_plain_tasks(rh_engine *engine, uint32_t most);

// Fails once the run has used up its real time.
rh_status rh_engine_check_time(const rh_engine *engine);

// Adds the calls that never finished to the result.
rh_status rh_engine_record_unfinished(rh_engine *engine);

// Call it between tasks.
void rh_engine_check_invariants(const rh_engine *engine);

extern const rh_collectives_table rh_virtual_collectives;

static inline rh_engine *rh_engine_of(const rh_host *host) {
  return ((const rh_virtual_host *)host)->engine;
}

static inline rh_virtual_host *rh_virtual_host_of(const rh_stream *stream) {
  return (rh_virtual_host *)stream->host;
}

static inline rh_virtual_device *rh_virtual_device_of(const rh_virtual_host *host) {
  return (rh_virtual_device *)host->base.device;
}

static inline uint32_t rh_position_in_clique(const rh_virtual_communicator *communicator) {
  return communicator->member ? communicator->member->position
                              : (uint32_t)communicator->base.rank.value;
}

// The position in its clique of the peer that a send, a receive or a permute names.
static inline uint32_t rh_position_of_peer(const rh_virtual_communicator *own, rh_thunk_kind kind,
                                           rh_rank peer) {
  return own->member ? rh_fold_channel_of(own->member, kind, peer)->position : (uint32_t)peer.value;
}

// The way of the messages from one rank to another.
typedef struct rh_route {
  rh_virtual_communicator *receiver;
  int32_t sender; // its rank or, in a folded run, the route of its channel
} rh_route;

static inline rh_route rh_route_of(rh_virtual_communicator *own, rh_thunk_kind kind, rh_rank peer) {
  const bool sends = kind == RH_THUNK_SEND;
  if (!own->member)
    return sends ? (rh_route){&own->clique->ranks[peer.value], own->base.rank.value}
                 : (rh_route){own, peer.value};
  const rh_channel *channel = rh_fold_channel_of(own->member, kind, peer);
  return (rh_route){sends ? &own->clique->ranks[channel->position] : own, channel->route};
}

static inline bool rh_device_is_lost(const rh_device *device) {
  return ((const rh_virtual_device *)device)->health != RH_DEVICE_ALIVE;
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

// The time to record for something that happens at `time`. The mock records this machine's clock.
static inline rh_nanoseconds rh_engine_stamp(const rh_engine *engine, rh_nanoseconds time) {
  return engine->model.clock == RH_CLOCK_HOST ? rh_monotonic_time() - engine->state.epoch : time;
}

// A kernel or a transfer begins. A host that waited for a connection may have enqueued it too late
// to share links with the work of its time.
static inline void rh_engine_note_start(rh_engine *engine, rh_nanoseconds start) {
  rh_engine_state *state = &engine->state;
  RH_INVARIANT(7, start >= state->event_queue.latest || !state->starts_on_time ||
                      state->connections.latest_delay);
  state->connections.have_changed_times |= start < state->connections.latest_delay;
}

#endif
