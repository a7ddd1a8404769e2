// NCCL's lines as they lie in files, before it is known which process and attempt wrote them.
#ifndef RH_IMPORT_NCCL_LOG_RECORDS_H
#define RH_IMPORT_NCCL_LOG_RECORDS_H

#include "import/file_age.h"
#include "import/nccl_log/line.h"

// One line of a call, or of a communicator's start or end.
typedef struct rh_log_record {
  const rh_log_line *line;            // NULL for a call
  const rh_call_signature *signature; // of a call
  uint64_t communicator;
  uint64_t op_count;
  uint64_t stream;
  uint32_t size;
  uint32_t device; // the thread's current one
  bool is_torn;
  bool follows_other; // the call before it in the file is of another piece
  bool follows_gap;   // the file says that lines before it were left out
} rh_log_record;

typedef struct rh_log_file {
  const char *path;
  rh_nanoseconds modified;
  rh_rotation rotation;
  RH_VECTOR(struct rh_log_piece *) pieces; // by their first lines
  bool is_deduplicated; // by Ray, which keeps one of several lines that look alike
  bool has_lost_calls;  // whose process is unknown
  bool is_cut;          // it ends in the middle of one of NCCL's lines
  bool breaks_off;      // or of any line
  uint32_t last_gap;    // the last line that stands for others, or 0
} rh_log_file;

// A host's name and a process id. Containers and restarts can make several processes share them.
typedef struct rh_log_writer {
  const char *host;
  uint64_t id;
  bool has_sure_host;               // the name was seen at the start of a line
  struct rh_log_writer *next_alike; // has the same id, and a host's name that ends alike
  RH_VECTOR(struct rh_log_piece *) pieces;
} rh_log_writer;

// What one file has of one process. A file that holds it twice has two pieces.
typedef struct rh_log_piece {
  rh_log_writer *writer;
  rh_log_file *file;
  RH_VECTOR(rh_log_record) records;
  uint32_t first_line, last_line;
  uint64_t time;      // before its first record, as the digits of a date and a time; or 0
  bool has_start;     // it has a line that NCCL writes once, before a process's first init
  bool follows_gap;   // its file says that lines before it were left out
  bool has_ended;     // its first communicator has
  bool is_doubled;    // each line is there twice
  bool awaits_double; // of its last record
  bool has_twin;      // another container in the file has the same writer
  bool is_confused;   // some of its lines may be its twin's
  uint64_t order;     // among its process's pieces
  struct rh_log_process *process;
} rh_log_piece;

static inline bool rh_log_record_is_init(const rh_log_record *record) {
  return record->line &&
         (record->line->event == RH_LOG_INIT_START || record->line->event == RH_LOG_INIT_COMPLETE);
}

// Whether the record makes a communicator that is no split of another.
static inline bool rh_log_record_is_root(const rh_log_record *record) {
  return rh_log_record_is_init(record) && !record->line->parent;
}

// Whether two init lines are of the same rank of one communicator.
static inline bool rh_log_inits_agree(const rh_log_line *a, const rh_log_line *b) {
  return a->communicator == b->communicator && a->id == b->id && a->size == b->size &&
         a->position == b->position && a->parent == b->parent && a->split == b->split &&
         a->color == b->color;
}

static inline bool rh_log_records_are_equal(const rh_log_record *a, const rh_log_record *b) {
  if (a->line || b->line)
    return a->line && b->line && a->line->event == b->line->event &&
           rh_log_inits_agree(a->line, b->line);
  return a->signature == b->signature && a->communicator == b->communicator &&
         a->op_count == b->op_count;
}

#endif
