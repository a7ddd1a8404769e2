// A YAML file as a tree of texts, lists and maps, each of which knows its place in the file.
#ifndef RH_YAML_DOCUMENT_H
#define RH_YAML_DOCUMENT_H

#include "base/text.h"

typedef enum rh_node_form {
  RH_NULL,
  RH_SCALAR,
  RH_LIST,
  RH_MAP,
} rh_node_form;

// An alias is the very node that it refers to.
typedef struct rh_node {
  uint8_t form;
  bool is_quoted;
  bool is_in_flow; // inside [...] or {...}, where a comma ends a text that has no quotes
  uint8_t height;
  uint32_t line; // both count from 1
  uint32_t column;
  uint32_t count;  // of items, or of a map's pairs
  uint32_t weight; // nodes, with aliases expanded
  uint32_t size;   // bytes of their texts
  union {
    const char *text;
    const struct rh_node *const *items; // a map's keys and values alternate
  };
} rh_node;

typedef struct rh_document {
  rh_arena arena;
  const char *path;
  const char *source;
  size_t size;
  bool is_utf16;
  const rh_node *root;
} rh_document;

// Both start from a zeroed document, whose arena the caller frees whatever happens. Keys of a map
// are texts, and none is repeated.
rh_status rh_document_read(rh_document *document, const char *path);
rh_status rh_document_parse(rh_document *document, const char *path, const char *text, size_t size);

// Where a line starts, counted from 1. Past the last, and in UTF-16, it gives an empty text.
const char *rh_document_line(const rh_document *document, size_t line);

// Bad input at a node.
#define RH_FAIL_NODE(document, node, ...) \
  ((rh_status){                           \
      RH_INVALID_ARGUMENT,                \
      rh_document_detail((document), (node), rh_status_detail_format(NULL, __VA_ARGS__))})

// Takes ownership of `cause`.
rh_status_detail *rh_document_detail(const rh_document *document, const rh_node *node,
                                     rh_status_detail *cause);

// Adds a file, line and column to a failure from a call that read texts under `node`. The position
// is that of the failure's culprit, or else that of `node`.
rh_status rh_document_locate(const rh_document *document, const rh_node *node, rh_status status);

#endif
