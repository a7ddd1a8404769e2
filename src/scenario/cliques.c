// Reads a scenario's `cliques`.
#include <ctype.h>
#include <string.h>

#include "runtime/devices/replica_groups.h"
#include "scenario/reader.h"

#define NOT_GROUPS "a clique is a list of groups, each a list; for one group, write [[0, 1]]"

// An entry of `cliques`, which is added after the one that it is split from, wherever that stands.
typedef struct entry {
  const rh_node *key;
  const rh_node *value;
  bool is_begun;
  bool is_added;
  struct entry *child; // that waits for this one
} entry;

static rh_status read_group_list(rh_reader *reader, const rh_node *list,
                                 rh_replica_groups *groups) {
  RH_VECTOR(uint32_t) ids = {0};
  uint32_t *starts;
  RH_TRY(RH_NEW(&reader->scratch, starts, list->count + 1));
  for (uint32_t g = 0; g < list->count; g++) {
    const rh_node *group = list->items[g];
    if (group->form != RH_LIST)
      return RH_FAIL_NODE(reader->document, group, NOT_GROUPS);
    for (uint32_t i = 0; i < group->count; i++) {
      uint32_t id;
      RH_TRY(rh_read_node_whole(reader, group->items[i], (rh_integer_range){"an id", 0, INT32_MAX},
                                &id));
      RH_TRY(RH_PUSH(&reader->scratch, ids, id));
    }
    starts[g + 1] = (uint32_t)ids.count;
  }
  *groups = (rh_replica_groups){ids.items, starts, list->count};
  return RH_OK;
}

static rh_status read_options(const rh_reader *reader, const rh_node *map, rh_clique_spec *spec) {
  static const char *const keys[] = {"groups", "mode", "split_from", "id", NULL};
  const rh_node *id = rh_node_get(map, "id");
  size_t mode = RH_FLATTENED_ID;
  RH_TRY(rh_node_check_keys(reader->document, map, "a clique", keys));
  RH_TRY(rh_read_choice(reader, rh_node_get(map, "mode"), "mode", rh_group_mode_names,
                        RH_GROUP_MODE_COUNT, &mode));
  spec->mode = (rh_group_mode)mode;
  if (id)
    RH_TRY(rh_read_node_whole(reader, id, (rh_integer_range){"'id'", 0, UINT32_MAX}, &spec->id));
  return rh_node_get_text(reader->document, map, "split_from", &spec->split_from);
}

static rh_status add_clique(rh_reader *reader, const entry *e) {
  rh_clique_spec spec = {.name = e->key->text};
  rh_replica_groups groups = {0};
  const rh_node *value = e->value;
  if (strcmp(spec.name, "world") == 0)
    return RH_FAIL_NODE(reader->document, e->key,
                        "'world' always stands for all devices; choose another name");
  if (value->form == RH_MAP && value->count && isdigit((unsigned char)*rh_node_key(value, 0)->text))
    return RH_FAIL_NODE(reader->document, value, NOT_GROUPS);
  if (value->form == RH_MAP) {
    RH_TRY(read_options(reader, value, &spec));
    value = rh_node_get(value, "groups");
  }
  if (value && value->form == RH_SCALAR) {
    spec.text = value->text;
  } else if (value) {
    // XLA's `{}` reads as an empty map when it has no quotes.
    if (value->count)
      RH_TRY(rh_node_expect(reader->document, value, RH_LIST, "'groups'"));
    RH_TRY(read_group_list(reader, value, &groups));
    spec.groups = &groups;
  }
  return rh_document_locate(reader->document, e->key, rh_job_add_clique(reader->job, &spec));
}

static rh_status add_with_ancestors(rh_reader *reader, const rh_map *entries, entry *e) {
  for (;;) {
    const rh_node *name = rh_node_get(e->value, "split_from");
    entry *parent =
        name && name->form == RH_SCALAR ? rh_map_get(entries, rh_key_of_text(name->text)) : NULL;
    e->is_begun = true;
    if (!parent || parent->is_added)
      break;
    if (parent->is_begun)
      return RH_FAIL_NODE(
          reader->document, name,
          "'%s' would be split from itself, through a cycle of 'split_from'; remove one",
          e->key->text);
    parent->child = e;
    e = parent;
  }
  for (; e; e = e->child) {
    RH_TRY(add_clique(reader, e));
    e->is_added = true;
  }
  return RH_OK;
}

rh_status rh_read_cliques(rh_reader *reader) {
  const rh_node *cliques = rh_node_get(reader->root, "cliques");
  if (!cliques)
    return RH_OK;
  RH_TRY(rh_node_expect(reader->document, cliques, RH_MAP, "'cliques'"));
  rh_map by_name = {0};
  entry *entries;
  RH_TRY(RH_NEW(&reader->scratch, entries, cliques->count));
  for (size_t i = 0; i < cliques->count; i++) {
    entries[i] = (entry){rh_node_key(cliques, i), .value = rh_node_value(cliques, i)};
    RH_TRY(
        rh_map_put(&by_name, &reader->scratch, rh_key_of_text(entries[i].key->text), &entries[i]));
  }
  for (size_t i = 0; i < cliques->count; i++)
    if (!entries[i].is_added)
      RH_TRY(add_with_ancestors(reader, &by_name, &entries[i]));
  return RH_OK;
}
