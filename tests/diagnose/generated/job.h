// Generates a distributed program, perhaps with a fault on one rank, and runs it on the mock.
#ifndef TESTS_DIAGNOSE_GENERATED_JOB_H
#define TESTS_DIAGNOSE_GENERATED_JOB_H

#include "generated/trial.h"

enum {
  MOST_RANKS = 16,
  MOST_CALLS = 128, // of one rank
  TIMEOUT_SECONDS = 600
};

// In microseconds, as all times here are.
#define SECOND INT64_C(1000000)

// The ranks form a mesh, and each is in one group of each family.
typedef enum family {
  WORLD,
  ROW,
  COLUMN,
  FAMILY_COUNT
} family;

typedef enum job_fault {
  NO_FAULT,
  SKIPS,
  SWAPS,
  CHANGES,
  STOPS,
  RAISES,
  LOSES_NETWORK,
  IS_KILLED,
  FAULT_COUNT
} job_fault;

typedef struct job_group {
  int number; // PyTorch's name for it
  int size;
  int position; // of the rank that asked
  int first;    // its members are first, first + stride...
  int stride;
} job_group;

typedef struct job_call {
  rh_thunk_kind kind;
  family family;
  int count;
  int peer; // the position of a message's peer
  int line; // in the program's source
  int step;
  bool blocks_host;

  int collectives; // that the rank has issued in the group, up to and with this call
  int messages;    // likewise
  int64_t issued;
  int64_t finished; // or 0
} job_call;

typedef struct job_rank {
  job_call calls[MOST_CALLS];
  int count;
  int issued;
  int finished;
} job_rank;

typedef struct job {
  int size;
  int columns;
  int family_count; // 1 if the mesh has one row
  job_rank ranks[MOST_RANKS];

  int attempt;
  job_fault fault; // NO_FAULT if all calls ended, whatever was planted
  int culprit;     // or -1
  int64_t start;
  int64_t fault_time;
  int64_t end; // after this nothing was issued, and nothing finished
} job;

// Makes a correct program.
job *generate_job(trial *t);

// Runs a copy of the program with the fault. Each attempt starts an hour after the one before.
job *run_job(trial *t, const job *program, job_fault fault, int attempt);

job_group group_of(const job *j, int rank, family f);

// The rank's first call that was issued and did not end, or NULL.
const job_call *stuck_call(const job *j, int rank);

// Whether the rank is stuck in a call that some partner never issued.
bool is_ahead(const job *j, int rank);

// Whether the rank is stuck until the other makes a call, perhaps by way of further ranks.
bool waits_for(const job *j, int rank, int other);

static inline bool is_dead(const job *j, int rank) {
  return rank == j->culprit && (j->fault == RAISES || j->fault == IS_KILLED);
}

static inline bool is_message(const job_call *call) {
  return call->kind == RH_THUNK_SEND || call->kind == RH_THUNK_RECV;
}

#endif
