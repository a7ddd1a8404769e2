#include "import/trace_files/load.h"

#include <sys/stat.h>

#include "base/paths.h"
#include "import/archive.h"
#include "import/console/console.h"
#include "import/flight_recorder/internal.h"
#include "import/flight_recorder/rank_from_path.h"
#include "import/lost_lines.h"
#include "import/trace_files/stale_facts.h"
#include "trace/evidence.h"

// A job that goes on makes a call at least this often.
#define LONGEST_PAUSE (900 * RH_SECOND)

// A file that proved to be no log or dump, or could not be read.
typedef struct unread_file {
  const char *path;
  bool is_named;
  bool is_listed; // as unreadable
  bool is_empty;
} unread_file;

// What the first reading found, if some files must be left out and the others read anew.
typedef struct selection {
  rh_map left_out;        // by path
  rh_map latest_attempts; // their numbers, by run
  RH_VECTOR(const char *) used;
  RH_VECTOR(rh_source) piped; // which cannot be read again
  const char *first_stale;
  size_t stale_count;
} selection;

typedef struct loader {
  rh_trace of_dumps, of_logs;
  rh_dumps dumps;
  rh_logs logs;
  rh_arena scratch;    // for one file
  rh_trace_file *file; // that is being read
  RH_VECTOR(unread_file) unread;
  RH_VECTOR(rh_console_file) consoles;
  rh_map seen;  // paths, since the user may name a file and its folder
  rh_map lossy; // by their rotations' key, the logs with a loss that their reader may not have seen
  selection *selection;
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
  rh_dump read = {source->path, .rank.path = source->path, .modified = source->modified};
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

static bool is_named_like_log(const char *path) {
  const char *name = path + rh_folder_length(path);
  return strstr(name, ".log") || strstr(name, ".out") || strstr(name, ".err");
}

// Fails with RH_NOT_FOUND, and no message, for a file of some other kind.
static rh_status read_text(loader *l, const rh_source *source) {
  const size_t logs = l->logs.files.count;
  bool has_facts;
  RH_TRY(rh_log_read(&l->logs, source));
  rh_console_file console = {source->path, source->modified,
                             l->logs.files.count > logs ? l->logs.files.items[logs] : NULL,
                             l->of_logs.facts.count};
  RH_TRY(rh_console_read(&l->of_logs, source, &has_facts));
  if ((has_facts || console.log || is_named_like_log(source->path)) &&
      rh_has_lost_lines(source->text)) {
    l->of_logs.has_lost_lines = true;
    if (!console.log || !console.log->is_cut)
      RH_TRY(rh_map_put(&l->lossy, l->of_logs.arena, rh_rotation_in_path(source->path).log, l));
  }
  if (!has_facts)
    return console.log ? RH_OK : (rh_status){RH_NOT_FOUND};
  console.end_fact = l->of_logs.facts.count;
  console.restart = rh_find_last_restart(source);
  RH_TRY(rh_find_relaunch(&l->of_logs, &console));
  console.ends_before_restart = l->of_logs.facts.items[console.end_fact - 1].line < console.restart;
  return RH_PUSH(l->of_logs.arena, l->consoles, console);
}

static bool is_of_earlier_attempt(const selection *s, const char *path) {
  const rh_named_attempt attempt = rh_attempt_in_path(path);
  const uint64_t *latest = rh_map_get(&s->latest_attempts, attempt.run);
  return attempt.number && latest && attempt.number < *latest;
}

static rh_status read_source(loader *l, const rh_source *source) {
  const rh_key key = rh_key_of_text(source->path);
  if (rh_map_get(&l->selection->left_out, key) || rh_map_get(&l->seen, key) ||
      is_of_earlier_attempt(l->selection, source->path))
    return RH_OK;
  RH_TRY(rh_map_put(&l->seen, l->of_logs.arena, key, l));
  RH_TRY(rh_dump_recognise(source) ? read_dump(l, source) : read_text(l, source));
  return RH_PUSH(l->of_logs.arena, l->selection->used, source->path);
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

static bool is_pipe(const rh_trace_file *file) {
  return !file->source.text &&
         (strcmp(file->source.path, "-") == 0 || !rh_is_plain_file(file->source.path));
}

static rh_status read_member(void *state, rh_archive_member *member) {
  loader *l = state;
  rh_source source;
  if (member->is_in_archive)
    RH_TRY(rh_arena_copy_string(l->of_dumps.arena, member->path, &member->path));
  const rh_status status = rh_archive_read_source(member, &source);
  if (member->is_past_limit)
    return status;
  if (!rh_failed(status) && is_pipe(l->file)) {
    RH_TRY(rh_source_keep(l->of_dumps.arena, &source));
    RH_TRY(RH_PUSH(l->of_dumps.arena, l->selection->piped, source));
  }
  return finish_source(l, &source, rh_failed(status) ? status : read_source(l, &source));
}

static rh_status read_file(loader *l, rh_trace_file *file) {
  const size_t known = l->selection->used.count;
  l->file = file;
  if (file->source.text)
    return finish_source(l, &file->source, read_source(l, &file->source));
  const rh_status status = rh_archive_visit(&file->source, read_member, l);
  // The first part of an archive would pass for the whole job.
  if (l->selection->used.count > known)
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
      &l->of_dumps,
      RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", file->path,
              file->is_empty ? "the file is empty"
                             : "this is no Flight Recorder dump, and has no message of "
                               "NCCL's, PyTorch's or XLA's"));
}

static rh_status read_files(loader *l, rh_trace_file *files, size_t count, bool is_again) {
  for (size_t i = 0; i < count; i++)
    if (!is_again || !is_pipe(&files[i]))
      RH_TRY(read_file(l, &files[i]));
  for (size_t i = 0; is_again && i < l->selection->piped.count; i++)
    RH_TRY(read_file(l, &(rh_trace_file){l->selection->piped.items[i]}));
  const char *model = l->dumps.all.count ? l->dumps.all.items[0]->path : NULL;
  for (size_t i = 0; i < l->unread.count; i++)
    RH_TRY(list_unread_file(l, &l->unread.items[i], model));
  return RH_OK;
}

static rh_status leave_out(loader *l, const char *path, bool is_stale) {
  selection *s = l->selection;
  if (rh_map_get(&s->left_out, rh_key_of_text(path)))
    return RH_OK;
  s->first_stale = is_stale && !s->stale_count++ ? path : s->first_stale;
  return rh_map_put(&s->left_out, l->of_dumps.arena, rh_key_of_text(path), s);
}

// A rank may fail minutes before the others make their next calls. So a file that predates the
// dumps by less is stale only if something else speaks of an earlier attempt.
static rh_status leave_out_stale_consoles(loader *l) {
  const rh_dump *latest = rh_dump_that_begins_last(&l->dumps);
  // If no dump has a call that is under way, nothing was left hanging when they were written.
  rh_nanoseconds idle_since = l->dumps.all.count ? INT64_MAX : 0;
  for (size_t i = 0; i < l->dumps.all.count; i++) {
    const rh_dump *dump = l->dumps.all.items[i];
    if (!dump->is_stale)
      idle_since = RH_MIN_OF(idle_since, dump->rank.events.count ? 0 : dump->modified);
  }
  for (size_t i = 0; i < l->consoles.count; i++) {
    const rh_console_file *file = &l->consoles.items[i];
    bool has_earlier_attempt = l->selection->stale_count > 0 && !file->log;
    for (size_t f = file->first_fact; f < file->end_fact; f++)
      has_earlier_attempt |= l->of_logs.facts.items[f].kind == RH_FACT_TIMED_OUT;
    const rh_nanoseconds margin = has_earlier_attempt ? 0 : LONGEST_PAUSE;
    if (file->modified && (rh_predates_dump(latest, file->modified + margin) ||
                           idle_since - file->modified > LONGEST_PAUSE))
      RH_TRY(leave_out(l, file->path, true));
  }
  return RH_OK;
}

static rh_status select_files(loader *l) {
  selection *s = l->selection;
  for (size_t i = 0; i < s->used.count; i++) {
    const rh_named_attempt attempt = rh_attempt_in_path(s->used.items[i]);
    uint64_t *latest;
    RH_TRY(RH_ENSURE(&s->latest_attempts, l->of_dumps.arena, attempt.run, latest));
    *latest = RH_MAX_OF(*latest, attempt.number);
  }
  for (size_t i = 0; i < s->used.count; i++)
    if (is_of_earlier_attempt(s, s->used.items[i]))
      RH_TRY(leave_out(l, s->used.items[i], true));
  for (size_t i = 0; i < l->dumps.all.count; i++)
    l->dumps.all.items[i]->is_stale = is_of_earlier_attempt(s, l->dumps.all.items[i]->path);
  RH_TRY(rh_dumps_find_stale(&l->dumps));
  for (size_t i = 0; i < l->dumps.all.count; i++) {
    const rh_dump *dump = l->dumps.all.items[i];
    if (dump->is_stale || dump->is_copy)
      RH_TRY(leave_out(l, dump->path, !dump->is_copy));
  }
  return leave_out_stale_consoles(l);
}

// Whether every log went on long after some output that has no lines of NCCL's had ended.
static bool do_logs_outlast_console(const loader *l) {
  rh_nanoseconds oldest = l->logs.files.count ? INT64_MAX : 0;
  for (size_t i = 0; i < l->logs.files.count; i++)
    if (!l->logs.files.items[i]->rotation.order)
      oldest = RH_MIN_OF(oldest, l->logs.files.items[i]->modified);
  for (size_t i = 0; oldest < INT64_MAX && i < l->consoles.count; i++) {
    const rh_console_file *file = &l->consoles.items[i];
    if (!file->log && file->modified && oldest - file->modified > LONGEST_PAUSE)
      return true;
  }
  return false;
}

// Whether every log was last written long before the first call of some dump was made.
static bool do_logs_predate_dump(const loader *l) {
  rh_nanoseconds latest = 0;
  for (size_t i = 0; i < l->logs.files.count; i++)
    latest = RH_MAX_OF(latest, l->logs.files.items[i]->modified);
  for (size_t i = 0; latest > 0 && i < l->dumps.all.count; i++)
    if (l->dumps.all.items[i]->first_time > latest &&
        l->dumps.all.items[i]->first_time - latest > LONGEST_PAUSE)
      return true;
  return false;
}

// An error ends its job within a timeout, which by default is half an hour at most. So a file that
// was written much later than the error's is likely of another attempt.
static bool does_any_file_outlast_error(const loader *l) {
  const rh_nanoseconds longest_ending = RH_SECOND * 45 * 60;
  rh_nanoseconds latest = 0, earliest_error = INT64_MAX;
  for (size_t i = 0; i < l->dumps.all.count; i++)
    latest = RH_MAX_OF(latest, l->dumps.all.items[i]->modified);
  for (size_t i = 0; i < l->consoles.count; i++) {
    const rh_console_file *file = &l->consoles.items[i];
    latest = RH_MAX_OF(latest, file->modified);
    if (file->has_error && file->modified)
      earliest_error = RH_MIN_OF(earliest_error, file->modified);
  }
  return latest - earliest_error > longest_ending;
}

// Output that has no lines of NCCL's may span all attempts, unless it was seen to divide.
static bool may_mix_attempts(const loader *l, const char *stale_console) {
  bool has_plain = false, has_divided = false, has_restarted = false;
  for (size_t i = 0; i < l->consoles.count; i++) {
    has_plain |= !l->consoles.items[i].log;
    has_divided |= !l->consoles.items[i].log && l->consoles.items[i].path == stale_console;
  }
  for (size_t i = 0; i < l->consoles.count; i++)
    has_restarted |= l->consoles.items[i].ends_before_restart;
  if ((has_restarted && !l->logs.files.count && !l->dumps.all.count) ||
      does_any_file_outlast_error(l))
    return true;
  return l->logs.attempts_note ? l->logs.is_unsure || (has_plain && !has_divided)
                               : do_logs_outlast_console(l);
}

// Rotation can part the sign of a loss from the lines of NCCL's that it is about.
static rh_status report_rotated_losses(loader *l) {
  for (size_t i = 0; i < l->logs.files.count; i++) {
    const rh_log_file *file = l->logs.files.items[i];
    rh_fact cut = RH_FACT(RH_FACT_CUT_AT_END, RH_NONE);
    cut.path = file->path;
    if (file->rotation.order && rh_map_get(&l->lossy, file->rotation.log))
      RH_TRY(rh_trace_add_fact(&l->of_logs, &cut));
  }
  return RH_OK;
}

static rh_status note_attempts(const loader *l, const char *stale_console, rh_trace *trace) {
  const selection *s = l->selection;
  if (s->stale_count)
    RH_TRY(rh_trace_note(
        trace, "only the latest attempt counts; %zu earlier file%s left out, such as %s",
        s->stale_count, s->stale_count == 1 ? " is" : "s are", rh_one_line(s->first_stale).text));
  if (l->logs.attempts_note)
    RH_TRY(RH_PUSH(trace->arena, trace->notes, l->logs.attempts_note));
  return stale_console
             ? rh_trace_note(trace, "messages of an earlier attempt are left out, as in %s",
                             rh_one_line(stale_console).text)
             : RH_OK;
}

static void start(loader *l, rh_arena *arena, selection *s) {
  *l = (loader){{arena, &rh_dump_source},
                {arena, &rh_log_source},
                {&l->of_dumps},
                {&l->of_logs},
                .selection = s};
}

rh_status rh_trace_load(rh_arena *arena, rh_trace_file *files, size_t count, rh_trace *trace) {
  selection s = {0};
  loader l;
  const char *stale_console;
  *trace = (rh_trace){arena};
  start(&l, arena, &s);
  RH_TRY(read_files(&l, files, count, false));
  RH_TRY(select_files(&l));
  trace->is_mixed = l.of_dumps.is_mixed;
  if (s.left_out.count) {
    start(&l, arena, &s);
    RH_TRY(read_files(&l, files, count, true));
    l.of_dumps.is_mixed = trace->is_mixed;
  }
  l.of_dumps.has_older_dump = rh_dumps_have_older(&l.dumps);
  l.of_logs.predates_dump = do_logs_predate_dump(&l);
  RH_TRY(rh_dumps_join(&l.dumps));
  RH_TRY(rh_logs_join(&l.logs));
  RH_TRY(rh_remove_stale_facts(&l.logs, l.consoles.items, l.consoles.count, l.dumps.all.count > 0,
                               &stale_console));
  RH_TRY(report_rotated_losses(&l));
  l.of_logs.file_count = l.logs.files.count;
  if (l.logs.files.count)
    RH_TRY(rh_logs_assign_calls(&l.logs));
  RH_TRY(rh_trace_combine(&l.of_dumps, &l.of_logs, trace));
  trace->mixes_attempts = may_mix_attempts(&l, stale_console);
  return note_attempts(&l, stale_console, trace);
}
