#include "sweep/event_log.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "store/fallback_store.h"
#include "store/merge.h"
#include "store/statement.h"
#include "sweep/series.h"

// The parts that follow a header, each with a NUL after it.
enum {
  TEXT,
  MESSAGE,
  PATH,
  COMPARISON,
  DATABASE,
  PART_COUNT
};

typedef struct header {
  uint64_t sizes[PART_COUNT];
  uint64_t line, column;
  int64_t elapsed;
  uint32_t kind, backend, compared_with, code, reason, outcome, verdict, has_backend_failed;
} header;

rh_status rh_scratch_store_open(rh_store *scratch, rh_store *store) {
  const rh_status status = rh_store_open_memory(scratch, store->path);
  scratch->labels = store->labels;
  return status;
}

static uint32_t id_of(const rh_backend_entry *backend) {
  return backend ? (uint32_t)(backend - rh_backends) : RH_BACKEND_COUNT;
}

static const rh_backend_entry *backend_with(uint32_t id) {
  return id < RH_BACKEND_COUNT ? &rh_backends[id] : NULL;
}

static rh_status write_event(FILE *log, const rh_sweep_event *event, const void *database,
                             size_t size) {
  const rh_file_position position = rh_status_position(event->status);
  char *comparison =
      event->comparison ? json_dumps(event->comparison, JSON_REAL_PRECISION(17)) : NULL;
  if (event->comparison && !comparison)
    return RH_OUT_OF_MEMORY;
  const char *parts[PART_COUNT] = {event->text,
                                   rh_failed(event->status) ? rh_status_message(event->status) : "",
                                   position.path, comparison, database};
  header h = {.sizes[DATABASE] = size,
              .line = position.line,
              .column = position.column,
              .elapsed = event->elapsed,
              .kind = event->kind,
              .backend = id_of(event->backend),
              .compared_with = id_of(event->compared_with),
              .code = event->status.code,
              .reason = rh_status_reason(event->status),
              .outcome = event->outcome,
              .verdict = event->verdict,
              .has_backend_failed = event->has_backend_failed};
  for (size_t i = 0; i < DATABASE; i++)
    h.sizes[i] = parts[i] ? strlen(parts[i]) : 0;
  fwrite(&h, sizeof h, 1, log);
  for (size_t i = 0; i < PART_COUNT; i++) {
    fwrite(parts[i] ? parts[i] : "", 1, h.sizes[i], log);
    fputc('\0', log);
  }
  free(comparison);
  return fflush(log) != 0 || ferror(log)
             ? RH_FAIL(RH_UNAVAILABLE, "cannot pass on a result: %s", strerror(errno))
             : RH_OK;
}

rh_status rh_event_log_write(FILE *log, const rh_sweep_event *event) {
  return write_event(log, event, NULL, 0);
}

typedef struct writer {
  rh_store *scratch;
  FILE *log;
  bool is_broken;
} writer;

// Each run takes a copy of the whole scratch store with it, so only references stay there.
static rh_status write_with_run(const writer *w, const rh_sweep_event *event) {
  sqlite3_int64 size = 0;
  size_t rows = 0;
  void *database = sqlite3_serialize(w->scratch->db, "main", &size, 0);
  RH_TRY(rh_allocated(database));
  const rh_status status = write_event(w->log, event, database, (size_t)size);
  sqlite3_free(database);
  return rh_failed(status) || event->is_reference
             ? status
             : rh_count_rows(w->scratch, "DELETE FROM runs WHERE id = ?1", event->text, NULL,
                             &rows);
}

static rh_status log_event(void *state, const rh_member *member, const rh_sweep_event *event) {
  writer *w = state;
  (void)member;
  const rh_status status = w->is_broken ? RH_FAIL(RH_UNAVAILABLE, "cannot pass on a result")
                           : event->kind == RH_MEMBER_RECORDED ? write_with_run(w, event)
                                                               : rh_event_log_write(w->log, event);
  rh_status_free(event->status);
  w->is_broken = rh_failed(status);
  return status;
}

rh_status rh_event_log_series(const rh_sweep *sweep, rh_member *member, rh_store *scratch,
                              FILE *log) {
  const rh_status status = rh_series_run(sweep, member, scratch,
                                         (rh_event_listener){log_event, &(writer){scratch, log}});
  rh_status_free(rh_store_execute(scratch, "DELETE FROM runs"));
  return status;
}

static rh_status merge_from(const rh_store *store, const void *source) {
  rh_merge_count count;
  return rh_store_merge(store, source, &count);
}

static rh_status load_database(rh_store *source, const char *bytes, size_t size) {
  RH_TRY(rh_store_check(source, sqlite3_open(":memory:", &source->db)));
  unsigned char *copy = sqlite3_malloc64(size);
  RH_TRY(rh_allocated(copy));
  memcpy(copy, bytes, size);
  RH_TRY(rh_store_check(
      source,
      sqlite3_deserialize(source->db, "main", copy, (sqlite3_int64)size, (sqlite3_int64)size,
                          SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE)));
  // Runs are listed by this time, so it is that of the member's turn.
  return rh_store_execute(source, "UPDATE runs SET recorded_at = strftime('%Y-%m-%dT%H:%M:%fZ')");
}

static rh_status bring_in(rh_store *store, const char *bytes, size_t size) {
  rh_store source = {.path = ""};
  rh_status status = load_database(&source, bytes, size);
  if (!rh_failed(status))
    status = rh_store_write_or_fall_back(store, merge_from, &source);
  rh_store_close(&source);
  return status;
}

// The message starts with its position, which locating it would put in front once more.
static rh_status status_of(const header *h, const char *const parts[PART_COUNT]) {
  if (h->code == RH_CODE_OK)
    return RH_OK;
  if (!*parts[PATH])
    return RH_FAIL_BECAUSE((rh_code)h->code, (rh_reason)h->reason, "%s", parts[MESSAGE]);
  const rh_status position = RH_FAIL_IN_FILE(parts[PATH], h->line, h->column, "%s", "");
  const size_t skipped = RH_MIN_OF(strlen(rh_status_message(position)), h->sizes[MESSAGE]);
  const rh_status cause =
      RH_FAIL_BECAUSE((rh_code)h->code, (rh_reason)h->reason, "%s", parts[MESSAGE] + skipped);
  rh_status_free(position);
  return RH_LOCATE(cause, parts[PATH], h->line, h->column);
}

static rh_status tell_event(rh_log_reader *r, const header *h,
                            const char *const parts[PART_COUNT]) {
  if (h->kind == RH_MEMBER_RECORDED)
    RH_TRY(rh_store_ensure_open(r->store, RH_STORE_WRITE));
  if (h->sizes[DATABASE])
    RH_TRY(bring_in(r->store, parts[DATABASE], h->sizes[DATABASE]));
  json_t *comparison = NULL;
  if (*parts[COMPARISON])
    RH_TRY(rh_allocated(comparison = json_loads(parts[COMPARISON], JSON_ALLOW_NUL, NULL)));
  r->has_told_result |= h->kind != RH_MEMBER_LOADING && h->kind != RH_MEMBER_RUNNING;
  r->has_ended = h->kind == RH_MEMBER_ENDED;
  const rh_status status = rh_tell(
      r->listener, r->member,
      (rh_sweep_event){(rh_sweep_event_kind)h->kind, backend_with(h->backend), parts[TEXT],
                       status_of(h, parts), r->is_other_tasks, (rh_outcome)h->outcome,
                       (rh_verdict)h->verdict, h->has_backend_failed, .elapsed = h->elapsed,
                       .comparison = comparison, .compared_with = backend_with(h->compared_with)});
  json_decref(comparison);
  return status;
}

rh_status rh_event_log_read(rh_log_reader *r, const char *log, size_t size) {
  for (header h; !r->has_ended && r->offset + sizeof h <= size;) {
    const char *parts[PART_COUNT];
    size_t end = r->offset + sizeof h;
    memcpy(&h, log + r->offset, sizeof h);
    for (size_t i = 0; i < PART_COUNT; i++) {
      if (h.sizes[i] >= size - end)
        return RH_OK;
      parts[i] = log + end;
      end += h.sizes[i] + 1;
    }
    r->offset = end;
    RH_TRY(tell_event(r, &h, parts));
  }
  return RH_OK;
}

rh_status rh_event_log_read_file(rh_log_reader *r, int file) {
  struct stat about;
  if (fstat(file, &about) != 0 || (size_t)about.st_size <= r->offset)
    return RH_OK;
  char *log = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (log == MAP_FAILED)
    return RH_FAIL(RH_UNAVAILABLE, "cannot read a result: %s", strerror(errno));
  const rh_status status = rh_event_log_read(r, log, (size_t)about.st_size);
  munmap(log, (size_t)about.st_size);
  return status;
}
