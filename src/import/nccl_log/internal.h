// The reader of NCCL's logs, which may be one file for all processes, one for each, or anything
// between.
#ifndef RH_IMPORT_NCCL_LOG_INTERNAL_H
#define RH_IMPORT_NCCL_LOG_INTERNAL_H

#include "import/input_file.h"
#include "import/nccl_log/records.h"

extern const rh_trace_source rh_log_source;

typedef struct rh_log_process {
  const char *host;
  const char *path;
  uint64_t id;
  RH_VECTOR(rh_log_piece *) pieces; // in order
  struct rh_log_attempt *attempt;
  bool is_stale;   // it is of an earlier attempt
  bool is_damaged; // its calls may be matched wrongly
  bool is_deduplicated;
  bool is_cut;              // at its end
  bool breaks_off;          // a file of its own ends in the middle of any line
  size_t first_call;        // among the calls of the logs
  size_t gap_end;           // one more than the index of its first call after its last gap, or 0
  uint64_t splits_declined; // since its last split
  struct rh_log_handle *handles, *last_handle;   // linked by `next`, in the order of their creation
  const struct rh_log_handle *first_initialized; // its first with an init line
} rh_log_process;

// What the opCounts of a handle's calls show.
typedef struct rh_op_counts {
  uint64_t calls;
  uint64_t repeats; // calls with the opCount of the one before
  uint64_t twins;   // those of them that also have its arguments
  uint64_t last;
  uint64_t run;        // calls with the last
  uint64_t resumed;    // the first after its last jump, or 0
  uint64_t jumps;      // a digest of them all, or 0
  uint64_t copies_due; // of the calls with the last, while earlier lines are being repeated
  size_t last_index;   // among the calls of the logs
  bool has_gone_back;  // within one piece, and has not caught up
  bool skips_torn;
  bool has_messages;
} rh_op_counts;

// One rank's handle of a communicator, from its init to its end.
typedef struct rh_log_handle {
  rh_log_process *process;
  struct rh_log_handle *next;
  rh_log_line init; // of RH_LOG_CALL, if there is no init line
  rh_key identity;  // the same on all ranks
  size_t order;
  uint32_t role;
  bool is_complete;
  bool awaits_complete; // the line that ends its init has not come
  rh_log_event ending;
  uint64_t splits;
  uint64_t last_stream;
  uint64_t collectives;
  size_t first_call, last_call; // between which it lives, among the calls of the logs
  const rh_log_piece *piece;    // of its last call, or else of its init
  rh_op_counts counts;
  // Once they are joined:
  struct rh_log_gpu *gpu;
  struct rh_log_communicator *communicator; // NULL if the other members could not be found
  uint32_t position;                        // among the members whose ranks are known
} rh_log_handle;

typedef struct rh_log_gpu {
  const rh_log_handle *first;
  int64_t rank; // or -1
  bool has_sure_rank;
} rh_log_gpu;

typedef struct rh_log_communicator {
  rh_trace_group group;
  uint32_t size;
  uint32_t found;
  const char *path;    // of its first handle
  rh_map handles;      // by NCCL's rank
  uint32_t *positions; // in the group, by NCCL's rank; UINT32_MAX for an unnamed member
  uint64_t most_collectives;
  uint64_t
      fewest_deduplicated; // collectives of any member, plus 1, if Ray deduplicated lines; else 0
  bool is_numbered_by_op_count;                   // since lines are lost
  bool is_initialized;                            // on any rank
  struct rh_log_communicator *next_same_identity; // the next of the same identity
  struct rh_log_communicator *next_with_gap;      // of the same size
} rh_log_communicator;

typedef struct rh_log_call {
  rh_log_process *process;
  rh_log_handle *handle;  // NULL if the line is torn
  rh_log_handle *skipper; // of a torn line: the handle whose opCount skips one there, or NULL
  const rh_call_signature *signature;
  uint64_t op_count;
  uint64_t stream;
  uint32_t device; // the thread's current one
  bool follows_other;
} rh_log_call;

// Start with `{trace}`.
typedef struct rh_logs {
  rh_trace *trace;
  RH_VECTOR(rh_log_file *) files;
  RH_VECTOR(rh_log_writer *) writers;
  RH_VECTOR(rh_log_process *) processes;
  RH_VECTOR(rh_log_handle *) handles;
  RH_VECTOR(rh_log_call) calls;
  rh_map by_name;            // writers by host and id, and by the host's end and id
  rh_map by_address;         // the latest handles, by process and address
  rh_map last_initialized;   // handles that have an init line, by process and device
  rh_map counts;             // see rh_logs_count
  size_t lost_calls;         // whose process is unknown
  bool is_past_limit;        // a line claims too many ranks
  const char *attempts_note; // if any processes are stale
  bool is_unsure;            // whose lines are whose
  // Once they are joined:
  RH_VECTOR(rh_log_gpu *) gpus; // by host and device
  RH_VECTOR(rh_log_communicator *) communicators;
  uint32_t largest; // size of a communicator
} rh_logs;

static inline bool rh_log_handle_lacks_init(const rh_log_handle *handle) {
  return handle->init.event == RH_LOG_CALL;
}

// Returns NULL if no log shows that member.
static inline rh_log_handle *rh_log_handle_at(const rh_log_communicator *c, uint32_t position) {
  return rh_map_get(&c->handles, (rh_key){position});
}

rh_status rh_log_read(rh_logs *logs, const rh_source *source);

// The state of sorting one file's records into pieces. Start with `{arena, file}`.
typedef struct rh_log_sorter {
  rh_arena *arena;
  rh_log_file *file;
  uint32_t line;
  const rh_log_piece *last; // of a call
  rh_map owners;            // pieces, by the addresses of their communicators
  rh_map inits;             // lines, by writer, communicator and GPU or address
} rh_log_sorter;

rh_status rh_log_sorter_start_process(rh_log_sorter *sorter, rh_log_writer *writer);

// `writer` is NULL if the line's start is torn off, and so is `found` if nothing else tells.
rh_status rh_log_sorter_add(rh_log_sorter *sorter, rh_log_writer *writer, rh_log_record record,
                            rh_log_piece **found);

// Gives the trace its ranks and groups, and each handle its place in them.
rh_status rh_logs_join(rh_logs *logs);

// These are the steps of the join, in order.
rh_status rh_logs_find_processes(rh_logs *logs);
rh_status rh_logs_find_attempts(rh_logs *logs);
rh_status rh_logs_find_handles(rh_logs *logs);
rh_status rh_logs_find_gpus(rh_logs *logs);
rh_status rh_logs_find_communicators(rh_logs *logs);
rh_status rh_logs_number_gpus(rh_logs *logs);

// After the join, says whether a line of the file, NCCL's or not, is of an earlier attempt.
bool rh_log_line_is_stale(const rh_log_file *file, uint32_t line);

// Decides how each communicator's calls are numbered, and which processes' cannot be trusted.
rh_status rh_logs_find_gaps(rh_logs *logs);

// Tells the trace of the ranks whose calls cannot be trusted.
rh_status rh_logs_report_gaps(rh_logs *logs);

// After the join, gives the ranks their calls.
rh_status rh_logs_assign_calls(rh_logs *logs);

// Adds 1 to the count under `key`, and gives what it was.
rh_status rh_logs_count(rh_logs *logs, rh_key key, uint64_t *before);

rh_key rh_key_with(rh_key key, uint64_t detail);

#endif
