// Parses the lines that NCCL_DEBUG=INFO writes, in releases 2.4 to 2.30.
#ifndef RH_IMPORT_NCCL_LOG_LINE_H
#define RH_IMPORT_NCCL_LOG_LINE_H

#include "trace/trace.h"

#define RH_LOG_MARK "NCCL INFO "

// "host:pid:tid [device] ", which stands before the mark.
typedef struct rh_log_prefix {
  const char *host; // may begin with the end of some other output
  size_t host_length;
  uint64_t process;
  uint32_t device;
} rh_log_prefix;

// Reads backward from `mark`, but not past `line`.
bool rh_log_prefix_read(const char *line, const char *mark, rh_log_prefix *prefix);

typedef enum rh_log_event {
  RH_LOG_OTHER,
  RH_LOG_CALL,
  RH_LOG_TORN_CALL, // only the kind is known, if even that
  RH_LOG_NO_COLOR,  // the rank stays out of a split
  RH_LOG_INIT_START,
  RH_LOG_INIT_COMPLETE,
  RH_LOG_DESTROY,
  RH_LOG_ABORT,
} rh_log_event;

typedef struct rh_log_line {
  rh_log_event event;
  uint64_t communicator;
  uint32_t size;
  bool is_past_limit; // of ranks; the event then says nothing
  // Of a call:
  rh_call_signature signature;
  uint64_t op_count;
  uint64_t stream; // UINT64_MAX if it is cut off
  // Of the others:
  uint32_t position;
  uint32_t device;
  uint64_t bus;
  uint64_t id;     // commId, or 0
  uint64_t parent; // or 0
  uint64_t split;  // the parent's count of splits, or 0
  uint64_t color;
} rh_log_line;

// `body` is what follows the mark.
rh_log_line rh_log_line_read(const char *body);

#endif
