// The state of a compiled job's run. A host and each of its streams read the device's steps with a
// cursor of their own, so nothing is ever queued: a stream works out when the host enqueued its
// next launch.
//
// A cursor counts the launches of all streams that it has passed. A stream passes its own only when
// they have finished, so "all its work before launch n has finished" is "it has counted n".
#ifndef RH_SIM_COMPILED_CURSOR_H
#define RH_SIM_COMPILED_CURSOR_H

#include "runtime/result/result.h"
#include "sim/compiled/job.h"
#include "sim/network/priced_transfer.h"

typedef struct rh_compiled_cursor {
  const rh_step *step;
  rh_nanoseconds clock; // the host's, at that step
  uint64_t launches;
  int64_t *turns; // by depth
} rh_compiled_cursor;

// A point in a stream: it has counted that many launches.
typedef struct rh_stream_mark {
  struct rh_compiled_stream *stream;
  uint64_t launches;
} rh_stream_mark;

// A host's clock at the end of one of its waits. Its streams read these in turn.
typedef struct rh_resumption {
  struct rh_resumption *next;
  rh_caused_time clock;
  uint32_t readers; // the streams that have yet to go past it
} rh_resumption;

// A host or a stream. Its task runs when the mark that it waits for is reached.
typedef struct rh_compiled_actor {
  rh_task task;
  struct rh_compiled_actor *next_waiter;
  uint64_t awaited;
  rh_caused_time reached; // when that was
  rh_compiled_cursor cursor;
} rh_compiled_actor;

// A call that has started. A send holds its message's transfer, and the latest call a collective's.
typedef struct rh_compiled_call {
  struct rh_compiled_stream *stream;
  rh_compiled_work *work;
  rh_compiled_port port;
  rh_step_kind kind;
  struct rh_compiled_call *next;  // on its route, or of its match
  struct rh_compiled_call *first; // of a collective's calls
  rh_priced_transfer transfer;
} rh_compiled_call;

// What each call reads lies together, from the actor's cursor on.
typedef struct rh_compiled_stream {
  rh_compiled_actor actor;
  rh_caused_time start; // of its launch; or, until it has one, the end of the last
  rh_caused_time end;   // of the launch's calls so far
  uint32_t unfinished;
  uint16_t index;
  bool is_blocked; // it has come to a wait that the host is in, or has yet to reach
  bool shares_queues;
  bool is_dropped; // the result keeps no more of its ops, and they are tallied
  bool shares_gpu;
  uint32_t weight; // its device's
  rh_sim_device *model;
  rh_compiled_actor *waiters;
  const rh_step *bound; // the launch that `calls` stand for
  const rh_step *after_bound;
  rh_compiled_call *calls;
  rh_compiled_call *calls_end;
  uint64_t peer_calls; // these two tally its calls that had other ranks
  double waiting;
  struct rh_compiled_host *host;
  rh_running_kernel *kernel; // or NULL
  rh_resumption *resumption;
  rh_stream_mark *events; // the latest record of each
  rh_stream_mark *queues; // the end of the latest launch on each
} rh_compiled_stream;

typedef struct rh_compiled_host {
  rh_compiled_actor actor;
  const rh_compiled_device *device;
  rh_compiled_stream *streams;
  rh_caused_time *queues_free;
  rh_resumption *resumption; // the latest
  rh_path_node *cause;       // of its clock
  rh_nanoseconds op_start;
  rh_polling polling;
  struct rh_compiled_host *next_at_meeting;
} rh_compiled_host;

typedef struct rh_compiled_run {
  rh_compiled_job *compiled;
  rh_engine *engine;
  rh_simulation *sim;
  rh_result *result;
  rh_critical_path *path;
  rh_path_node *latest_node; // in a trial, one node stands for all work
  rh_arena arena;
  RH_VECTOR(rh_compiled_host *) hosts;
  rh_pool resumptions;
  rh_pool matches;
  uint64_t unfinished; // hosts and streams

  // Hosts wait for connections, transfers take no time, and nothing is recorded.
  bool is_trial;
  uint64_t awaits; // that hosts have yet to pass
} rh_compiled_run;

static inline rh_compiled_run *rh_compiled_run_of(const rh_engine *engine) {
  return rh_simulation_of(engine)->compiled_run;
}

// Whether the host may wait at this step, and go on with another clock.
static inline bool rh_step_blocks(const rh_compiled_run *run, const rh_step *step) {
  return step->kind == RH_STEP_AWAIT ? run->is_trial
                                     : step->kind > RH_STEP_END_OP && step->kind <= RH_STEP_MEET;
}

// Returns the step before the next one to read.
static inline const rh_step *rh_cursor_repeat(rh_compiled_cursor *cursor, const rh_step *step) {
  return cursor->turns[step->depth]++ < step->turn ? step - step->index - 1 : step;
}

// Returns false if the mark is reached, and otherwise has the actor wait for it.
static inline bool rh_actor_waits_for(rh_compiled_actor *actor, rh_stream_mark mark) {
  if (!mark.stream || mark.stream->actor.cursor.launches >= mark.launches)
    return false;
  actor->awaited = mark.launches;
  actor->next_waiter = mark.stream->waiters;
  mark.stream->waiters = actor;
  return true;
}

#endif
