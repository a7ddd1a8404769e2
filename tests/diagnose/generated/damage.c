#include "diagnose/generated/damage.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_outputs(trial *t, const job *j, const setup *s, folder *f) {
  add_logs(t, j, s, f);
  if (s->dumps)
    add_dumps(t, j, s, f);
  if (s->has_ras)
    add_ras_report(t, j, s, f);
}

// The start of the line that has the byte.
static size_t line_start(const output *file, size_t at) {
  while (at > 0 && file->data[at - 1] != '\n')
    at--;
  return at;
}

// Puts `text` in place of the bytes from `from` up to `to`.
static void splice_in(trial *t, output *file, size_t from, size_t to, const char *text) {
  const size_t length = strlen(text), size = from + length + file->size - to;
  char *data;
  assert_ok(RH_NEW(&t->arena, data, size + 1));
  memcpy(data, file->data, from);
  memcpy(data + from, text, length + 1);
  memcpy(data + from + length, file->data + to, file->size - to);
  file->data = data;
  file->size = size;
}

// Whether opCount shows the gap: the communicator of its first call has a later one.
static bool gap_shows(const setup *s, const output *file, size_t from, size_t to) {
  const char *call = strstr(file->data + from, ": opCount ");
  const char *name = call && call < file->data + to ? strstr(call, " comm ") : NULL;
  return name && s->counts_launches && file->rank >= 0 &&
         strstr(file->data + to, rh_format("%.*s", (int)strcspn(name, "]"), name).text);
}

// The ranks whose watchdogs' lines are in the text.
static uint32_t ranks_that_report(const char *text) {
  uint32_t ranks = 0;
  for (const char *at = text; (at = strstr(at, "[rank")); at++)
    ranks |= 1U << strtol(at + strlen("[rank"), NULL, 10);
  return ranks;
}

// A rank's own log that lacks later calls with no sign of a cut is that of a rank which left them
// out, so such cuts leave one. Returns the ranks whose reports are gone with no sign.
static uint32_t cut(trial *t, const setup *s, output *file, damage where) {
  size_t at = 1 + below(t, file->size - 1);
  const uint32_t reporting = ranks_that_report(file->data);
  if (where == CUT_AT_END && s->layout == ONE_CONSOLE && file->is_log && one_in(t, 2)) {
    splice_in(t, file, line_start(file, at), file->size, "");
    return reporting & ~ranks_that_report(file->data);
  }
  if (where == CUT_AT_END) {
    at -= at > 1 && file->data[at - 1] == '\n';
    // The rest of a watchdog's line may be all that a paste lacks.
    const size_t start = line_start(file, at - 1);
    splice_in(t, file, file->data[start] == '[' ? RH_MIN_OF(at, start + 120) : at, file->size, "");
  } else if (file->is_log && where == CUT_AT_START) {
    splice_in(t, file, 0, one_in(t, 3) ? at : line_start(file, at), "");
    return reporting & ~ranks_that_report(file->data);
  } else if (file->is_log) {
    const size_t to = line_start(file, at), from = line_start(file, below(t, to + 1));
    splice_in(t, file, from, to, gap_shows(s, file, from, to) && one_in(t, 2) ? "" : "...\n");
  }
  return 0;
}

// Cuts one file, or all logs.
static uint32_t cut_files(trial *t, const setup *s, folder *f, damage where) {
  const size_t chosen = below(t, f->count);
  const bool cuts_all = one_in(t, 3);
  uint32_t ranks = 0;
  for (size_t i = 0; i < f->count; i++)
    if ((i == chosen || (cuts_all && f->files[i].is_log)) && f->files[i].size > 1)
      ranks |= cut(t, s, &f->files[i], where);
  return ranks;
}

static uint32_t delete_files(trial *t, folder *f) {
  uint32_t ranks = 0;
  for (uint32_t left = 1 + below(t, 2) * below(t, 4); left > 0 && f->count > 1; left--) {
    output *file = &f->files[below(t, f->count)];
    ranks |= file->rank < 0 ? 0 : 1U << file->rank;
    *file = f->files[--f->count];
  }
  return ranks;
}

static output *find(folder *f, const char *path) {
  for (size_t i = 0; i < f->count; i++)
    if (strcmp(f->files[i].path, path) == 0)
      return &f->files[i];
  return NULL;
}

// Whether anything in the folder is sure to be read, and so shows that this attempt took place.
static bool shows_attempt(const folder *f) {
  for (const output *file = f->files; file < f->files + f->count; file++)
    if (file->is_log
            ? strstr(file->data, "Init COMPLETE\n") || strstr(file->data, "before timing out.\n")
            : file->size > 2 && strchr(".}", file->data[file->size - 1]) && file->rank >= 0)
      return true;
  return false;
}

// Errors have no times, so only NCCL's init lines or the launcher can show which attempt they are
// of.
static void append_to(trial *t, const output *old, output *file) {
  const bool needs_launcher = !strstr(old->data, "Init COMPLETE") &&
                              (strstr(old->data, "Traceback") || strstr(old->data, "NCCL WARN"));
  if (file->rank >= 0 && needs_launcher)
    return;
  if (file->rank < 0 && (needs_launcher || one_in(t, 2)))
    splice_in(t, file, 0, 0,
              "[default] Worker group FAILED. 2/3 attempts left; will restart worker group\n");
  splice_in(t, file, 0, 0, old->data);
}

// Each attempt has a folder, or else the later one appends to logs and overwrites other files. A
// log that is cut at its start has nothing of the earlier one left.
static void add_earlier_attempt(trial *t, const job *program, const setup *s, bool may_append,
                                folder *f) {
  folder earlier = {0};
  add_outputs(t, run_job(t, program, (job_fault)below(t, FAULT_COUNT), 0), s, &earlier);
  const bool has_folders = one_in(t, 3), appends = one_in(t, 2) && may_append;
  for (size_t i = 0; has_folders && i < f->count; i++)
    f->files[i].path = keep(t, rh_format("attempt_1/%s", f->files[i].path));
  for (output *old = earlier.files; old < earlier.files + earlier.count; old++) {
    output *file = find(f, old->path);
    if (has_folders)
      old->path = keep(t, rh_format("attempt_0/%s", old->path));
    if (!file)
      add_output(f, *old);
    else if (file->is_log && appends)
      append_to(t, old, file);
  }
}

// Copies one file or all, or joins the logs in one more.
static void duplicate(trial *t, folder *f) {
  const size_t count = f->count, chosen = below(t, count), way = below(t, 3);
  output joined = {"all.log", f->files[0].data, 0, -1, true};
  for (size_t i = 0; i < count; i++) {
    output copy = f->files[i];
    copy.path = keep(t, rh_format(way ? "backup/%s" : "%s.bak", copy.path));
    if (way == 0 ? i == chosen : way == 1)
      add_output(f, copy);
    if (way == 2 && copy.is_log) {
      splice_in(t, &joined, joined.size, joined.size, copy.data);
      joined.time = RH_MAX_OF(joined.time, copy.time);
    }
  }
  if (joined.size)
    add_output(f, joined);
}

// As logrotate does, it gives the oldest part the highest number.
static void rotate(trial *t, folder *f) {
  const size_t count = f->count, chosen = below(t, count);
  const bool rotates_all = one_in(t, 2);
  for (size_t i = 0; i < count; i++) {
    output *file = &f->files[i];
    if (!file->is_log || !file->size || (i != chosen && !rotates_all))
      continue;
    for (uint32_t part = 1 + below(t, 2); part > 0; part--) {
      output old = *file;
      old.path = keep(t, rh_format("%s.%u", file->path, part));
      old.size = line_start(file, below(t, file->size));
      old.time -= (int64_t)part * 1000;
      add_output(f, old);
      splice_in(t, file, 0, old.size, "");
    }
  }
}

// Returns the files as one, whose name ends with the suffix.
static output pack(trial *t, const output *files, size_t count, const char *name,
                   const char *suffix) {
  struct archive *archive = archive_write_new();
  output packed = {keep(t, rh_format("%s.%s", name, suffix)), .rank = -1};
  size_t room = 4096;
  for (size_t i = 0; i < count; i++) {
    room += 2 * files[i].size + 4096;
    packed.time = RH_MAX_OF(packed.time, files[i].time);
  }
  assert_ok(RH_NEW(&t->arena, packed.data, room));
  archive_write_set_format(archive, strstr(suffix, "tar")   ? ARCHIVE_FORMAT_TAR_USTAR
                                    : strstr(suffix, "zip") ? ARCHIVE_FORMAT_ZIP
                                                            : ARCHIVE_FORMAT_RAW);
  archive_write_add_filter(archive, strstr(suffix, "gz")    ? ARCHIVE_FILTER_GZIP
                                    : strstr(suffix, "zst") ? ARCHIVE_FILTER_ZSTD
                                    : strstr(suffix, "xz")  ? ARCHIVE_FILTER_XZ
                                    : strstr(suffix, "bz2") ? ARCHIVE_FILTER_BZIP2
                                                            : ARCHIVE_FILTER_NONE);
  archive_write_set_filter_option(archive, NULL, "compression-level", "1");
  // A gzip header would have the present time.
  archive_write_set_filter_option(archive, NULL, "timestamp", NULL);
  archive_write_set_bytes_in_last_block(archive, 1);
  assert_int_equal(archive_write_open_memory(archive, packed.data, room, &packed.size), ARCHIVE_OK);
  for (const output *file = files; file < files + count; file++) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, file->path);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (int64_t)file->size);
    archive_entry_set_mtime(entry, file->time / SECOND, 0);
    assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
    assert_int_equal(archive_write_data(archive, file->data, file->size), file->size);
    archive_entry_free(entry);
  }
  assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
  return packed;
}

static void compress_files(trial *t, folder *f) {
  static const char *const archives[] = {"tar", "tar.gz", "tar.zst", "zip"};
  static const char *const filters[] = {"gz", "gz", "zst", "xz", "bz2"};
  if (one_in(t, 2)) {
    f->files[0] = pack(t, f->files, f->count, "job", PICK(t, archives));
    f->count = 1;
    return;
  }
  const char *suffix = PICK(t, filters);
  const size_t odds = 1 + below(t, 3);
  for (output *file = f->files; file < f->files + f->count; file++)
    if (file->size && one_in(t, odds))
      *file = pack(t, file, 1, file->path, suffix);
}

static void add_link(trial *t, folder *f) {
  const char *const targets[] = {f->files[0].path, ".", "gone.log"};
  add_output(f, (output){"latest", .target = targets[one_in(t, 2) ? 0 : below(t, 3)]});
}

static void write_output(const output *file, const char *root) {
  rh_short_string path = rh_format("%s/%s", root, file->path);
  for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path.text, 0777);
  }
  if (file->target) {
    assert_int_equal(symlink(file->target, path.text), 0);
    return;
  }
  const struct timespec time = {file->time / SECOND, file->time % SECOND * 1000};
  const int descriptor = open(path.text, O_WRONLY | O_CREAT | O_EXCL, 0666);
  require(descriptor >= 0, "%s cannot be written", path.text);
  assert_int_equal(write(descriptor, file->data, file->size), file->size);
  assert_int_equal(futimens(descriptor, (struct timespec[]){time, time}), 0);
  close(descriptor);
}

uint32_t write_job(trial *t, const job *program, const job *j, setup s, uint32_t damages,
                   const char *path) {
  folder f = {0};
  uint32_t deleted = 0;
  s.is_deduplicated = damages >> DEDUPLICATED_LINES & 1;
  s.shares_names = damages >> SHARED_NAMES & 1;
  s.layout = s.is_deduplicated ? ONE_CONSOLE : s.layout;
  add_outputs(t, j, &s, &f);
  for (damage where = CUT_AT_START; where <= CUT_AT_END; where++)
    if (damages >> where & 1)
      deleted |= cut_files(t, &s, &f, where);
  if (damages >> MISSING_FILES & 1)
    deleted |= delete_files(t, &f);
  if (damages >> DUPLICATES & 1)
    duplicate(t, &f);
  if (damages >> EARLIER_ATTEMPT & 1 && shows_attempt(&f))
    add_earlier_attempt(t, program, &s, !(damages >> CUT_AT_START & 1), &f);
  if (damages >> ROTATION & 1)
    rotate(t, &f);
  if (damages >> COMPRESSION & 1)
    compress_files(t, &f);
  if (damages >> LINKS & 1)
    add_link(t, &f);
  for (size_t i = 0; i < f.count; i++)
    write_output(&f.files[i], path);
  return deleted;
}
