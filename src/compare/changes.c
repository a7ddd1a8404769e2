#include "compare/changes.h"

#include <stdlib.h>

#include "base/text.h"

enum {
  MOST_NAMED = 4 // of an object's members
};

typedef struct listing {
  rh_string_builder text;
  size_t count;
  bool is_machine;
} listing;

static void add_value(rh_string_builder *text, const json_t *value) {
  char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
  text->failed |= value && !dumped;
  rh_append(text, "%s",
            json_is_string(value) ? json_string_value(value)
            : dumped              ? rh_format("%s", dumped).text
                                  : "none");
  free(dumped);
}

static void list_unlike(listing *l, const char *name, json_t *a, json_t *b) {
  // A figure that only one side has is one that an earlier release lacked. Only lists are optional.
  const bool is_new = l->is_machine && !(a && b) && !json_is_array(a ? a : b);
  if (a == b || is_new || json_equal(a, b))
    return;
  if (!json_is_object(a) && !json_is_object(b)) {
    if (l->count++ >= MOST_NAMED)
      return;
    rh_append(&l->text, "%s%s ", l->count > 1 ? ", " : "", name);
    add_value(&l->text, a);
    rh_append(&l->text, " against ");
    add_value(&l->text, b);
    return;
  }
  for (size_t side = 0; side < 2; side++) {
    json_t *object = side ? b : a;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
      const char *key = json_object_iter_key(at);
      if (!side || !json_object_get(a, key))
        list_unlike(l, rh_format("%s%s%s", name, *name ? "." : "", key).text,
                    json_object_get(a, key), json_object_get(b, key));
    }
  }
}

static rh_status add_unlike(rh_arena *arena, json_t *changes, const char *title, const char *name,
                            json_t *a, json_t *b) {
  listing l = {{.arena = arena}, .is_machine = json_object_get(a, "machine") != NULL};
  const char *sentence;
  rh_append(&l.text, "%s", title);
  list_unlike(&l, name, a, b);
  if (l.count > MOST_NAMED)
    rh_append(&l.text, ", and %zu more", l.count - MOST_NAMED);
  RH_TRY(rh_string_finish(&l.text, &sentence));
  return l.count ? rh_json_append(changes, json_string(sentence)) : RH_OK;
}

static rh_status add_edit(const rh_store *store, const json_t *a, const json_t *b,
                          json_t *changes) {
  const char *hashes[] = {rh_row_text(a, "scenario_hash"), rh_row_text(b, "scenario_hash")};
  const char *paths[] = {rh_row_text(a, "path"), rh_row_text(b, "path")};
  if (!hashes[0] || !hashes[1] || !paths[0] || !paths[1] || strcmp(hashes[0], hashes[1]) == 0)
    return RH_OK;
  json_t *rows;
  RH_TRY(rh_select(store,
                   "SELECT a.text AS a, b.text AS b FROM scenarios AS a, scenarios AS b"
                   " WHERE a.hash = ?1 AND b.hash = ?2",
                   hashes[0], hashes[1], &rows));
  const char *one = rh_row_text(json_array_get(rows, 0), "a");
  const char *other = rh_row_text(json_array_get(rows, 0), "b");
  size_t line = 1;
  for (; one && other && *one && *one == *other; one++, other++)
    line += *one == '\n';
  json_decref(rows);
  return rh_json_append(
      changes, strcmp(paths[0], paths[1]) == 0
                   ? json_sprintf("%s was edited between the runs, from line %zu", paths[0], line)
                   : json_sprintf("%s and %s differ, from line %zu", paths[0], paths[1], line));
}

static rh_status add_column(rh_arena *arena, json_t *changes, const char *title, const char *column,
                            const json_t *a, const json_t *b) {
  return add_unlike(arena, changes, title, *title ? "" : column, json_object_get(a, column),
                    json_object_get(b, column));
}

rh_status rh_compare_changes(const rh_store *store, rh_arena *arena, const json_t *a,
                             const json_t *b, json_t *comparison) {
  json_t *changes = json_array();
  RH_TRY(rh_json_set(comparison, "changes", changes));
  RH_TRY(add_edit(store, a, b, changes));
  // Machines of different names are told apart by `ran_on`.
  if (json_equal(json_object_get(json_object_get(a, "machine"), "name"),
                 json_object_get(json_object_get(b, "machine"), "name")))
    RH_TRY(add_column(arena, changes, "the machine was edited: ", "machine", a, b));
  if (!json_object_get(a, "measurement"))
    RH_TRY(add_column(arena, changes, "parameters: ", "parameters", a, b));
  RH_TRY(add_column(arena, changes, "", "seed", a, b));
  if (!json_equal(json_object_get(a, "backend"), json_object_get(b, "backend")))
    return add_column(arena, changes, "", "assume", json_object_get(a, "options"),
                      json_object_get(b, "options"));
  RH_TRY(add_column(arena, changes, "options: ", "options", a, b));
  return add_column(arena, changes, "NCCL's settings: ", "settings", json_object_get(a, "versions"),
                    json_object_get(b, "versions"));
}
