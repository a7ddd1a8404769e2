// Builds the tree from libyaml's events. Its own document API takes 25 times a file's size.
#include <assert.h>
#include <string.h>

#include "base/map.h"
#include "yaml/events.h"
#include "yaml/limits.h"
#include "yaml/quoting_hints.h"

typedef struct open_node {
  rh_node *node;
  size_t first_item; // on the stack
  bool is_flow;
  bool has_anchor;
  rh_key anchor;
} open_node;

typedef struct builder {
  rh_document *document;
  rh_arena scratch;
  rh_map anchors;
  RH_VECTOR(const rh_node *) stack; // the items of all the open nodes
  open_node open[RH_DEEPEST_NESTING];
  uint32_t depth;
  uint64_t weight;
  uint64_t size;
} builder;

// `place` is where `added`, or an alias of it, stands.
static rh_status check_limits(builder *b, const rh_node *place, const rh_node *added) {
  b->weight += added->weight;
  b->size += added->size;
  if (b->size > RH_LARGEST_FILE)
    return RH_FAIL_NODE(b->document, place,
                        "with aliases expanded, the file is past the size limit of 256 MiB; "
                        "use 'repeat' and params");
  if (b->weight > RH_MOST_NODES)
    return RH_FAIL_NODE(b->document, place,
                        "with aliases expanded, the file is past the limit of 10 million nodes; "
                        "use 'repeat' and expressions");
  if (b->depth + added->height > RH_DEEPEST_NESTING)
    return RH_FAIL_NODE(b->document, place, "the file is past the nesting limit of %d",
                        RH_DEEPEST_NESTING);
  return RH_OK;
}

static rh_status begin_node(builder *b, const yaml_event_t *event, const yaml_char_t *tag,
                            rh_node_form form, rh_node **node) {
  RH_TRY(RH_NEW(&b->document->arena, *node, 1));
  **node = rh_place_of(event->start_mark);
  (*node)->form = (uint8_t)form;
  (*node)->weight = 1;
  (*node)->size = form == RH_SCALAR ? (uint32_t)event->data.scalar.length : 0;
  (*node)->height = form != RH_SCALAR;
  (*node)->is_in_flow = b->depth && b->open[b->depth - 1].is_flow;
  if (tag)
    return RH_FAIL_NODE(
        b->document, *node,
        "YAML tags are not allowed; a value that starts with ! needs quotes, as in \"!(a)\"");
  return check_limits(b, *node, *node);
}

static rh_status attach(builder *b, const rh_node *node) {
  if (b->depth)
    return RH_PUSH(&b->scratch, b->stack, node);
  // A file may end with a line of ---, which opens an empty document.
  if (b->document->root && node->form != RH_NULL)
    return RH_FAIL_NODE(b->document, node,
                        "a second YAML document starts here; give each a file of its own");
  if (!b->document->root && node->form != RH_NULL)
    b->document->root = node;
  return RH_OK;
}

static bool spells_null(const char *text) {
  return !*text || !strcmp(text, "~") || !strcmp(text, "null") || !strcmp(text, "Null") ||
         !strcmp(text, "NULL");
}

static rh_status add_scalar(builder *b, const yaml_event_t *event) {
  const char *text = (const char *)event->data.scalar.value;
  const char *anchor = (const char *)event->data.scalar.anchor;
  rh_node *node;
  RH_TRY(begin_node(b, event, event->data.scalar.tag, RH_SCALAR, &node));
  if (strlen(text) != event->data.scalar.length)
    return RH_FAIL_NODE(b->document, node, "this text holds a NUL character; remove it");
  RH_TRY(rh_arena_copy_string(&b->document->arena, text, &node->text));
  node->is_quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
  if (!node->is_quoted && spells_null(text))
    node->form = RH_NULL;
  if (anchor)
    RH_TRY(rh_map_put(&b->anchors, &b->scratch, rh_key_of_text(anchor), node));
  return attach(b, node);
}

static rh_status add_alias(builder *b, const yaml_event_t *event) {
  const char *anchor = (const char *)event->data.alias.anchor;
  const rh_node place = rh_place_of(event->start_mark);
  const rh_node *node = rh_map_get(&b->anchors, rh_key_of_text(anchor));
  if (!node)
    return RH_FAIL_NODE(b->document, &place, "the alias *%s has no anchor &%s that ends before it",
                        anchor, anchor);
  RH_TRY(check_limits(b, &place, node));
  return attach(b, node);
}

static rh_status open_collection(builder *b, const yaml_event_t *event, rh_node_form form) {
  const bool is_map = form == RH_MAP;
  const char *anchor =
      (const char *)(is_map ? event->data.mapping_start.anchor : event->data.sequence_start.anchor);
  open_node opened = {
      .first_item = b->stack.count,
      .is_flow = is_map ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                        : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE,
      .has_anchor = anchor != NULL,
      .anchor = rh_key_of_text(anchor ? anchor : ""),
  };
  RH_TRY(begin_node(b, event,
                    is_map ? event->data.mapping_start.tag : event->data.sequence_start.tag, form,
                    &opened.node));
  b->open[b->depth++] = opened;
  return RH_OK;
}

// `seen` has the keys of the map so far.
static rh_status merge(builder *b, const rh_node *source, rh_map *seen, rh_arena *arena) {
  if (source->form != RH_MAP)
    return RH_FAIL_NODE(b->document, source, "'<<' merges a map, or a list of maps");
  for (size_t i = 0; i < source->count; i++) {
    const rh_key key = rh_key_of_text(source->items[2 * i]->text);
    if (rh_map_get(seen, key))
      continue;
    RH_TRY(rh_map_put(seen, arena, key, b));
    RH_TRY(RH_PUSH(&b->scratch, b->stack, source->items[2 * i]));
    RH_TRY(RH_PUSH(&b->scratch, b->stack, source->items[2 * i + 1]));
  }
  return RH_OK;
}

// Refuses keys that are repeated or are no scalars, and expands a `<<` merge key.
static rh_status resolve_keys(builder *b, size_t first, rh_arena *arena) {
  rh_map seen = {0};
  const rh_node *merged = NULL;
  size_t kept = first;
  for (size_t i = first; i < b->stack.count; i += 2) {
    const rh_node *key = b->stack.items[i];
    const rh_node *value = b->stack.items[i + 1];
    if (key->form > RH_SCALAR)
      return RH_FAIL_NODE(b->document, key, "a key must be a name; " RH_QUOTE_GROUPS);
    uint32_t *line;
    RH_TRY(RH_ENSURE(&seen, arena, rh_key_of_text(key->text), line));
    if (*line)
      return RH_FAIL_NODE(b->document, key,
                          "the key '%s' is repeated from line %u; remove or rename one", key->text,
                          *line);
    *line = key->line;
    if (!key->is_quoted && strcmp(key->text, "<<") == 0) {
      merged = value;
      continue;
    }
    b->stack.items[kept++] = key;
    b->stack.items[kept++] = value;
  }
  b->stack.count = kept;
  for (size_t i = 0; merged && i < (merged->form == RH_LIST ? merged->count : 1); i++)
    RH_TRY(merge(b, merged->form == RH_LIST ? merged->items[i] : merged, &seen, arena));
  return RH_OK;
}

static rh_status close_collection(builder *b) {
  assert(b->depth > 0); // libyaml pairs every end with a start
  const open_node *closed = &b->open[--b->depth];
  rh_node *node = closed->node;
  const size_t first = closed->first_item;
  const rh_node *cut = closed->is_flow && b->stack.count > first
                           ? rh_find_split_call(b->stack.items + first, b->stack.count - first)
                           : NULL;
  if (cut)
    return RH_FAIL_NODE(b->document, cut, "'%s' ends at its comma; " RH_QUOTE_COMMAS,
                        rh_format("%s", cut->text).text);
  if (node->form == RH_MAP) {
    rh_arena keys = {0};
    const rh_status status = resolve_keys(b, first, &keys);
    rh_arena_free(&keys);
    RH_TRY(status);
  }
  const size_t count = b->stack.count - first;
  const rh_node **items;
  RH_TRY(RH_NEW(&b->document->arena, items, count));
  for (size_t i = 0; i < count; i++) {
    items[i] = b->stack.items[first + i];
    node->weight += items[i]->weight;
    node->size += items[i]->size;
    node->height = RH_MAX_OF(node->height, (uint8_t)(items[i]->height + 1));
  }
  b->stack.count = first;
  node->items = items;
  node->count = (uint32_t)(node->form == RH_MAP ? count / 2 : count);
  if (closed->has_anchor)
    RH_TRY(rh_map_put(&b->anchors, &b->scratch, closed->anchor, node));
  return attach(b, node);
}

static rh_status take_event(builder *b, const yaml_event_t *event) {
  switch (event->type) {
  case YAML_STREAM_START_EVENT:
    b->document->is_utf16 = event->data.stream_start.encoding != YAML_UTF8_ENCODING;
    return RH_OK;
  case YAML_SCALAR_EVENT:
    return add_scalar(b, event);
  case YAML_ALIAS_EVENT:
    return add_alias(b, event);
  case YAML_SEQUENCE_START_EVENT:
    return open_collection(b, event, RH_LIST);
  case YAML_MAPPING_START_EVENT:
    return open_collection(b, event, RH_MAP);
  case YAML_SEQUENCE_END_EVENT:
  case YAML_MAPPING_END_EVENT:
    return close_collection(b);
  default:
    return RH_OK;
  }
}

static rh_status take_events(builder *b, rh_yaml *yaml) {
  for (bool has_ended = false; !has_ended;) {
    yaml_event_t event;
    RH_TRY(rh_yaml_next(yaml, &event));
    const rh_status status = take_event(b, &event);
    has_ended = event.type == YAML_STREAM_END_EVENT;
    yaml_event_delete(&event);
    RH_TRY(status);
  }
  if (!b->document->root)
    return RH_FAIL_IN_FILE(b->document->path, 1, 1, "the file is empty");
  return RH_OK;
}

rh_status rh_document_parse(rh_document *document, const char *path, const char *text,
                            size_t size) {
  RH_TRY(rh_check_file_size(path, size));
  RH_TRY(rh_arena_copy_string(&document->arena, path, &document->path));
  RH_TRY(rh_allocated(document->source = rh_arena_copy_text(&document->arena, text, size)));
  document->size = size;
  rh_yaml yaml;
  RH_TRY(rh_yaml_open(&yaml, document));
  builder b = {.document = document};
  const rh_status status = take_events(&b, &yaml);
  rh_arena_free(&b.scratch);
  yaml_parser_delete(&yaml.parser);
  return status;
}
