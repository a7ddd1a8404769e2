// A job is a scenario in memory: devices, cliques, buffers, programs and what is expected of them.
#ifndef REHEARSE_JOB_H
#define REHEARSE_JOB_H

#include "rehearse/groups.h"
#include "rehearse/outcome.h"
#include "rehearse/thunk.h"

RH_BEGIN_DECLARATIONS

// Built in the order of the calls below, and frozen once an executor is made from it. Every text is
// copied. If one is at fault, rh_status_culprit points into it.
typedef struct rh_job rh_job;
typedef struct rh_program rh_program;

// The context owns the job.
rh_status rh_job_create(rh_context *context, rh_job **job);

// Names a number for later expressions. It may shadow a built-in name.
rh_status rh_job_add_parameter(rh_job *job, const char *name, const char *expression);

// Defines `world`, and gives each device a process of its own.
rh_status rh_job_set_devices(rh_job *job, const rh_assignment *assignment);

// Shares the devices among fewer processes, in equal runs of ascending id.
rh_status rh_job_set_processes(rh_job *job, uint32_t count);

typedef struct rh_clique_spec {
  const char *name;
  const char *text;                // one of XLA's group texts, in which numbers may be expressions
  const rh_replica_groups *groups; // or the groups themselves; with neither, one group of all
  rh_group_mode mode;
  uint32_t id;
  const char *split_from; // a clique added earlier
} rh_clique_spec;

rh_status rh_job_add_clique(rh_job *job, const rh_clique_spec *spec);

typedef struct rh_buffer_spec {
  const char *name;
  rh_type type;
  const char *count;   // may differ by device
  rh_values_spec init; // zero leaves the content undefined
} rh_buffer_spec;

rh_status rh_job_add_buffer(rh_job *job, const rh_buffer_spec *spec);

// Gives the bytes that a device needs, where that is not the sum of its buffers.
rh_status rh_job_set_memory(rh_job *job, const char *bytes);

typedef enum rh_acquire {
  RH_ACQUIRE_PREPARE, // XLA's way: all cliques before the first thunk, and locked
  RH_ACQUIRE_LAZY,    // PyTorch's way: each at its first use, and never locked
} rh_acquire;

typedef struct rh_program_spec {
  const char *name;
  const char *where; // NULL runs it on every device
  rh_acquire acquire;
  bool exclusive_lock;   // either this or the run option turns it on
  bool skip_collectives; // likewise
} rh_program_spec;

rh_status rh_job_add_program(rh_job *job, const rh_program_spec *spec, rh_program **program);

rh_block *rh_program_block(rh_program *program);

// Makes `program` wait, device by device, for the program named `earlier`. Refuses a cycle.
rh_status rh_program_run_after(rh_program *program, const char *earlier);

typedef struct rh_expected_buffer_spec {
  const char *slice;
  rh_values_spec equals;
  const char *where;     // which devices and elements to check; NULL checks all
  const char *tolerance; // relative; NULL takes the bound in docs/format.md
  uint32_t line;
} rh_expected_buffer_spec;

rh_status rh_job_expect_buffer(rh_job *job, const rh_expected_buffer_spec *spec);

// Sets of `1U << outcome` and `1U << kind`. Unless told, a job expects to complete with no finding.
void rh_job_expect_outcomes(rh_job *job, uint32_t outcomes);
void rh_job_expect_findings(rh_job *job, uint32_t kinds);

// Either bound may be NULL.
rh_status rh_job_expect_time(rh_job *job, const char *least, const char *most);

RH_END_DECLARATIONS

#endif
