// Runs members in child processes, which together stay within an allowance of memory.
#ifndef RH_SWEEP_CHILDREN_H
#define RH_SWEEP_CHILDREN_H

#include "sweep/events.h"

#define RH_MOST_JOBS 256

typedef struct rh_children {
  const rh_sweep *sweep;
  rh_store scratch; // each child gets a copy
  uint64_t allowance;
  uint32_t threads;           // for each child's large buffers
  struct rh_memory_use *uses; // shared with the children, with an entry for each of `running`
  struct rh_child *running[RH_MOST_JOBS]; // or NULL
  uint32_t count;
} rh_children;

typedef enum rh_child_ending {
  RH_CHILD_RUNS,
  RH_CHILD_FINISHED,
  RH_CHILD_GAVE_WAY,     // earlier members needed the memory
  RH_CHILD_CANNOT_WRITE, // its log is not whole
  RH_CHILD_KILLED,       // as the kernel does when memory runs out
  RH_CHILD_CRASHED,
} rh_child_ending;

typedef struct rh_child {
  int process;
  int log;      // a file of its events, which the caller closes
  int lifeline; // a pipe that the child's end closes
  rh_child_ending ending;
  int signal; // that ended it, or 0
  uint64_t peak_memory;
} rh_child;

// The caller closes them whatever happens.
rh_status rh_children_open(rh_children *children, const rh_sweep *sweep, rh_store *store,
                           uint32_t jobs);
void rh_children_close(rh_children *children);

// False if the system has no process or file to spare. `child` must not move until it has ended.
bool rh_children_start(rh_children *children, rh_member *member, rh_child *child);

// Returns a child that has ended, or NULL if none does in time.
rh_child *rh_children_wait(rh_children *children, int milliseconds);

void rh_children_kill(rh_children *children);

#endif
