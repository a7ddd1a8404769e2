// Reads lists of thunks, by the arguments that their classes declare.
#include <string.h>

#include "base/suggest.h"
#include "runtime/thunks/classes.h"
#include "scenario/reader.h"

static rh_status read_kind(const rh_reader *reader, const rh_node *item, rh_thunk_kind *kind) {
  if (item->form == RH_SCALAR)
    return RH_FAIL_NODE(reader->document, item, "a thunk is a map with one key; write '%s: {...}'",
                        rh_format("%s", item->text).text);
  if (item->form != RH_MAP || item->count == 0)
    return RH_FAIL_NODE(reader->document, item,
                        "a thunk is a map with one key, such as 'sync: {}'");
  const rh_node *key = rh_node_key(item, 0);
  if (item->count > 1)
    return RH_FAIL_NODE(reader->document, rh_node_key(item, 1),
                        "a thunk has one key; move '%s' among the arguments of '%s', or "
                        "start another thunk with '- '",
                        rh_node_key(item, 1)->text, key->text);
  for (*kind = 0; *kind < RH_THUNK_KIND_COUNT; ++*kind)
    if (strcmp(key->text, rh_thunk_kind_name(*kind)) == 0)
      return RH_OK;
  rh_suggester suggester = {.word = key->text};
  for (rh_thunk_kind known = 0; known < RH_THUNK_KIND_COUNT; known++)
    rh_suggester_offer(&suggester, rh_thunk_kind_name(known));
  return RH_FAIL_NODE(reader->document, key, "unknown thunk '%s'; %s",
                      rh_format("%s", key->text).text, rh_suggester_hint(&suggester).text);
}

static rh_status read_pairs(rh_reader *reader, const rh_node *list, rh_texts *pairs) {
  const char **items;
  RH_TRY(rh_node_expect(reader->document, list, RH_LIST, "'pairs'"));
  RH_TRY(RH_NEW(&reader->scratch, items, 2 * (size_t)list->count));
  for (size_t i = 0; i < list->count; i++) {
    const rh_node *pair = list->items[i];
    if (pair->form != RH_LIST || pair->count != 2 || pair->items[0]->form != RH_SCALAR ||
        pair->items[1]->form != RH_SCALAR)
      return RH_FAIL_NODE(reader->document, pair,
                          "a pair is two ranks, [from, to], as in pairs: [[0, 1], [1, 0]]");
    items[2 * i] = pair->items[0]->text;
    items[2 * i + 1] = pair->items[1]->text;
  }
  *pairs = (rh_texts){items, 2 * (size_t)list->count};
  return RH_OK;
}

static rh_status read_arguments(rh_reader *reader, const rh_node *key, const rh_node *map,
                                const rh_argument *arguments, rh_thunk_spec *spec);

static const rh_node *key_of(const rh_node *map, const rh_node *value) {
  size_t i = 0;
  while (rh_node_value(map, i) != value)
    i++;
  return rh_node_key(map, i);
}

static rh_status read_argument(rh_reader *reader, const rh_node *arguments,
                               const rh_argument *argument, rh_thunk_spec *spec) {
  const rh_node *value = rh_node_get(arguments, argument->key);
  void *field = (char *)spec + argument->offset;
  switch (argument->type) {
  case RH_ARGUMENT_TEXT:
    return rh_node_get_text(reader->document, arguments, argument->key, field);
  case RH_ARGUMENT_TEXTS:
    return rh_read_texts(reader, value, "a slice", field);
  case RH_ARGUMENT_PAIRS:
    return read_pairs(reader, value, field);
  case RH_ARGUMENT_VALUES:
    return rh_read_values(reader, value, field);
  case RH_ARGUMENT_MAP:
    return read_arguments(reader, key_of(arguments, value), value, argument->members, spec);
  case RH_ARGUMENT_REDUCTION:
    RH_TRY(rh_node_expect(reader->document, value, RH_SCALAR, "'op'"));
    return rh_document_locate(reader->document, value, rh_reduction_parse(value->text, field));
  default:
    return RH_OK;
  }
}

static rh_status read_arguments(rh_reader *reader, const rh_node *key, const rh_node *map,
                                const rh_argument *arguments, rh_thunk_spec *spec) {
  // A class has at most an argument for each field, and one for its blocks.
  const char *keys[sizeof(rh_thunk_spec) / sizeof(char *) + 2] = {0};
  for (size_t i = 0; arguments[i].key; i++)
    keys[i] = arguments[i].key;
  RH_TRY(rh_node_check_keys(reader->document, map, key->text, keys));
  for (const rh_argument *known = arguments; known->key; known++) {
    if (rh_node_get(map, known->key))
      RH_TRY(read_argument(reader, map, known, spec));
    else if (known->is_required)
      return RH_FAIL_NODE(reader->document, key, "%s needs the key '%s'; add it", key->text,
                          known->key);
  }
  return RH_OK;
}

static rh_status read_block(rh_reader *reader, const rh_node *list, rh_thunk *thunk) {
  rh_block *block = NULL;
  RH_TRY_AT(reader, list, rh_thunk_add_block(thunk, &block));
  return rh_read_thunks(reader, list, block);
}

static rh_status read_blocks(rh_reader *reader, const rh_node *arguments, rh_thunk *thunk) {
  const rh_node *body = rh_node_get(arguments, "do");
  const rh_node *branches = rh_node_get(arguments, "branches");
  if (body)
    return read_block(reader, body, thunk);
  if (branches && (branches->form != RH_LIST || branches->count == 0))
    return RH_FAIL_NODE(reader->document, branches,
                        "'branches' is a list of at least one list of thunks");
  for (size_t i = 0; branches && i < branches->count; i++)
    RH_TRY(read_block(reader, branches->items[i], thunk));
  return RH_OK;
}

static rh_status read_thunk(rh_reader *reader, const rh_node *item, rh_block *block) {
  rh_thunk_spec spec = {0};
  RH_TRY(read_kind(reader, item, &spec.kind));
  const rh_node *key = rh_node_key(item, 0);
  const rh_node *arguments = rh_node_value(item, 0);
  spec.line = key->line;
  RH_TRY(read_arguments(reader, key, arguments, rh_thunk_classes[spec.kind]->arguments, &spec));
  rh_thunk *thunk = NULL;
  RH_TRY_AT(reader, key, rh_block_add(block, &spec, &thunk));
  return read_blocks(reader, arguments, thunk);
}

rh_status rh_read_thunks(rh_reader *reader, const rh_node *list, rh_block *block) {
  RH_TRY(rh_node_expect(reader->document, list, RH_LIST, "this block of thunks"));
  for (size_t i = 0; i < list->count; i++)
    RH_TRY(read_thunk(reader, list->items[i], block));
  return RH_OK;
}
