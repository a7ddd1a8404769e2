#include "import/nccl_log/line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/thunks/classes.h"

// Moves `*at` back over `ending` and the digits before it.
static bool read_backward(const char *line, const char **at, const char *ending, uint64_t *number) {
  const size_t length = strlen(ending);
  if ((size_t)(*at - line) <= length || memcmp(*at - length, ending, length) != 0)
    return false;
  const char *end = *at - length;
  for (*at = end; *at > line && isdigit((unsigned char)(*at)[-1]);)
    --*at;
  *number = strtoull(*at, NULL, 10);
  return *at < end;
}

bool rh_log_prefix_read(const char *line, const char *mark, rh_log_prefix *prefix) {
  const char *at = mark;
  uint64_t device, thread;
  if (!read_backward(line, &at, "] ", &device) || !read_backward(line, &at, " [", &thread) ||
      !read_backward(line, &at, ":", &prefix->process) || at == line || *--at != ':')
    return false;
  const char *end = at;
  while (at > line && end - at < UINT8_MAX &&
         (isalnum((unsigned char)at[-1]) || strchr("-_.", at[-1])))
    at--;
  prefix->host = at;
  prefix->host_length = (size_t)(end - at);
  prefix->device = (uint32_t)device;
  return at < end;
}

static bool read_number(const char **at, int base, uint64_t *number) {
  char *end;
  *number = strtoull(*at, &end, base);
  const char *start = *at;
  *at = strncmp(*at, "(nil)", strlen("(nil)")) == 0 ? *at + strlen("(nil)") : end;
  return *at > start;
}

// The next field must have this name.
static bool read_next(const char **at, const char *name, int base, uint64_t *number) {
  if (strncmp(*at, name, strlen(name)) != 0)
    return false;
  *at += strlen(name);
  return read_number(at, base, number);
}

static bool find_field(const char *body, const char *name, int base, uint64_t *number) {
  const char *at = strstr(body, name);
  return at && read_next(&at, name, base, number);
}

static bool read_arguments(const char *at, rh_log_line *line) {
  static const rh_type types[] = {RH_I8,  RH_U8,  RH_I32, RH_U32,  RH_I64,    RH_U64,
                                  RH_F16, RH_F32, RH_F64, RH_BF16, RH_F8E4M3, RH_F8E5M2};
  static const rh_reduction ops[] = {RH_SUM, RH_PROD, RH_MAX, RH_MIN, RH_AVG};
  uint64_t buffer, count, type, op, root, size;
  if (!read_next(&at, ": opCount ", 16, &line->op_count) ||
      !read_next(&at, " sendbuff ", 16, &buffer) || !read_next(&at, " recvbuff ", 16, &buffer))
    return false;
  // RCCL has one more buffer here.
  (void)read_next(&at, " acc ", 16, &buffer);
  if (!read_next(&at, " count ", 10, &count) || !read_next(&at, " datatype ", 10, &type) ||
      !read_next(&at, " op ", 10, &op) || !read_next(&at, " root ", 10, &root) ||
      !read_next(&at, " comm ", 16, &line->communicator) ||
      !read_next(&at, " [nranks=", 10, &size) || *at != ']' || root >= size ||
      count >> RH_TRACE_LARGEST_COUNT_BITS)
    return false;
  if ((line->is_past_limit = size > RH_MAX_DEVICES))
    return false;
  if (!read_next(&at, "] stream ", 16, &line->stream))
    line->stream = UINT64_MAX;
  line->size = (uint32_t)size;
  // NCCL's count is that of one rank's block.
  line->signature.count = rh_call_has_blocks(&line->signature) ? count * size : count;
  line->signature.type = type < RH_LENGTH(types) ? types[type] : RH_U8;
  // A user's op has another number on each rank.
  line->signature.op = op < RH_LENGTH(ops) ? ops[op] : RH_SUM;
  const rh_thunk_kind kind = line->signature.kind;
  line->signature.root = rh_is_rooted(kind) || rh_is_message(kind) ? (uint32_t)root : 0;
  return true;
}

static bool read_call(const char *body, rh_log_line *line) {
  static const struct {
    const char *name;
    rh_thunk_kind kind;
    rh_call_variant variant;
  } names[] = {{"AllReduce", RH_THUNK_ALL_REDUCE},
               {"AllGather", RH_THUNK_ALL_GATHER},
               {"ReduceScatter", RH_THUNK_REDUCE_SCATTER},
               {"Broadcast", RH_THUNK_BROADCAST},
               {"Reduce", RH_THUNK_REDUCE},
               {"Send", RH_THUNK_SEND},
               {"Recv", RH_THUNK_RECV},
               {"AlltoAll", RH_THUNK_ALL_TO_ALL},
               {"Gather", RH_THUNK_REDUCE, RH_CALL_GATHER},
               {"Scatter", RH_THUNK_BROADCAST, RH_CALL_SCATTER}};
  const size_t length = strcspn(body, ": ");
  const char *rest = body + length;
  // Subsystem TUNING has lines that start with the same names.
  if (length == 0 || strncmp(rest, ": opCount", RH_MIN_OF(strlen(rest), strlen(": opCount"))) != 0)
    return false;
  for (size_t i = 0; i < RH_LENGTH(names); i++) {
    if (strncmp(body, names[i].name, length) != 0 || (*rest && names[i].name[length]))
      continue;
    line->signature.kind = *rest ? names[i].kind : RH_THUNK_ALL_REDUCE;
    line->signature.variant = *rest ? names[i].variant : RH_CALL_UNKNOWN;
    line->event = read_arguments(rest, line) ? RH_LOG_CALL : RH_LOG_TORN_CALL;
    return true;
  }
  return false;
}

static rh_log_event event_of(const char *body) {
  if (strstr(body, "- Init START"))
    return RH_LOG_INIT_START;
  if (strstr(body, "- Init COMPLETE"))
    return RH_LOG_INIT_COMPLETE;
  if (strstr(body, "- Destroy COMPLETE"))
    return RH_LOG_DESTROY;
  return strstr(body, "- Abort COMPLETE") ? RH_LOG_ABORT : RH_LOG_OTHER;
}

rh_log_line rh_log_line_read(const char *body) {
  rh_log_line line = {RH_LOG_OTHER};
  uint64_t position, size, device;
  if (strncmp(body, "Rank ", strlen("Rank ")) == 0 && strstr(body, "NCCL_SPLIT_NOCOLOR"))
    line.event = RH_LOG_NO_COLOR;
  if (read_call(body, &line) || !find_field(body, "comm ", 16, &line.communicator) ||
      !find_field(body, " rank ", 10, &position) || !find_field(body, " nranks ", 10, &size) ||
      !find_field(body, " cudaDev ", 10, &device) || position >= size)
    return line;
  if ((line.is_past_limit = size > RH_MAX_DEVICES))
    return line;
  line.event = event_of(body);
  line.position = (uint32_t)position;
  line.size = (uint32_t)size;
  line.device = (uint32_t)device;
  if (!find_field(body, " busId ", 16, &line.bus) && !find_field(body, " nvmlDev ", 10, &line.bus))
    line.bus = device;
  (void)find_field(body, " commId ", 16, &line.id);
  (void)find_field(body, " parent ", 16, &line.parent);
  (void)find_field(body, " color ", 10, &line.color);
  if (!find_field(body, " splitCount ", 10, &line.split))
    (void)find_field(body, " childCount ", 10, &line.split);
  return line;
}
