// Reads nodes of an expected form, with errors that name the place.
#ifndef RH_YAML_FIELDS_H
#define RH_YAML_FIELDS_H

#include "yaml/document.h"

static inline const rh_node *rh_node_key(const rh_node *map, size_t index) {
  return map->items[2 * index];
}
static inline const rh_node *rh_node_value(const rh_node *map, size_t index) {
  return map->items[2 * index + 1];
}

// NULL if `map` is no map, or lacks the key.
const rh_node *rh_node_get(const rh_node *map, const char *key);

// `what` names the node in messages. A key with nothing after it passes for an empty list or map.
rh_status rh_node_expect(const rh_document *document, const rh_node *node, rh_node_form form,
                         const char *what);

// Refuses the key that YAML makes of the end of a number, as in `{count: 1,000}`.
rh_status rh_node_check_comma(const rh_document *document, const rh_node *map, size_t index);

// Expects a map with no keys but `known`, which ends with NULL.
rh_status rh_node_check_keys(const rh_document *document, const rh_node *map, const char *what,
                             const char *const *known);

rh_status rh_node_require(const rh_document *document, const rh_node *map, const char *what,
                          const char *key, const rh_node **value);

// Leaves `*text` as it is if the key is absent.
rh_status rh_node_get_text(const rh_document *document, const rh_node *map, const char *key,
                           const char **text);

// Some writers of JSON put a point in every number.
static inline bool rh_is_version_1(const char *text) {
  return strcmp(text, "1") == 0 || strcmp(text, "1.0") == 0;
}

// A list's items, or any other node as a list of one.
static inline size_t rh_node_item_count(const rh_node *node) {
  return !node || node->form == RH_NULL ? 0 : node->form == RH_LIST ? node->count : 1;
}

static inline const rh_node *rh_node_item(const rh_node *node, size_t index) {
  return node->form == RH_LIST ? node->items[index] : node;
}

#endif
