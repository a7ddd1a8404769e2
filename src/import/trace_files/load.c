#include "import/trace_files/load.h"

#include <sys/stat.h>

#include "import/flight_recorder/internal.h"
#include "import/flight_recorder/rank_from_path.h"
#include "import/nccl_log/internal.h"
#include "trace/evidence.h"

typedef struct loader {
  rh_trace of_dumps, of_logs;
  rh_dumps dumps;
  rh_logs logs;
  rh_arena scratch; // for one file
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
static rh_status read_file(loader *l, rh_source source) {
  if (!source.text)
    RH_TRY(rh_source_read(&l->scratch, source.path, &source));
  if (rh_dump_recognise(&source))
    return read_dump(l, &source);
  RH_TRY(rh_log_read(&l->logs, &source));
  return rh_log_recognise(&source, false) ? RH_OK : (rh_status){RH_NOT_FOUND};
}

// A file that is named like a dump stands for a rank, whatever it holds.
static rh_status list_unread_file(loader *l, const rh_trace_file *file, const char *model,
                                  bool is_listed) {
  const char *path = file->source.path;
  const bool is_alike = model && rh_names_are_alike(path, model);
  rh_dump *dump;
  struct stat about;
  if (is_alike)
    RH_TRY(add_dump(l, path, &dump));
  if (is_listed || (!is_alike && !file->is_named))
    return RH_OK;
  const bool is_empty = stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size == 0;
  return rh_trace_skip_unreadable(
      &l->of_dumps, RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path,
                            is_empty ? "the file is empty"
                                     : "this is no pickle or JSON of a Flight Recorder, and "
                                       "has no line of NCCL_DEBUG=INFO"));
}

static rh_status read_files(loader *l, rh_trace_file *files, size_t count) {
  rh_code *codes;
  RH_TRY(RH_NEW(l->of_dumps.arena, codes, count));
  for (size_t i = 0; i < count; i++) {
    const rh_status status = read_file(l, files[i].source);
    rh_arena_free(&l->scratch);
    codes[i] = status.code;
    files[i].is_used = status.code != RH_NOT_FOUND;
    if (status.code != RH_NOT_FOUND)
      RH_TRY(rh_trace_skip_unreadable(&l->of_dumps, status));
  }
  const char *model = l->dumps.all.count ? l->dumps.all.items[0]->path : NULL;
  for (size_t i = 0; i < count; i++)
    if (codes[i] != RH_CODE_OK)
      RH_TRY(list_unread_file(l, &files[i], model, codes[i] != RH_NOT_FOUND));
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
  l.of_logs.file_count = l.logs.file_count;
  if (l.logs.file_count)
    RH_TRY(rh_logs_assign_calls(&l.logs));
  return rh_trace_combine(&l.of_dumps, &l.of_logs, trace);
}
