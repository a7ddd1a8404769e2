#include "scenario/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

// The emitter refuses malformed text, and names in other tools' files may be any bytes.
static const char *keep_as_utf8(rh_tree *tree, const char *bytes) {
  uint32_t code;
  size_t size = 0;
  for (const char *at = bytes; *at;) {
    const int length = rh_utf8_decode(at, &code);
    size += length ? (size_t)length : strlen(u8"\ufffd");
    at += length ? length : 1;
  }
  char *text = rh_arena_allocate(&tree->arena, size + 1, 1);
  tree->failed |= !text;
  for (char *to = text; to && *bytes;) {
    const int length = rh_utf8_decode(bytes, &code);
    to = length ? mempcpy(to, bytes, (size_t)length) : stpcpy(to, u8"\ufffd");
    bytes += length ? length : 1;
  }
  return text ? text : "";
}

static rh_part *put_part(rh_tree *tree, rh_part *parent, const char *key, rh_node_form form) {
  return rh_tree_add(tree, parent, *key ? keep_as_utf8(tree, key) : "", form);
}

rh_part *rh_tree_begin(rh_tree *tree) {
  rh_part *root = rh_tree_add(tree, NULL, "", RH_MAP);
  tree->failed |= rh_failed(RH_PUSH(&tree->arena, tree->parts, root));
  rh_tree_put(tree, root, "scenario", "1");
  return root;
}

rh_part *rh_tree_put(rh_tree *tree, rh_part *parent, const char *key, const char *format, ...) {
  char *bytes;
  va_list arguments;
  va_start(arguments, format);
  const bool is_formatted = vasprintf(&bytes, format, arguments) >= 0;
  va_end(arguments);
  tree->failed |= !is_formatted;
  rh_part *part = put_part(tree, parent, key, RH_SCALAR);
  if (is_formatted) {
    part->text = keep_as_utf8(tree, bytes);
    free(bytes);
  }
  return part;
}

rh_part *rh_tree_put_map(rh_tree *tree, rh_part *parent, const char *key) {
  return put_part(tree, parent, key, RH_MAP);
}

rh_part *rh_tree_put_list(rh_tree *tree, rh_part *parent, const char *key) {
  return put_part(tree, parent, key, RH_LIST);
}

rh_part *rh_tree_put_thunk(rh_tree *tree, rh_part *block, const char *kind) {
  return put_part(tree, put_part(tree, block, "", RH_MAP), kind, RH_MAP);
}
