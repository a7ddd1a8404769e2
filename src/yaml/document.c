// Reads a document's file, and turns nodes into the line and column of an error.
#include "yaml/document.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "yaml/confusables.h"
#include "yaml/json.h"
#include "yaml/limits.h"

enum {
  FIRST_READ = 64 << 10
};

// The caller frees `*bytes` whatever happens.
static rh_status read_all(const char *path, FILE *file, char **bytes, size_t *size) {
  struct stat about;
  const size_t known_size = fstat(fileno(file), &about) == 0 ? (size_t)about.st_size : 0;
  RH_TRY(rh_check_file_size(path, known_size));
  // A pipe has no size to go by, and may never end.
  for (size_t room = known_size + FIRST_READ; !feof(file);
       room = RH_MIN_OF(2 * room, RH_LARGEST_FILE + FIRST_READ)) {
    char *larger = realloc(*bytes, room);
    RH_TRY(rh_allocated(larger));
    *bytes = larger;
    *size += fread(larger + *size, 1, room - *size, file);
    if (ferror(file))
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path, strerror(errno));
    RH_TRY(rh_check_file_size(path, *size));
  }
  return RH_OK;
}

static rh_status read_with(rh_status (*parse)(rh_document *, const char *, const char *, size_t),
                           rh_document *document, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return errno == ENOMEM ? RH_OUT_OF_MEMORY
                           : RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path, strerror(errno));
  char *bytes = NULL;
  size_t size = 0;
  rh_status status = read_all(path, file, &bytes, &size);
  fclose(file);
  if (!rh_failed(status))
    status = parse(document, path, bytes, size);
  free(bytes);
  return status;
}

rh_status rh_document_read(rh_document *document, const char *path) {
  return read_with(rh_document_parse, document, path);
}

rh_status rh_document_read_json(rh_document *document, const char *path) {
  return read_with(rh_document_parse_json, document, path);
}

const char *rh_document_line(const rh_document *document, size_t line) {
  const char *at = document->source && !document->is_utf16 ? document->source : "";
  if (strncmp(at, u8"\ufeff", 3) == 0)
    at += 3;
  for (; line > 1 && *at; at++)
    line -= *at == '\n' || (*at == '\r' && at[1] != '\n');
  return at;
}

rh_status_detail *rh_document_detail(const rh_document *document, const rh_node *node,
                                     rh_status_detail *cause) {
  rh_status status = {RH_INVALID_ARGUMENT, cause};
  const char *confusable = rh_find_confusable(rh_document_line(document, node->line));
  if (confusable && cause) {
    const rh_status plain = status;
    status = RH_FAIL_AT(rh_status_culprit(plain), "%s (this line holds %s)",
                        rh_status_message(plain), confusable);
    rh_status_free(plain);
  }
  return rh_status_detail_locate(status, document->path, node->line, node->column);
}

static const rh_node *find_owner(const rh_node *node, const char *culprit) {
  if (node->form <= RH_SCALAR)
    return (uintptr_t)culprit - (uintptr_t)node->text <= strlen(node->text) ? node : NULL;
  const rh_node *owner = NULL;
  for (size_t i = 0; !owner && i < (size_t)node->count * (node->form == RH_MAP ? 2 : 1); i++)
    owner = find_owner(node->items[i], culprit);
  return owner;
}

rh_status rh_document_locate(const rh_document *document, const rh_node *node, rh_status status) {
  if (!rh_failed(status) || !status.detail)
    return status;
  const char *culprit = rh_status_culprit(status);
  const rh_node *owner = culprit ? find_owner(document->root, culprit) : NULL;
  rh_node place = owner ? *owner : *node;
  place.column += owner && culprit > owner->text && owner->is_quoted;
  for (const char *at = owner ? owner->text : culprit; at != culprit; at++)
    place.column += (*at & 0xc0) != 0x80;
  const rh_status placed = RH_FAIL_NODE(document, &place, "%s", rh_status_message(status));
  rh_status_free(status);
  return placed;
}
