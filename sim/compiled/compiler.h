// The state in which one device after another is compiled. The device's thunks run as usual, on an
// engine of its own whose launches become steps. So it shares the thunks' rules, the
// splitting of groups, the costs, the faults and the race detector with the engine.
#ifndef RH_SIM_COMPILED_COMPILER_H
#define RH_SIM_COMPILED_COMPILER_H

#include "mock/checkers/race_detector.h"
#include "mock/executors/faults.h"
#include "sim/compiled/job.h"
#include "sim/compiled/turns.h"

// The device's rank in one clique.
typedef struct rh_compiled_member {
  rh_virtual_communicator base;
  rh_communicator *made; // NULL until the clique is acquired
  rh_compiled_clique *clique;
  uint32_t queue;
  uint32_t splits;
  uint32_t algorithms[RH_THUNK_KIND_COUNT]; // that its collectives have used, as `1U << algorithm`
} rh_compiled_member;

typedef struct rh_compiler {
  rh_engine engine;
  rh_compiled_job *compiled;
  const rh_run_options *options;
  rh_arena arena;
  rh_compiled_work **latest_work; // by thunk
  rh_turn_inputs *turn_inputs;    // by thunk, for a repeat
  bool jitters;                   // so no two turns are alike
  double executor_steps;          // at least as many as the engine would take
  uint64_t thunks_run;

  // These are emptied for each device.
  RH_VECTOR(rh_step) steps;
  RH_VECTOR(rh_compiled_port) ports;
  RH_VECTOR(rh_compiled_meeting *) meetings;
  RH_VECTOR(uint32_t) connecting;    // the meetings of new connections that have no step yet
  RH_VECTOR(uint32_t) queue_streams; // by queue, 1 + the stream that used it last; or 0

  struct {
    rh_compiled_code code;
    rh_process process;
    rh_virtual_host host;
    rh_executor *executor;
    const rh_thunk *thunk; // that is being executed
    uint32_t event;        // that is being waited for
    rh_map members;        // by clique
    rh_map ports;          // by member and peer
    rh_map meetings;
    rh_hazards hazards;
    rh_race_detector races;
    rh_faults faults;
  } device;
} rh_compiler;

static inline rh_status rh_emit(rh_compiler *compiler, rh_step step) {
  return RH_PUSH(&compiler->arena, compiler->steps, step);
}

#endif
