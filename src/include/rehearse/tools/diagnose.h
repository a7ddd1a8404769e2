// Says from a job's console output, NCCL's logs or PyTorch's Flight Recorder dumps why it hung or
// failed, as `rehearse diagnose` does.
#ifndef REHEARSE_TOOLS_DIAGNOSE_H
#define REHEARSE_TOOLS_DIAGNOSE_H

#include "rehearse/tools/types.h"

RH_BEGIN_DECLARATIONS

typedef enum rh_trace_verdict {
  RH_TRACE_HEALTHY,
  RH_TRACE_HANG,
  RH_TRACE_INCONCLUSIVE,
  RH_TRACE_FAILED, // the job died of an error
} rh_trace_verdict;

typedef enum rh_cause {
  RH_CAUSE_NONE,
  RH_CAUSE_ABSENT,  // the culprits never made a call that others wait in
  RH_CAUSE_MISSING, // others wait for ranks that left no trace
  RH_CAUSE_CYCLE,
  RH_CAUSE_MISMATCH,
  RH_CAUSE_UNFINISHED, // all calls match, but the culprits' did not end
  RH_CAUSE_ERROR,
} rh_cause;

typedef enum rh_error_kind {
  RH_ERROR_OTHER,
  RH_ERROR_NETWORK,
  RH_ERROR_GPU,           // an Xid, an ECC error, a lost device
  RH_ERROR_KERNEL,        // an illegal access or a failed assertion on the GPU
  RH_ERROR_OUT_OF_MEMORY, // of the GPU or the host
  RH_ERROR_DUPLICATE_GPU,
  RH_ERROR_USAGE,     // NCCL refused a call
  RH_ERROR_SYSTEM,    // shared memory, file limits, a driver's version
  RH_ERROR_EXCEPTION, // of the program's own
  RH_ERROR_SIGNAL,    // it crashed or was killed
  // This follows from another rank's end: a closed connection, an abort, a launcher's SIGTERM.
  RH_ERROR_SECONDARY,
} rh_error_kind;

typedef struct rh_diagnose_options {
  rh_text_list paths;  // files and folders; "-" is standard input
  bool wants_scenario; // one that reproduces the hang, or else has the job's calls
  const char *output;  // the file that the caller will write it to, which must be no input; or NULL
  rh_listener listener;
} rh_diagnose_options;

// Global ranks, in ascending order.
typedef struct rh_rank_set {
  const rh_device_id *items;
  size_t count;
} rh_rank_set;

// The first error of a job that failed.
typedef struct rh_job_error {
  rh_error_kind kind;
  const char *text;
  int32_t rank;     // or -1
  const char *host; // or NULL
  const char *path; // of the input that shows it, or NULL
  uint32_t line;    // or 0
} rh_job_error;

// A node of a hang's wait graph: the ranks that are in one call, or culprits that are in none.
typedef struct rh_rank_wait {
  rh_rank_set ranks;
  const char *call;  // or NULL
  const char *state; // "waits for rank 2"
  uint32_t awaits;   // the nodes that it waits for, as `1U << index`
  bool is_cause;
} rh_rank_wait;

typedef struct rh_hang_report {
  rh_trace_verdict verdict;
  rh_cause cause;
  const char *doubt;   // why the verdict is inconclusive, or NULL
  const char *message; // a headline, then lines of detail
  const char *source;  // the job's line of code that is nearest to the cause, or NULL
  rh_rank_set culprits;
  rh_rank_set waiting;    // the other ranks that are stuck
  rh_rank_set missing;    // those that left no trace
  rh_rank_set unfinished; // those with a call that did not end
  rh_text_list hosts;     // of the culprits
  rh_text_list advice;
  rh_text_list notes;
  rh_text_list unreadable; // each such file, and why

  const char *scenario; // YAML; NULL unless it was wanted, and calls could be matched
  uint32_t line;        // of the cause in the reproducer, or 0
  bool is_reproducer;

  const char *kind;      // "nccl-log", "flight-recorder" or "console"
  const char *kind_name; // of one such file, for people
  size_t file_count;
  uint32_t rank_count;

  const rh_job_error *error; // NULL unless the job failed
  const rh_rank_wait *waits; // those nearest to the cause, which comes first
  size_t wait_count;
} rh_hang_report;

// A hang is a verdict, not a failure. Fails with RH_NOT_FOUND if no file shows anything. The
// caller destroys the report, which is NULL after a failure.
rh_status rh_diagnose_files(const rh_diagnose_options *options, rh_hang_report **report);

// Accepts NULL.
void rh_hang_report_destroy(rh_hang_report *report);

RH_END_DECLARATIONS

#endif
