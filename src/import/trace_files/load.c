#include "import/trace_files/load.h"

#include <sys/stat.h>

#include "import/archive.h"
#include "import/console/console.h"
#include "import/flight_recorder/internal.h"
#include "import/flight_recorder/rank_from_path.h"
#include "import/nccl_log/internal.h"
#include "trace/evidence.h"

// A file that proved to be no log or dump, or could not be read.
typedef struct unread_file {
  const char *path;
  bool is_named;
  bool is_listed; // as unreadable
  bool is_empty;
} unread_file;

typedef struct loader {
  rh_trace of_dumps, of_logs;
  rh_dumps dumps;
  rh_logs logs;
  rh_arena scratch;    // for one file
  rh_trace_file *file; // that is being read
  RH_VECTOR(unread_file) unread;
} loader;

bool rh_dump_recognise(const rh_source *source) {
  static const char *const keys[] = {"\"pg_config\"", "\"pg_status\"", "\"profiling_name\""};
  for (size_t i = 0; source->text[strspn(source->text, " \t\r\n")] == '{' && i < RH_LENGTH(keys);
       i++)
    if (strstr(source->text, keys[i]))
      return true;
  return rh_source_is_pickle(source);
}

bool rh_log_recognise(const rh_source *source, bool needs_calls) {
  return strstr(source->text, RH_LOG_MARK) && (!needs_calls || strstr(source->text, ": opCount "));
}

static rh_status add_dump(loader *l, const char *path, rh_dump **dump) {
  RH_TRY(RH_NEW(l->of_dumps.arena, *dump, 1));
  (*dump)->path = path;
  return RH_PUSH(l->of_dumps.arena, l->dumps.all, *dump);
}

// The caller adds the file's name to a failure.
static rh_status parse_dump(loader *l, const rh_source *source) {
  rh_dump_value root = {0};
  rh_dump *dump;
  struct stat about;
  // A shell names a pipe by its descriptor, which would be taken for the rank.
  if (strcmp(source->path, "-") == 0 ||
      (strstr(source->path, "/fd/") && stat(source->path, &about) == 0 && S_ISFIFO(about.st_mode)))
    return RH_FAIL(RH_INVALID_ARGUMENT, "a dump must be a file, whose name has its rank");
  RH_TRY(rh_source_is_pickle(source)
             ? rh_pickle_read(&l->scratch, source->text, source->size, &root)
             : rh_json_read(&l->scratch, source->text, &root));
  if (!rh_is_dump(root))
    return RH_FAIL(RH_INVALID_ARGUMENT, "this is no Flight Recorder dump: it has no pg_config");
  rh_dump read = {source->path, .rank.path = source->path};
  RH_TRY(rh_dump_read(&l->dumps, &read, &l->scratch, root, source->size));
  RH_TRY(add_dump(l, source->path, &dump));
  *dump = read;
  l->of_dumps.file_count++;
  return RH_OK;
}

static rh_status read_dump(loader *l, const rh_source *source) {
  const rh_status status = parse_dump(l, source);
  return rh_failed(status) ? RH_PREFIX(status, "%s: ", source->path) : RH_OK;
}

// Fails with RH_NOT_FOUND, and no message, for a file of some other kind.
static rh_status read_source(loader *l, const rh_source *source) {
  if (rh_dump_recognise(source))
    return read_dump(l, source);
  bool has_facts;
  RH_TRY(rh_log_read(&l->logs, source));
  RH_TRY(rh_console_read(&l->of_logs, source, &has_facts));
  return has_facts || rh_log_recognise(source, false) ? RH_OK : (rh_status){RH_NOT_FOUND};
}

// Takes ownership of the status with which reading the source ended.
static rh_status finish_source(loader *l, const rh_source *source, rh_status status) {
  const bool is_other = status.code == RH_NOT_FOUND;
  rh_arena_free(&l->scratch);
  l->file->is_used |= !is_other;
  if (!rh_failed(status))
    return RH_OK;
  if (!is_other)
    RH_TRY(rh_trace_skip_unreadable(&l->of_dumps, status));
  const bool is_named = l->file->is_named && source->path == l->file->source.path;
  return RH_PUSH(l->of_dumps.arena, l->unread,
                 (unread_file){source->path, is_named, !is_other, !source->size});
}

static rh_status read_member(void *state, rh_archive_member *member) {
  loader *l = state;
  rh_source source;
  if (member->is_in_archive)
    RH_TRY(rh_arena_keep(l->of_dumps.arena, member->path, &member->path));
  const rh_status status = rh_archive_read_source(member, &source);
  if (member->is_past_limit)
    return status;
  return finish_source(l, &source, rh_failed(status) ? status : read_source(l, &source));
}

static rh_status read_file(loader *l, rh_trace_file *file) {
  const size_t known = l->of_dumps.file_count + l->logs.files.count;
  l->file = file;
  if (file->source.text)
    return finish_source(l, &file->source, read_source(l, &file->source));
  const rh_status status = rh_archive_visit(&file->source, read_member, l);
  // The first part of an archive would pass for the whole job.
  if (l->of_dumps.file_count + l->logs.files.count > known)
    return status;
  return rh_failed(status) ? finish_source(l, &file->source, status) : RH_OK;
}

// A file that is named like a dump stands for a rank, whatever it holds.
static rh_status list_unread_file(loader *l, const unread_file *file, const char *model) {
  const bool is_alike = model && rh_names_are_alike(file->path, model);
  rh_dump *dump;
  if (is_alike)
    RH_TRY(add_dump(l, file->path, &dump));
  if (file->is_listed || (!is_alike && !file->is_named))
    return RH_OK;
  return rh_trace_skip_unreadable(
      &l->of_dumps, RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", file->path,
                            file->is_empty ? "the file is empty"
                                           : "this is no pickle or JSON of a Flight Recorder, and "
                                             "has no line of NCCL_DEBUG=INFO"));
}

static rh_status read_files(loader *l, rh_trace_file *files, size_t count) {
  for (size_t i = 0; i < count; i++)
    RH_TRY(read_file(l, &files[i]));
  const char *model = l->dumps.all.count ? l->dumps.all.items[0]->path : NULL;
  for (size_t i = 0; i < l->unread.count; i++)
    RH_TRY(list_unread_file(l, &l->unread.items[i], model));
  return RH_OK;
}

rh_status rh_trace_load(rh_arena *arena, rh_trace_file *files, size_t count, rh_trace *trace) {
  loader l = {{arena, &rh_dump_source}, {arena, &rh_log_source}, {&l.of_dumps}, {&l.of_logs}};
  *trace = (rh_trace){arena};
  RH_TRY(read_files(&l, files, count));
  const rh_status joined = rh_dumps_join(&l.dumps);
  trace->is_mixed = l.of_dumps.is_mixed;
  RH_TRY(joined);
  RH_TRY(rh_logs_join(&l.logs));
  l.of_logs.file_count = l.logs.files.count;
  if (l.logs.files.count)
    RH_TRY(rh_logs_assign_calls(&l.logs));
  return rh_trace_combine(&l.of_dumps, &l.of_logs, trace);
}
