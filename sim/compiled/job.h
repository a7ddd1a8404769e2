// A compiled job: all that a job's hosts will enqueue and wait for, worked out before any time
// passes.
//
// DEFINITIONS
//
//   step     One thing that a host does, with its arguments evaluated.
//   code     A device's steps. It names peers only by port, so devices that act alike share it.
//   port     A device's number for one of its routes or cliques.
//   route    The messages from one rank of a clique to another, which meet in order.
//   meeting  A point at which hosts wait for each other.
//   price    The cost of one kind of transfer between given devices, and its load on each link.
//
// If folded, it has one device of each class, and one clique or route for a class of
// them.
#ifndef RH_SIM_COMPILED_JOB_H
#define RH_SIM_COMPILED_JOB_H

#include "mock/engine/call.h"
#include "sim/model/simulation.h"

// The compiled job gives up by failing, and the engine then runs the job and says what is wrong
// with it.
#define RH_DECLINE(why) RH_FAIL(RH_UNIMPLEMENTED, "%s", why)

// All that decides whether calls may meet, and what their transfer costs. It is interned.
typedef struct rh_compiled_terms {
  rh_signature signature;  // a receive's kind is RH_THUNK_SEND
  rh_nanoseconds duration; // a kernel's, or the one given for a transfer, or RH_NEVER
  uint64_t bytes;
  rh_gpu_share share; // a kernel's
  const char *label;
} rh_compiled_terms;

// The ops that the result does not keep, until they are added to its totals.
typedef struct rh_compiled_tally {
  uint64_t calls;
  double time;
  double waiting;
  rh_nanoseconds shortest;
  rh_nanoseconds longest;
} rh_compiled_tally;

// What the ops of a step have in common. It is interned.
typedef struct rh_compiled_work {
  const rh_thunk *thunk;
  const rh_compiled_terms *terms;
  const char *stream;
  uint32_t ranks;
  uint32_t thunk_index;

  // A call is launched at the end of its group, so it keeps the turns of the loops inside that.
  uint64_t ended_loops;
  uint32_t iterations[RH_SITE_LOOPS];

  // The rest is no part of its identity.
  rh_compiled_tally tally;
  uint64_t peer_calls; // 1 if it has other ranks
} rh_compiled_work;

typedef enum rh_step_kind {
  // Launches.
  RH_STEP_KERNEL,
  RH_STEP_WAIT,  // for the event `index`
  RH_STEP_CALLS, // the next `index` steps

  // Calls, on the port `index`.
  RH_STEP_SEND,
  RH_STEP_RECEIVE,
  RH_STEP_COLLECTIVE,

  RH_STEP_RECORD, // the event `index`
  RH_STEP_DELAY,  // it only costs the host time
  RH_STEP_LOOP,   // loop `depth` begins at `turn`
  RH_STEP_REPEAT, // it goes back `index` steps, unless that was `turn`
  RH_STEP_END,

  // The rest are the host's own. These two surround an op.
  RH_STEP_BEGIN_OP,
  RH_STEP_END_OP,
  RH_STEP_SYNC_STREAM,
  RH_STEP_SYNC_DEVICE,
  RH_STEP_SLEEP,
  RH_STEP_MEET, // at the device's meeting `index`, which all leave at the latest clock

  // A host comes to a meeting, and waits for the others. That can hang, but moves no clock.
  RH_STEP_ARRIVE,
  RH_STEP_AWAIT,
} rh_step_kind;

// It has no padding, so steps can be compared as bytes.
typedef struct rh_step {
  uint8_t kind;
  union {
    uint8_t depth;
    bool spans_streams; // of calls
  };
  uint16_t stream;
  uint32_t index;
  union {
    rh_nanoseconds host_time; // of a launch, a delay or a sleep
    int64_t turn;
    uint64_t queue; // of a call's communicator
  };
  union {
    rh_compiled_work *work;
    uint64_t channels; // of calls, if the GPUs are shared
  };
} rh_step;

typedef struct rh_compiled_code {
  const rh_step *steps;
  const rh_step *host_end; // from here on, no step is the host's own
  uint32_t streams;
  uint32_t events;
  uint32_t queues;
  uint32_t loop_depth; // the deepest
  uint32_t most_calls; // in one launch
  double ops;
  bool shares_queues; // between streams
} rh_compiled_code;

typedef struct rh_compiled_clique {
  const rh_device_list *devices;
  const rh_folded_group *folded; // or NULL
  uint32_t size;                 // how many calls make a match

  // In a run: the matches that lack a rank, and the one that `joiner` has joined last.
  struct rh_compiled_match *first;
  struct rh_compiled_match *joined;
  const struct rh_compiled_stream *joiner;
} rh_compiled_clique;

typedef struct rh_compiled_route {
  // In a run: the sends or the receives that wait, and what the latest messages have in common.
  struct rh_compiled_call *first;
  struct rh_compiled_call *last;
  const rh_compiled_work *send;
  const rh_compiled_work *receive;
  const struct rh_price *price;
  uint64_t messages;
  const rh_compiled_terms *terms; // of the price

  rh_device_id from;
  rh_device_id to;
  const rh_fold_member *sender; // NULL unless the job is folded
  uint32_t weight;              // how many routes it stands for
} rh_compiled_route;

typedef struct rh_compiled_meeting {
  uint32_t size;

  // In a run.
  uint32_t arrived;
  rh_caused_time latest;
  struct rh_compiled_host *waiters;
} rh_compiled_meeting;

typedef struct rh_compiled_port {
  union {
    rh_compiled_route *route;
    rh_compiled_clique *clique;
  };
  rh_rank rank;   // in the clique
  rh_rank target; // of a permute
} rh_compiled_port;

typedef struct rh_compiled_device {
  rh_device_id id;
  uint32_t weight; // how many devices it stands for
  rh_sim_device *model;
  const rh_compiled_code *code; // NULL if it runs no program
  const rh_compiled_port *ports;
  rh_compiled_meeting *const *meetings;
} rh_compiled_device;

typedef struct rh_compiled_job {
  const rh_job *job;
  rh_engine *engine; // open, with no hosts; it has the event queue, the links and the result
  rh_arena arena;
  const rh_fold *fold;         // or NULL
  rh_compiled_device *devices; // by flattened id, or by class
  uint32_t device_count;
  RH_VECTOR(rh_compiled_work *) work;
  RH_VECTOR(rh_compiled_clique *) cliques;
  RH_VECTOR(rh_compiled_route *) routes;
  RH_VECTOR(rh_compiled_meeting *) meetings;
  uint64_t awaits; // how many RH_STEP_AWAIT all devices have
  struct {
    rh_map terms, work, labels, code, cliques, routes, meetings, prices;
  } known;
} rh_compiled_job;

// Each finds the compiled job's one copy, or makes it.
rh_status rh_compiled_intern_terms(rh_compiled_job *compiled, rh_compiled_terms terms,
                                   const rh_compiled_terms **interned);
rh_status rh_compiled_intern_work(rh_compiled_job *compiled, const rh_compiled_work *work,
                                  rh_compiled_work **interned);
rh_status rh_compiled_find_clique(rh_compiled_job *compiled, const rh_virtual_communicator *own,
                                  rh_compiled_clique **clique);
rh_status rh_compiled_find_route(rh_compiled_job *compiled, const rh_compiled_clique *clique,
                                 const rh_virtual_communicator *own, rh_thunk_kind kind,
                                 rh_rank peer, rh_compiled_route **route);
rh_status rh_compiled_find_meeting(rh_compiled_job *compiled, rh_key key, uint32_t size,
                                   rh_compiled_meeting **meeting);

// Makes `*terms` those of a transfer that has a call on `other` too. Declines if the engine would
// report the two calls.
rh_status rh_compiled_merge_terms(rh_compiled_job *compiled, const rh_compiled_terms **terms,
                                  const rh_compiled_terms *other);

#endif
