// A job as the runtime holds it. It is built through rehearse/job.h, and does not change once it is
// sealed.
#ifndef RH_RUNTIME_JOB_JOB_H
#define RH_RUNTIME_JOB_JOB_H

#include "rehearse/job.h"
#include "runtime/job/conditions.h"
#include "runtime/job/slice.h"
#include "runtime/job/values.h"

// An entry of a scenario's `cliques`: a name for a set of device groups.
typedef struct rh_clique_def {
  const char *name;
  const rh_device_groups *groups;
  uint32_t id;
  const struct rh_clique_def *parent;
} rh_clique_def;

struct rh_buffer {
  const char *name;
  uint32_t index;
  rh_type type;
  const rh_expression *count;
  double total_bytes; // over all devices
  const rh_values *init;

  // Found when the job is sealed. See dataflow.h and race_candidates.h.
  bool affects_control_flow;
  bool is_observed;
  bool is_tracked;
  bool races_across; // streams or programs
  bool races_in_group;
  bool feeds_rounding;
  uint32_t terms;
};

typedef struct rh_expected_buffer {
  const char *text;
  rh_slice slice;
  const rh_values *equals;
  const rh_expression *where;
  double tolerance; // negative if none is given
  uint32_t line;
} rh_expected_buffer;

typedef struct rh_expectations {
  uint32_t outcomes;
  bool has_findings;
  uint32_t findings;
  RH_VECTOR(rh_expected_buffer) buffers;
  rh_nanoseconds least_time; // RH_NEVER if there is no bound
  rh_nanoseconds most_time;
} rh_expectations;

struct rh_job {
  rh_context *context;
  rh_arena *arena;
  rh_constants constants; // the parameters come first
  size_t parameter_count;
  rh_assignment assignment;
  uint32_t process_count;
  rh_map by_name; // cliques, buffers, programs and thunks
  RH_VECTOR(const rh_clique_def *) clique_defs;
  RH_VECTOR(rh_buffer *) buffers;
  const rh_expression *memory; // or NULL
  RH_VECTOR(rh_program *) programs;
  RH_VECTOR(rh_thunk *) thunks;
  size_t indexed_thunks; // how many have their names in `by_name`
  rh_expectations expected;
  rh_assumptions assumptions;
  RH_VECTOR(rh_fault) faults;
  bool may_race_across;
  bool may_overlap; // the buffers of one call, or of one group
  bool may_round;
  bool is_sealed;
};

// Each kind of thing has names of its own.
typedef enum rh_namespace {
  RH_NAMES_OF_CLIQUES,
  RH_NAMES_OF_BUFFERS,
  RH_NAMES_OF_PROGRAMS,
  RH_NAMES_OF_STREAMS,
  RH_NAMES_OF_EVENTS,
  RH_NAMES_OF_ASYNC,
  RH_NAMES_OF_SCRATCH,
  RH_NAMES_OF_MUTEXES,
  RH_NAMES_OF_THUNKS,
  RH_NAMES_OF_EVENT_USES, // see graph.c
  RH_NAMES_OF_ASYNC_USES,
} rh_namespace;

rh_key rh_key_of_name(rh_namespace space, const char *name, size_t length);

// Refuses a name that is taken.
rh_status rh_job_name(rh_job *job, rh_namespace space, const char *name, void *object,
                      const char **copy);

// Refuses a job that is sealed, or has no devices yet.
rh_status rh_job_check_open(const rh_job *job);

rh_status rh_job_find_clique_def(const rh_job *job, const char *name,
                                 const rh_clique_def **clique_def);
rh_status rh_job_find_buffer(const rh_job *job, const char *name, size_t length,
                             const rh_buffer **buffer);

// The names that expressions about one device may use.
rh_scope rh_job_names(const rh_job *job);

// Sets the variables of the device with that flattened id, and zeroes the other built-in ones.
void rh_job_bind_device(const rh_job *job, uint32_t flattened_id,
                        int64_t variables[RH_VARIABLE_LOOPS]);

// Gives the region of all of `buffer` on that device, with no address yet.
rh_status rh_buffer_region(const rh_buffer *buffer, const int64_t *variables, rh_region *region);

// Returns the expectation's `where` if that depends on the index, and else NULL.
const rh_expression *rh_element_condition(const rh_expected_buffer *expected);

// Whether any element of the device may be covered.
rh_status rh_expected_buffer_applies(const rh_expected_buffer *expected, const int64_t *variables,
                                     bool *applies);

// Ends the building, and works out what follows from the whole job. It may be called again.
rh_status rh_job_seal(rh_job *job);

#endif
