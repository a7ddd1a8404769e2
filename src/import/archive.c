#include "import/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <assert.h>
#include <errno.h>

#include "base/text.h"

enum {
  BLOCK_SIZE = 64 << 10
};

// The member and the block that it points at.
typedef struct reader {
  rh_archive_member member;
  char block[BLOCK_SIZE + 1];
} reader;

static rh_status failure_of(struct archive *archive, const char *path) {
  const char *cause = archive_error_string(archive);
  return archive_errno(archive) == ENOMEM
             ? RH_OUT_OF_MEMORY
             : RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file cannot be read or unpacked: %s", path,
                       cause ? cause : "it is damaged or cut short");
}

rh_status rh_archive_advance(rh_archive_member *member, size_t kept) {
  char *block = RH_CONTAINER(member, reader, member)->block;
  assert(kept <= member->size && kept < BLOCK_SIZE);
  memmove(block, block + member->size - kept, kept);
  const la_ssize_t size = archive_read_data(member->archive, block + kept, BLOCK_SIZE - kept);
  if (size < 0)
    return failure_of(member->archive, member->path);
  member->block = block;
  member->size = kept + (size_t)size;
  block[member->size] = '\0';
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

typedef struct walk {
  rh_member_visitor *visit;
  void *state;
  rh_arena arena;
  reader *outer;
  reader *inner;
} walk;

static la_ssize_t read_outer(struct archive *inner, void *state, const void **block) {
  reader *outer = state;
  *block = outer->block;
  const la_ssize_t size = archive_read_data(outer->member.archive, outer->block, BLOCK_SIZE);
  if (size < 0)
    archive_copy_error(inner, outer->member.archive);
  return size;
}

static rh_status visit_data(const walk *w, reader *r) {
  RH_TRY(rh_archive_advance(&r->member, 0));
  return w->visit(w->state, &r->member);
}

// An archive of compressed files is as common as a compressed archive.
static rh_status visit_entry(walk *w, struct archive_entry *entry) {
  const char *name = archive_entry_pathname(entry);
  if (archive_entry_filetype(entry) != AE_IFREG || !name || *basename(name) == '.')
    return RH_OK;
  rh_archive_member *inner = &w->inner->member;
  rh_string_builder path = {.arena = &w->arena};
  rh_append(&path, "%s/%s", w->outer->member.path, name);
  RH_TRY(rh_string_finish(&path, &inner->path));
  RH_TRY(rh_allocated(inner->archive = create_archive(false)));
  int code = archive_read_open(inner->archive, w->outer, NULL, read_outer, NULL);
  if (code == ARCHIVE_OK)
    code = archive_read_next_header(inner->archive, &entry);
  const rh_status status = code == ARCHIVE_EOF    ? RH_OK
                           : code >= ARCHIVE_WARN ? visit_data(w, w->inner)
                                                  : failure_of(inner->archive, inner->path);
  archive_read_free(inner->archive);
  return status;
}

static rh_status visit_entries(walk *w, struct archive *archive, const rh_source *source) {
  RH_TRY(RH_NEW(&w->arena, w->outer, 1));
  w->outer->member = (rh_archive_member){source->path, .archive = archive};
  if ((source->text ? archive_read_open_memory(archive, source->text, source->size)
                    : archive_read_open_filename(archive, source->path, BLOCK_SIZE)) != ARCHIVE_OK)
    return failure_of(archive, source->path);
  struct archive_entry *entry;
  for (int code; (code = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
    if (code < ARCHIVE_WARN || code == ARCHIVE_RETRY)
      return failure_of(archive, source->path);
    if (archive_format(archive) == ARCHIVE_FORMAT_RAW)
      return visit_data(w, w->outer);
    if (!w->inner)
      RH_TRY(RH_NEW(&w->arena, w->inner, 1));
    RH_TRY(visit_entry(w, entry));
  }
  return RH_OK;
}

rh_status rh_archive_visit(const rh_source *source, rh_member_visitor *visit, void *state) {
  walk w = {visit, state};
  struct archive *archive = create_archive(true);
  const rh_status status = archive ? visit_entries(&w, archive, source) : RH_OUT_OF_MEMORY;
  archive_read_free(archive);
  rh_arena_free(&w.arena);
  return status;
}
