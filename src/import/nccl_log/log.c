// Finds NCCL's lines among other output, and what says that some of them are lost.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "import/lost_lines.h"
#include "import/nccl_log/internal.h"

enum {
  LONGEST_LINE = 1024, // NCCL's own limit
  WRITERS_TRIED = 64
};

const rh_trace_source rh_log_source = {.id = "nccl-log",
                                       .name = "NCCL log",
                                       .file_noun = "log",
                                       .group_noun = "comm",
                                       .setting = "NCCL_DEBUG_SUBSYS=INIT,COLL,DESTROY"};

typedef struct reader {
  rh_logs *logs;
  rh_arena *arena;
  rh_log_sorter sorter;
  const char *line; // that is being read
  bool ends_whole;  // the line's last record lacks nothing
  // The last torn call, whose rest may follow:
  char fragment[LONGEST_LINE];
  rh_log_piece *torn_piece;
  size_t torn;
} reader;

// Output that lacks its line end runs into the next host's name, and a tear can cut a name short.
static bool is_same_host(const char *known, const rh_log_prefix *prefix) {
  const size_t length = RH_MIN_OF(strlen(known), prefix->host_length);
  return memcmp(known + strlen(known) - length, prefix->host + prefix->host_length - length,
                length) == 0;
}

// Finds the writer of the same id whose host's name is the end of this one. Failing that, this
// name may be the end of a recent one's.
static rh_log_writer *find_by_host_suffix(const rh_map *all, const rh_log_prefix *prefix,
                                          rh_log_writer *latest) {
  for (size_t skipped = 1; latest && skipped < prefix->host_length; skipped++) {
    rh_log_writer *p =
        rh_map_get(all, rh_key_of_bytes(prefix->host + skipped, prefix->host_length - skipped,
                                        prefix->process));
    if (p && is_same_host(p->host, prefix))
      return p;
  }
  for (int tried = 0; latest && tried < WRITERS_TRIED; tried++, latest = latest->next_alike)
    if (is_same_host(latest->host, prefix))
      return latest;
  return NULL;
}

static rh_status find_writer(reader *r, const rh_log_prefix *prefix, bool starts_line,
                             rh_log_writer **found) {
  rh_map *all = &r->logs->by_name;
  const rh_key key = rh_key_of_bytes(prefix->host, prefix->host_length, prefix->process);
  rh_log_writer *p = rh_map_get(all, key);
  if (!p) {
    // In containers every host has the same process ids, so the name's end shortens the search.
    const size_t tail = RH_MIN_OF(prefix->host_length, 2);
    const rh_key alike =
        rh_key_of_bytes(prefix->host + prefix->host_length - tail, tail, ~prefix->process);
    rh_log_writer *first = rh_map_get(all, alike);
    if (!(p = find_by_host_suffix(all, prefix, first))) {
      RH_TRY(RH_NEW(r->arena, p, 1));
      *p = (rh_log_writer){.id = prefix->process, .next_alike = first};
      RH_TRY(RH_PUSH(r->arena, r->logs->writers, p));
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

static rh_status fill_record(reader *r, const rh_log_line *line, rh_log_record *record) {
  record->communicator = line->communicator;
  record->op_count = line->op_count;
  record->stream = line->stream;
  record->size = line->size;
  record->is_torn = line->event == RH_LOG_TORN_CALL;
  if (line->event == RH_LOG_CALL || record->is_torn)
    return rh_trace_intern(r->logs->trace, &line->signature, &record->signature);
  rh_log_line *kept;
  RH_TRY(RH_NEW(r->arena, kept, 1));
  *kept = *line;
  record->line = kept;
  return RH_OK;
}

// Gives the digits of a line's "2025-01-02 03:04:05", as launchers and NCCL write it; or 0.
static uint64_t find_time(const char *line, const char *end) {
  static const char form[] = "0000-00-00 00:00:00";
  end = line + RH_MIN_OF(end - line, LONGEST_LINE);
  for (; end - line >= (ptrdiff_t)strlen(form); line++) {
    uint64_t digits = 0;
    size_t i = 0;
    for (; form[i] == '0' ? isdigit((unsigned char)line[i])
                          : form[i] == ' ' || (form[i] && form[i] == line[i]);
         i++)
      digits = form[i] == '0' ? 10 * digits + (uint64_t)(line[i] - '0') : digits;
    if (!form[i])
      return digits;
  }
  return 0;
}

static bool starts_process(const char *body) {
  static const char *const starts[] = {"cudaDriverVersion ", "Bootstrap : Using",
                                       "Bootstrap: Using"};
  for (size_t i = 0; i < RH_LENGTH(starts); i++)
    if (strncmp(body, starts[i], strlen(starts[i])) == 0)
      return true;
  return false;
}

static rh_status read_record(reader *r, rh_log_writer *writer, uint32_t device, const char *start,
                             const char *end) {
  char body[LONGEST_LINE];
  const size_t length = RH_MIN_OF((size_t)(end - start), sizeof body - 1);
  memcpy(body, start, length);
  body[length] = '\0';
  const rh_log_line line = rh_log_line_read(body);
  const bool is_call = line.event == RH_LOG_CALL || line.event == RH_LOG_TORN_CALL;
  r->logs->is_past_limit |= line.is_past_limit;
  r->sorter.file->is_deduplicated |=
      length && body[length - 1] == ']' && strstr(body, "[repeated ");
  r->ends_whole = !is_call && line.event != RH_LOG_OTHER;
  if (line.event == RH_LOG_OTHER || (!writer && !is_call))
    return writer && starts_process(body) ? rh_log_sorter_start_process(&r->sorter, writer) : RH_OK;
  rh_log_record record = {.device = device};
  rh_log_piece *piece;
  RH_TRY(fill_record(r, &line, &record));
  RH_TRY(rh_log_sorter_add(&r->sorter, writer, record, &piece));
  if (!piece) {
    // A log that is cut at its start begins with a part of a line.
    r->logs->lost_calls += r->sorter.line > 1;
    r->sorter.file->has_lost_calls |= r->sorter.line > 1;
    return RH_OK;
  }
  const size_t count = piece->records.count;
  if (count == 1)
    piece->time = find_time(r->line, start);
  r->ends_whole |= line.event == RH_LOG_CALL && count > 1 &&
                   piece->records.items[count - 2].stream == line.stream;
  if (record.is_torn) {
    memcpy(r->fragment, body, length + 1);
    r->torn_piece = piece;
    r->torn = count - 1;
  }
  return RH_OK;
}

// A line with no mark may be the rest of the last torn call.
static rh_status read_other_line(reader *r, const char *start, const char *end) {
  char body[2 * LONGEST_LINE];
  if (rh_stands_for_lines(start))
    r->sorter.file->last_gap = r->sorter.line;
  if (!*r->fragment)
    return RH_OK;
  snprintf(body, sizeof body, "%s%.*s", r->fragment, (int)RH_MIN_OF(end - start, LONGEST_LINE),
           start);
  const rh_log_line line = rh_log_line_read(body);
  if (line.event != RH_LOG_CALL)
    return RH_OK;
  *r->fragment = '\0';
  rh_log_record *record = &r->torn_piece->records.items[r->torn];
  return fill_record(r, &line, record);
}

// One line can hold several processes' records, each of which ends where the next begins.
static rh_status read_line(reader *r, const char *line, const char *end) {
  const char *body = NULL;
  uint32_t device = 0;
  rh_log_writer *last = NULL;
  for (const char *from = line, *mark;
       (mark = memmem(from, (size_t)(end - from), RH_LOG_MARK, strlen(RH_LOG_MARK))); from = body) {
    rh_log_prefix prefix = {0};
    rh_log_writer *writer = NULL;
    const char *start = mark;
    if (rh_log_prefix_read(from, mark, &prefix)) {
      RH_TRY(find_writer(r, &prefix, prefix.host == line, &writer));
      start =
          prefix.host + prefix.host_length - RH_MIN_OF(strlen(writer->host), prefix.host_length);
    }
    if (body)
      RH_TRY(read_record(r, last, device, body, start));
    body = mark + strlen(RH_LOG_MARK);
    device = prefix.device;
    last = writer;
  }
  return body ? read_record(r, last, device, body, end) : read_other_line(r, line, end);
}

// NCCL ends each line, but a progress bar does not, and text that was pasted may lack the last end.
static bool is_cut_in(const reader *r, const char *text, const char *last_line) {
  const rh_log_file *file = r->sorter.file;
  if (strstr(last_line, RH_LOG_MARK))
    return !r->ends_whole || file->pieces.count == 1;
  const char *before = last_line, *mark = NULL;
  while (!mark && before > text) {
    const char *end = before - 1;
    before = memrchr(text, '\n', (size_t)(end - text));
    before = before ? before + 1 : text;
    mark = memmem(before, (size_t)(end - before), RH_LOG_MARK, strlen(RH_LOG_MARK));
  }
  // The start of one of NCCL's lines is like that of the one before, but for its numbers.
  const char *at = last_line;
  while (mark && *at && before < mark + strlen(RH_LOG_MARK)) {
    const size_t digits = strspn(at, "0123456789");
    if (!digits && *at != *before)
      return false;
    at += digits ? digits : 1;
    before += digits ? strspn(before, "0123456789") : 1;
  }
  return mark && !*at;
}

rh_status rh_log_read(rh_logs *logs, const rh_source *source) {
  reader r = {logs, logs->trace->arena, {logs->trace->arena}};
  if (!strstr(source->text, RH_LOG_MARK))
    return RH_OK;
  RH_TRY(RH_NEW(r.arena, r.sorter.file, 1));
  *r.sorter.file = (rh_log_file){source->path, source->modified, rh_rotation_in_path(source->path)};
  RH_TRY(RH_PUSH(r.arena, logs->files, r.sorter.file));
  r.sorter.line = 1;
  for (r.line = source->text; *r.line;) {
    const char *end = r.line + strcspn(r.line, "\r\n");
    RH_TRY(read_line(&r, r.line, end));
    r.sorter.file->is_cut = !*end && is_cut_in(&r, source->text, r.line);
    r.sorter.line += *end == '\n';
    r.line = end + (*end != '\0');
  }
  r.sorter.file->breaks_off = rh_breaks_off(source->text);
  return RH_OK;
}
