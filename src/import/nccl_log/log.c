// Finds NCCL's lines among other output, and follows each process's communicators.
#include <stdio.h>
#include <string.h>

#include "import/nccl_log/internal.h"

enum {
  LONGEST_LINE = 1024, // NCCL's own limit
  PROCESSES_TRIED = 64
};

const rh_trace_source rh_log_source = {.id = "nccl-log",
                                       .name = "NCCL log",
                                       .file_noun = "log",
                                       .group_noun = "comm",
                                       .setting = "NCCL_DEBUG_SUBSYS=INIT,COLL"};

typedef struct reader {
  rh_logs *logs;
  rh_arena *arena;
  const char *path;
  // The last torn call, whose rest may follow:
  char fragment[LONGEST_LINE];
  size_t torn;
} reader;

rh_key rh_key_with(rh_key key, uint64_t detail) {
  const uint64_t parts[] = {key.high, key.low, detail};
  return rh_key_of_bytes(parts, sizeof parts, 0);
}

rh_status rh_logs_count(rh_logs *logs, rh_key key, uint64_t *before) {
  uint64_t *count;
  RH_TRY(RH_ENSURE(&logs->counts, logs->trace->arena, key, count));
  *before = (*count)++;
  return RH_OK;
}

// Output that lacks its line end runs into the next host's name, and a tear can cut a name short.
static bool is_same_host(const char *known, const rh_log_prefix *prefix) {
  const size_t length = RH_MIN_OF(strlen(known), prefix->host_length);
  return memcmp(known + strlen(known) - length, prefix->host + prefix->host_length - length,
                length) == 0;
}

// Finds the process of the same id whose host's name is the end of this one. Failing that, this
// name may be the end of a recent one's.
static rh_log_process *find_by_host_suffix(const rh_map *all, const rh_log_prefix *prefix,
                                           rh_log_process *latest) {
  for (size_t skipped = 1; latest && skipped < prefix->host_length; skipped++) {
    rh_log_process *p =
        rh_map_get(all, rh_key_of_bytes(prefix->host + skipped, prefix->host_length - skipped,
                                        prefix->process));
    if (p && is_same_host(p->host, prefix))
      return p;
  }
  for (int tried = 0; latest && tried < PROCESSES_TRIED; tried++, latest = latest->next_alike)
    if (is_same_host(latest->host, prefix))
      return latest;
  return NULL;
}

static rh_status find_process(reader *r, const rh_log_prefix *prefix, bool starts_line,
                              rh_log_process **found) {
  rh_map *all = &r->logs->processes;
  const rh_key key = rh_key_of_bytes(prefix->host, prefix->host_length, prefix->process);
  rh_log_process *p = rh_map_get(all, key);
  if (!p) {
    // In containers every host has the same process ids, so the name's end shortens the search.
    const size_t tail = RH_MIN_OF(prefix->host_length, 2);
    const rh_key alike =
        rh_key_of_bytes(prefix->host + prefix->host_length - tail, tail, ~prefix->process);
    rh_log_process *first = rh_map_get(all, alike);
    if (!(p = find_by_host_suffix(all, prefix, first))) {
      RH_TRY(RH_NEW(r->arena, p, 1));
      *p = (rh_log_process){.path = r->path, .next_alike = first};
      RH_TRY(rh_map_put(all, r->arena, alike, p));
    }
    RH_TRY(rh_map_put(all, r->arena, key, p));
  }
  if (!p->host || (!p->has_sure_host && (starts_line || prefix->host_length < strlen(p->host))))
    RH_TRY(rh_allocated(p->host = rh_arena_copy_text(r->arena, prefix->host, prefix->host_length)));
  p->has_sure_host |= starts_line;
  *found = p;
  return RH_OK;
}

// Communicators of one id are told apart by the order of their creation. So are those of releases
// that log no id, whose jobs may follow each other on a GPU.
static rh_status identify(rh_logs *logs, rh_log_handle *handle) {
  const rh_log_line *init = &handle->init;
  rh_log_handle *parent =
      init->parent ? rh_map_get(&logs->live, rh_key_of(handle->process, init->parent)) : NULL;
  // Releases that do not number a parent's splits still say when a rank stays out of one.
  if (parent) {
    parent->splits += 1 + handle->process->splits_declined;
    handle->process->splits_declined = 0;
  }
  const uint64_t split = parent && !init->split ? parent->splits : init->split;
  rh_key key = parent ? parent->identity : (rh_key){.low = init->id};
  key = rh_key_with(rh_key_with(rh_key_with(key, split), init->color), init->size);
  const rh_key process = rh_key_of(handle->process, init->bus);
  const rh_key creator =
      parent || init->id ? process : rh_key_with(rh_key_of_text(handle->process->host), init->bus);
  uint64_t ordinal, role;
  RH_TRY(rh_logs_count(logs, rh_key_with(key, rh_key_with(creator, 0).low), &ordinal));
  RH_TRY(rh_logs_count(logs, process, &role));
  handle->identity = rh_key_with(key, ordinal);
  handle->role = (uint32_t)role;
  return RH_OK;
}

static rh_status add_handle(reader *r, rh_log_process *process, const rh_log_line *line,
                            rh_log_handle **added) {
  rh_logs *logs = r->logs;
  rh_log_handle *handle;
  RH_TRY(RH_NEW(r->arena, handle, 1));
  *handle = (rh_log_handle){process, .init = *line, .order = logs->handles.count,
                            .first_call = logs->calls.count, .last_call = SIZE_MAX};
  if (line->event != RH_LOG_CALL) {
    RH_TRY(identify(logs, handle));
    RH_TRY(rh_map_put(&logs->last_initialized, r->arena, rh_key_of(process, line->device), handle));
    process->first_initialized = process->first_initialized ? process->first_initialized : handle;
  }
  RH_TRY(RH_PUSH(r->arena, logs->handles, handle));
  *(process->handles ? &process->last_handle->next : &process->handles) = handle;
  process->last_handle = handle;
  // An address that two processes use identifies neither. The map's own address marks that case.
  const rh_key address = rh_key_of(NULL, line->communicator);
  RH_TRY(rh_map_put(&logs->live, r->arena, address,
                    rh_map_get(&logs->live, address) ? (void *)&logs->live : handle));
  *added = handle;
  return rh_map_put(&logs->live, r->arena, rh_key_of(process, line->communicator), handle);
}

static rh_status track_handle(reader *r, rh_log_process *process, const rh_log_line *line) {
  const rh_key key = rh_key_of(process, line->communicator);
  rh_log_handle *handle = rh_map_get(&r->logs->live, key);
  process->splits_declined += line->event == RH_LOG_NO_COLOR;
  if (line->event == RH_LOG_INIT_START ||
      (line->event == RH_LOG_INIT_COMPLETE && (!handle || handle->is_complete)))
    RH_TRY(add_handle(r, process, line, &handle));
  if (!handle)
    return RH_OK;
  handle->is_complete |= line->event == RH_LOG_INIT_COMPLETE || line->event == RH_LOG_DESTROY;
  if (line->event >= RH_LOG_DESTROY) {
    handle->ending = line->event;
    handle->last_call = r->logs->calls.count;
    rh_map_remove(&r->logs->live, key);
  }
  return RH_OK;
}

static rh_status fill_call(reader *r, rh_log_line line, rh_log_call *call) {
  RH_TRY(rh_trace_intern(r->logs->trace, &line.signature, &call->signature));
  if (line.event == RH_LOG_TORN_CALL)
    return RH_OK;
  rh_log_handle *handle = rh_map_get(&r->logs->live, rh_key_of(call->process, line.communicator));
  line.device = call->device;
  if (!handle || handle->init.size != line.size)
    RH_TRY(add_handle(r, call->process, &line, &handle));
  handle->is_complete = true;
  handle->last_stream = line.stream == UINT64_MAX ? handle->last_stream : line.stream;
  call->handle = handle;
  call->op_count = line.op_count;
  call->stream = handle->last_stream;
  return RH_OK;
}

static rh_status read_record(reader *r, rh_log_process *process, uint32_t device, const char *start,
                             const char *end) {
  char body[LONGEST_LINE];
  const size_t length = RH_MIN_OF((size_t)(end - start), sizeof body - 1);
  memcpy(body, start, length);
  body[length] = '\0';
  const rh_log_line line = rh_log_line_read(body);
  r->logs->is_past_limit |= line.is_past_limit;
  if (line.event != RH_LOG_CALL && line.event != RH_LOG_TORN_CALL)
    return process && line.event != RH_LOG_OTHER ? track_handle(r, process, &line) : RH_OK;
  if (!process) {
    const void *owner = rh_map_get(&r->logs->live, rh_key_of(NULL, line.communicator));
    if (!owner || owner == &r->logs->live || line.event == RH_LOG_TORN_CALL) {
      r->logs->lost_calls++;
      return RH_OK;
    }
    process = ((const rh_log_handle *)owner)->process;
  }
  if (line.event == RH_LOG_TORN_CALL) {
    memcpy(r->fragment, body, length + 1);
    r->torn = r->logs->calls.count;
  }
  rh_log_call call = {process, .device = device};
  RH_TRY(fill_call(r, line, &call));
  return RH_PUSH(r->arena, r->logs->calls, call);
}

// A line with no mark may be the rest of the last torn call.
static rh_status complete_torn_call(reader *r, const char *start, const char *end) {
  char body[2 * LONGEST_LINE];
  if (!*r->fragment)
    return RH_OK;
  snprintf(body, sizeof body, "%s%.*s", r->fragment, (int)RH_MIN_OF(end - start, LONGEST_LINE),
           start);
  const rh_log_line line = rh_log_line_read(body);
  if (line.event != RH_LOG_CALL)
    return RH_OK;
  *r->fragment = '\0';
  return fill_call(r, line, &r->logs->calls.items[r->torn]);
}

// One line can hold several processes' records, each of which ends where the next begins.
static rh_status read_line(reader *r, const char *line, const char *end, rh_log_process **last) {
  const char *body = NULL;
  uint32_t device = 0;
  *last = NULL;
  for (const char *from = line, *mark;
       (mark = memmem(from, (size_t)(end - from), RH_LOG_MARK, strlen(RH_LOG_MARK))); from = body) {
    rh_log_prefix prefix = {0};
    rh_log_process *process = NULL;
    const char *start = mark;
    if (rh_log_prefix_read(from, mark, &prefix)) {
      RH_TRY(find_process(r, &prefix, prefix.host == line, &process));
      start =
          prefix.host + prefix.host_length - RH_MIN_OF(strlen(process->host), prefix.host_length);
    }
    if (body)
      RH_TRY(read_record(r, *last, device, body, start));
    body = mark + strlen(RH_LOG_MARK);
    device = prefix.device;
    *last = process;
  }
  return body ? read_record(r, *last, device, body, end) : complete_torn_call(r, line, end);
}

// A timeout says more than a warning, of which healthy jobs have many.
static rh_status find_warning(rh_trace *trace, const rh_source *source) {
  const char *timeout = strstr(source->text, "Watchdog caught collective operation timeout");
  const char *at = timeout ? timeout : strstr(source->text, "NCCL WARN ");
  if (!at || trace->has_timeout || (trace->first_warning && !timeout))
    return RH_OK;
  size_t number = 1;
  for (const char *c = source->text; c < at; c++)
    number += *c == '\n';
  rh_string_builder text = {.arena = trace->arena};
  rh_append(&text, "%s:%zu: %s", source->path, number,
            rh_format("%.*s", (int)RH_MIN_OF(strcspn(at, "\r\n"), LONGEST_LINE), at).text);
  trace->has_timeout = timeout != NULL;
  return rh_string_finish(&text, &trace->first_warning);
}

rh_status rh_log_read(rh_logs *logs, const rh_source *source) {
  reader r = {logs, logs->trace->arena, source->path};
  RH_TRY(find_warning(logs->trace, source));
  if (!strstr(source->text, RH_LOG_MARK))
    return RH_OK;
  logs->file_count++;
  for (const char *line = source->text; *line;) {
    const char *end = line + strcspn(line, "\r\n");
    rh_log_process *process;
    const size_t known = logs->calls.count;
    RH_TRY(read_line(&r, line, end, &process));
    if (!*end && process && logs->calls.count > known && !logs->calls.items[known].handle)
      logs->trace->is_cut = process->is_damaged = true;
    line = end + (*end != '\0');
  }
  return RH_OK;
}
