#include "import/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

enum {
  BLOCK_SIZE = 64 << 10,
  LARGEST_SOURCE = 1 << 30
};

// A member, and the block that it points at.
typedef struct reader {
  rh_archive_member member;
  struct walk *walk;
  struct archive *archive;
  int opening;        // libarchive's code for the member's header
  size_t stated_size; // before the member itself is unpacked, or 0
  char block[BLOCK_SIZE + 1];
} reader;

typedef struct walk {
  rh_member_visitor *visit;
  void *state;
  rh_arena arena;
  reader *outer;
  reader *inner;
  size_t file_size;
  size_t unpacked; // by rh_archive_read_source, of the earlier members
  char *text;      // of the last member that was read whole
  size_t capacity;
} walk;

static rh_status failure_of(struct archive *archive, const char *path) {
  const char *cause = archive_error_string(archive);
  return archive_errno(archive) == ENOMEM
             ? RH_OUT_OF_MEMORY
             : RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file cannot be read or unpacked: %s", path,
                       cause ? cause : "it is damaged or cut short");
}

static rh_status read_bytes(const reader *r, char *bytes, size_t room, size_t *size) {
  const la_ssize_t count = r->opening == ARCHIVE_EOF    ? 0
                           : r->opening >= ARCHIVE_WARN ? archive_read_data(r->archive, bytes, room)
                                                        : -1;
  *size = (size_t)RH_MAX_OF(count, 0);
  return count < 0 ? failure_of(r->archive, r->member.path) : RH_OK;
}

rh_status rh_archive_advance(rh_archive_member *member, size_t kept) {
  reader *r = RH_CONTAINER(member, reader, member);
  size_t size;
  assert(kept <= member->size && kept < BLOCK_SIZE);
  memmove(r->block, r->block + member->size - kept, kept);
  RH_TRY(read_bytes(r, r->block + kept, BLOCK_SIZE - kept, &size));
  member->block = r->block;
  member->size = kept + size;
  r->block[member->size] = '\0';
  return RH_OK;
}

// Makes room for at least `size` bytes and a NUL. The text is not in the arena, where growing would
// copy it and keep each copy.
static rh_status reserve(reader *r, size_t size) {
  walk *w = r->walk;
  if ((r->member.is_past_limit = RH_MAX_OF(w->unpacked + size, w->file_size) > LARGEST_SOURCE))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file %s past the size limit of 1 GiB",
                   w->outer->member.path, w->file_size > LARGEST_SOURCE ? "is" : "unpacks");
  if (size < w->capacity)
    return RH_OK;
  const size_t capacity = RH_MIN_OF(RH_MAX_OF(size, 2 * w->capacity), LARGEST_SOURCE) + 1;
  char *text = realloc(w->text, capacity);
  RH_TRY(rh_allocated(text));
  w->text = text;
  w->capacity = capacity;
  return RH_OK;
}

rh_status rh_archive_read_source(rh_archive_member *member, rh_source *source) {
  reader *r = RH_CONTAINER(member, reader, member);
  walk *w = r->walk;
  size_t size = member->size;
  *source = (rh_source){member->path};
  RH_TRY(reserve(r, RH_MAX_OF(size, r->stated_size)));
  memcpy(w->text, r->block, size);
  for (size_t added = 1; added;) {
    RH_TRY(read_bytes(r, w->text + size, RH_MIN_OF(w->capacity - size, BLOCK_SIZE), &added));
    RH_TRY(reserve(r, size += added));
  }
  w->text[size] = '\0';
  w->unpacked += size;
  RH_TRY(rh_source_decode(&w->arena, member->path, w->text, size, source));
  source->modified = member->modified;
  return RH_OK;
}

// The filters are named one by one, since libarchive would start other programs for the rest.
static struct archive *create_archive(bool may_have_members) {
  struct archive *archive = archive_read_new();
  bool is_ready = archive && archive_read_support_filter_gzip(archive) == ARCHIVE_OK &&
                  archive_read_support_filter_zstd(archive) != ARCHIVE_FATAL &&
                  archive_read_support_filter_xz(archive) != ARCHIVE_FATAL &&
                  archive_read_support_filter_bzip2(archive) != ARCHIVE_FATAL &&
                  archive_read_support_format_empty(archive) == ARCHIVE_OK &&
                  archive_read_support_format_raw(archive) == ARCHIVE_OK;
  if (is_ready && may_have_members)
    is_ready = archive_read_support_format_tar(archive) == ARCHIVE_OK &&
               archive_read_support_format_zip(archive) == ARCHIVE_OK;
  if (is_ready)
    return archive;
  archive_read_free(archive);
  return NULL;
}

static la_ssize_t read_outer(struct archive *inner, void *state, const void **block) {
  reader *outer = state;
  *block = outer->block;
  const la_ssize_t size = archive_read_data(outer->archive, outer->block, BLOCK_SIZE);
  if (size < 0)
    archive_copy_error(inner, outer->archive);
  return size;
}

static rh_nanoseconds time_of(time_t seconds, long nanoseconds) {
  return seconds > 0 && seconds < INT64_MAX / RH_SECOND ? seconds * RH_SECOND + nanoseconds : 0;
}

// An archive of compressed files is as common as a compressed archive.
static rh_status visit_entry(walk *w, struct archive_entry *entry) {
  const char *name = archive_entry_pathname(entry);
  if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) || !name ||
      *basename(name) == '.')
    return RH_OK;
  if (!w->inner)
    RH_TRY(RH_NEW(&w->arena, w->inner, 1));
  reader *r = w->inner;
  r->member = (rh_archive_member){
      .is_in_archive = true,
      .modified = time_of(archive_entry_mtime(entry), archive_entry_mtime_nsec(entry))};
  r->walk = w;
  r->stated_size = (size_t)RH_MAX_OF(archive_entry_size(entry), 0);
  rh_string_builder path = {.arena = &w->arena};
  rh_append(&path, "%s/%s", w->outer->member.path, name + (strncmp(name, "./", 2) == 0 ? 2 : 0));
  RH_TRY(rh_string_finish(&path, &r->member.path));
  RH_TRY(rh_allocated(r->archive = create_archive(false)));
  r->opening = archive_read_open(r->archive, w->outer, NULL, read_outer, NULL);
  if (r->opening == ARCHIVE_OK)
    r->opening = archive_read_next_header(r->archive, &entry);
  const rh_status status = w->visit(w->state, &r->member);
  archive_read_free(r->archive);
  return status;
}

static rh_status visit_entries(walk *w) {
  reader *r = w->outer;
  struct archive_entry *entry = NULL;
  if (r->opening == ARCHIVE_OK)
    r->opening = archive_read_next_header(r->archive, &entry);
  const int format = archive_format(r->archive);
  if (!format || format == ARCHIVE_FORMAT_RAW || format == ARCHIVE_FORMAT_EMPTY)
    return w->visit(w->state, &r->member);
  if (r->opening == ARCHIVE_EOF)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is an empty archive, or begins with zeros",
                   r->member.path);
  for (int code = r->opening; code != ARCHIVE_EOF;
       code = archive_read_next_header(r->archive, &entry)) {
    if (code < ARCHIVE_WARN || code == ARCHIVE_RETRY)
      return failure_of(r->archive, r->member.path);
    RH_TRY(visit_entry(w, entry));
  }
  return RH_OK;
}

// logrotate's copytruncate leaves zeros at the start of a log, and a block of them is an empty tar.
// One zero stays, by which a reader sees that the start is missing.
static void skip_leading_zeros(int descriptor) {
  static const char zeros[512];
  char block[sizeof zeros];
  const off_t start = lseek(descriptor, 0, SEEK_CUR);
  off_t end = start;
  while (end < LARGEST_SOURCE && pread(descriptor, block, sizeof block, end) == sizeof block &&
         memcmp(block, zeros, sizeof block) == 0)
    end += (off_t)sizeof block;
  lseek(descriptor, RH_MAX_OF(start, end - 1), SEEK_SET);
}

static rh_status visit_descriptor(walk *w, int descriptor) {
  reader *r = w->outer;
  struct stat about;
  if (descriptor < 0 || fstat(descriptor, &about) != 0)
    return rh_input_failure(r->member.path, errno);
  if (S_ISREG(about.st_mode)) {
    r->member.can_be_reopened = strcmp(r->member.path, "-") != 0;
    r->member.modified = time_of(about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
    w->file_size = r->stated_size = (size_t)about.st_size;
    skip_leading_zeros(descriptor);
  }
  r->opening = archive_read_open_fd(r->archive, descriptor, BLOCK_SIZE);
  return visit_entries(w);
}

static rh_status visit_source(walk *w, const rh_source *source) {
  RH_TRY(RH_NEW(&w->arena, w->outer, 1));
  reader *r = w->outer;
  r->member.path = source->path;
  r->walk = w;
  RH_TRY(rh_allocated(r->archive = create_archive(true)));
  if (source->text) {
    r->opening = archive_read_open_memory(r->archive, source->text, source->size);
    return visit_entries(w);
  }
  if (strcmp(source->path, "-") == 0)
    return visit_descriptor(w, STDIN_FILENO);
  const int descriptor = open(source->path, O_RDONLY | O_CLOEXEC);
  const rh_status status = visit_descriptor(w, descriptor);
  if (descriptor >= 0)
    close(descriptor);
  return status;
}

rh_status rh_archive_visit(const rh_source *source, rh_member_visitor *visit, void *state) {
  walk w = {visit, state};
  const rh_status status = visit_source(&w, source);
  if (w.outer)
    archive_read_free(w.outer->archive);
  free(w.text);
  rh_arena_free(&w.arena);
  return status;
}

typedef struct copier {
  rh_arena *arena;
  rh_source *source;
} copier;

static rh_status copy_member(void *state, rh_archive_member *member) {
  const copier *c = state;
  if (member->is_in_archive)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is an archive", c->source->path);
  RH_TRY(rh_archive_read_source(member, c->source));
  return rh_source_keep(c->arena, c->source);
}

rh_status rh_source_read(rh_arena *arena, const char *path, rh_source *source) {
  *source = (rh_source){path, ""};
  return rh_archive_visit(&(rh_source){path}, copy_member, &(copier){arena, source});
}

size_t rh_unpacked_path_length(const char *path) {
  static const char *const endings[] = {".gz", ".zst", ".xz", ".bz2"};
  const char *dot = strrchr(path, '.');
  for (size_t i = 0; dot && i < RH_LENGTH(endings); i++)
    if (strcmp(dot, endings[i]) == 0)
      return (size_t)(dot - path);
  return strlen(path);
}
