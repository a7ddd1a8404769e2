// An executor runs one program on one device. It goes through the phases below, and is parked
// wherever a host thread would block.
#ifndef RH_RUNTIME_EXECUTOR_EXECUTOR_H
#define RH_RUNTIME_EXECUTOR_EXECUTOR_H

#include "runtime/executor/clique_acquire.h"
#include "runtime/executor/host_observer.h"
#include "runtime/job/thunk.h"

typedef enum rh_phase {
  RH_PHASE_FOLLOW, // wait for the programs that come first
  RH_PHASE_LOCK_GPU,
  RH_PHASE_PREPARE,
  RH_PHASE_ACQUIRE,
  RH_PHASE_INITIALIZE,
  RH_PHASE_EXECUTE,
  RH_PHASE_UNLOCK,
  RH_PHASE_DRAIN, // the implied sync
  RH_PHASE_FINISHED,
} rh_phase;

// What every step reads comes first, to share cache lines.
struct rh_executor {
  rh_frame *frames;
  int64_t *variables;
  rh_host *host;
  const rh_region *buffers;
  rh_budget *budget;
  rh_stream **streams;
  rh_phase phase;
  uint32_t depth;
  uint32_t group_depth;
  uint32_t while_depth;
  bool is_group_begun; // the collectives have been told
  bool is_gated;       // the observer is asked before each action
  bool is_lost;        // with its device, and never runs again
  bool is_dry_run;     // see runtime/job/graph.h
  rh_run_id run_id;
  // The peers of its latest sends and receives, unless they depend on a loop. By the thunk's index,
  // which is kept plus 1.
  struct rh_known_peer {
    uint32_t thunk;
    rh_rank peer;
  } peers[4];
  rh_wait wait;
  rh_run_options options; // with the collectives chosen, and the program's own flags added
  rh_completion call;
  rh_cliques cliques;

  const rh_program *program;
  rh_process *process;
  rh_arena *arena;
  const rh_backend_table *backend;
  const rh_host_observer *observer; // or NULL
  rh_result *result;
  int64_t unmatched_self_sends; // in the open group; a receive counts as -1
  bool has_abort_to_finish;     // at the end of the open group, by waiting for the device
  uint32_t progress;            // through the programs to follow, the cliques or the streams
  RH_VECTOR(rh_executor *) earlier;
  rh_waiters followers;
  rh_executor *next_gpu_holder;
  rh_executor *next_waiter;
  rh_event **events;
  bool *is_recorded;    // by event; an async_done clears it, and so does the end of its graph
  rh_key *graph_inputs; // by graph: a hash of what its latest launch depended on, or zero
  rh_region *compute_regions;
  rh_nanoseconds host_thunk_start;
};

static inline bool rh_is_parked(const rh_executor *executor) {
  return executor->wait.kind != RH_WAIT_NOTHING;
}

// Its device and program in one number, which is the same in every run of the job.
static inline uint64_t rh_executor_identity(const rh_executor *executor) {
  return (uint64_t)executor->host->device->id.value << 32 | executor->program->index;
}

// Leaves the executor parked if it may not take the action yet.
static inline rh_status rh_executor_ask(rh_executor *executor, rh_host_action action) {
  return executor->is_gated ? executor->observer->before(executor, &action) : RH_OK;
}

static inline void rh_executor_note_given(rh_executor *executor, const void *lock) {
  if (executor->observer)
    executor->observer->give(executor, lock);
}

static inline void rh_executor_note_taken(rh_executor *executor, const void *lock) {
  if (executor->observer)
    executor->observer->take(executor, lock);
}

rh_status rh_step_limit_failure(void);

// Refuses a backend's or collectives' table from later headers than the library's.
rh_status rh_check_table_version(const char *owner, uint32_t version);

// Creates the streams and events, and enters the program's block.
rh_status rh_executor_initialize(rh_executor *executor);

// Binds `rank` and `ranks`, and clears `*runs` if the thunk does not run on this device.
rh_status rh_executor_evaluate_guard(rh_executor *executor, const rh_thunk *thunk, bool *runs);

// The thunk that the executor is at; NULL before the first and after the last.
const rh_thunk *rh_executor_thunk(const rh_executor *executor);

// Sets a site that is all zero.
static inline void rh_executor_locate(const rh_executor *executor, const rh_thunk *thunk,
                                      rh_site *site) {
  site->thunk = thunk;
  const rh_loop *loop = thunk->parent_block->loop;
  for (size_t i = 0; loop && i < RH_SITE_LOOPS; i++, loop = loop->outer)
    site->iterations[i] = (uint32_t)RH_MIN_OF(executor->variables[loop->variable], UINT32_MAX);
}

// `thunk` may be NULL.
rh_site rh_executor_site(const rh_executor *executor, const rh_thunk *thunk);

// Runs one of the thunk's blocks next, if it has it, and then the thunk again.
static inline void rh_executor_enter(rh_executor *executor, const rh_thunk *thunk, size_t block) {
  executor->frames[executor->depth++] =
      (rh_frame){.thunk = block < thunk->blocks.count ? thunk->blocks.items[block]->first : NULL};
}

// Has the host wait for `stream`, or for the device if that is NULL.
rh_status rh_executor_synchronize(rh_executor *executor, rh_stream *stream);

#endif
