// Files, and places in them.
#include "document/document.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "document/limits.h"

static rh_status read_all(rh_document *document, const char *path, FILE *file, rh_arena *scratch) {
  struct stat about;
  RH_VECTOR(char) bytes = {0};
  const size_t known_size = fstat(fileno(file), &about) == 0 ? (size_t)about.st_size : 0;
  RH_TRY(rh_check_file_size(path, known_size));
  bytes.capacity = known_size + 1;
  RH_TRY(RH_NEW(scratch, bytes.items, bytes.capacity));
  // A pipe has no size to go by.
  while ((bytes.count += fread(bytes.items + bytes.count, 1, bytes.capacity - bytes.count, file)) ==
         bytes.capacity) {
    RH_TRY(rh_check_file_size(path, bytes.count));
    if (!rh_vector_grow(scratch, &bytes.items, &bytes.capacity, 1))
      return RH_OUT_OF_MEMORY;
  }
  if (ferror(file))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path, strerror(errno));
  return rh_document_parse(document, path, bytes.items, bytes.count);
}

rh_status rh_document_read(rh_document *document, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path, strerror(errno));
  rh_arena scratch = {0};
  const rh_status status = read_all(document, path, file, &scratch);
  rh_arena_free(&scratch);
  fclose(file);
  return status;
}

rh_status_detail *rh_document_detail(const rh_document *document, const rh_node *node,
                                     rh_status_detail *cause) {
  return rh_status_detail_prefix((rh_status){RH_INVALID_ARGUMENT, cause},
                                 "%s:%u:%u: ", document->path, node->line, node->column);
}

static const rh_node *find_owner(const rh_node *node, const char *culprit) {
  if (node->form <= RH_SCALAR)
    return (uintptr_t)culprit - (uintptr_t)node->text <= strlen(node->text) ? node : NULL;
  const rh_node *owner = NULL;
  for (size_t i = 0; !owner && i < (size_t)node->count * (node->form == RH_MAP ? 2 : 1); i++)
    owner = find_owner(node->items[i], culprit);
  return owner;
}

rh_status rh_document_place(const rh_document *document, const rh_node *node, rh_status status) {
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
