// Merges the ranks of a job. Those that do nearly the same become one program, in which a thunk may
// be absent or have other sizes on some, and what repeats is a loop.
#ifndef RH_IMPORT_JOURNAL_PROGRAMS_H
#define RH_IMPORT_JOURNAL_PROGRAMS_H

#include "import/journal/job.h"
#include "trace/to_scenario/cliques.h"
#include "trace/to_scenario/reroll_loops.h"

// Ranks that make the same launches, on the same cliques.
typedef struct rh_journal_class {
  const rh_launch_list *launches;
  const rh_trace_clique **cliques; // for each of a rank's groups
  rh_device_set ranks;
} rh_journal_class;

// A leaf of its nodes is an array that has each class's launch, or NULL.
typedef struct rh_journal_program {
  RH_VECTOR(const rh_journal_class *) classes;
  rh_loop_nodes nodes;
} rh_journal_program;

typedef struct rh_journal_programs {
  rh_trace trace; // it has only the groups, with their cliques
  RH_VECTOR(const rh_trace_group *) gloo_groups;
  RH_VECTOR(rh_journal_program *) all;
} rh_journal_programs;

// They live in the job's arena.
rh_status rh_journal_find_programs(const rh_journal_job *job, rh_journal_programs *programs);

#endif
