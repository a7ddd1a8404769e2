// A program, and all that its thunks have declared: cliques, streams and events.
#ifndef RH_RUNTIME_JOB_PROGRAM_H
#define RH_RUNTIME_JOB_PROGRAM_H

#include "runtime/job/job.h"

typedef struct rh_graph rh_graph;

struct rh_block {
  rh_program *program;
  rh_thunk *first;
  rh_thunk *last;
  const char *stream; // for thunks that name none
  const rh_loop *loop;
  const rh_thunk *group; // the outermost that it is in
  rh_graph *graph;       // that it is in, or NULL
  const char *source;    // for thunks that name none
  uint32_t depth;
};

// A clique that the program names. Executors keep a binding in the same slot.
typedef struct rh_clique_use {
  const rh_clique_def *clique_def;
  uint32_t parent_slot;
  bool is_requested; // a barrier names a clique, but needs no communicator
  bool may_split;
} rh_clique_use;

struct rh_program {
  rh_job *job;
  const char *name;
  uint32_t index;
  const rh_expression *where;
  rh_acquire acquire;
  bool exclusive_lock;
  bool skip_collectives;
  RH_VECTOR(const rh_program *) after;
  rh_block block;

  rh_map numbers; // of slots, streams, events and mutexes, by name
  RH_VECTOR(rh_clique_use) slots;
  RH_VECTOR(uint32_t) requests; // slots, in order of first mention
  RH_VECTOR(const char *) streams;
  RH_VECTOR(uint32_t) stream_origins; // by stream; see graph.h
  uint32_t event_count;
  uint32_t graph_count;
  uint32_t deepest_block;
  uint32_t variable_count;
  size_t most_compute_slices;
  bool is_followed; // another program runs after it
  bool aborts;
  bool has_barrier;
  bool syncs_device;
  bool locks; // a mutex
};

rh_status rh_program_slot(rh_program *program, const rh_clique_def *clique_def, uint32_t *slot);

// Asks for the slot's communicator, after that of its parent.
rh_status rh_program_request(rh_program *program, uint32_t slot);

rh_status rh_program_stream(rh_program *program, const char *name, uint32_t *stream);
rh_status rh_program_event(rh_program *program, rh_namespace space, const char *name,
                           uint32_t *event);

// Returns the program's use of the clique on that device, or NULL.
const rh_clique_use *rh_program_find_clique(const rh_program *program, rh_device_id device,
                                            const rh_clique_key *key);

bool rh_program_locks(const rh_program *program, const char *mutex);

// Sets `may_split` of each slot.
rh_status rh_program_plan_splits(rh_program *program, rh_arena *scratch);

#endif
