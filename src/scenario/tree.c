#include "scenario/tree.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/map.h"

// The first entry that fits gives the role. No key fits any.
static const struct {
  rh_role parent;
  rh_role role;
  const char *key;
} roles[] = {
    {RH_ROLE_ROOT, RH_ROLE_DETAIL, "scenario"},
    {RH_ROLE_ROOT, RH_ROLE_PARAMETERS, "params"},
    {RH_ROLE_ROOT, RH_ROLE_REQUIREMENTS, "require"},
    {RH_ROLE_ROOT, RH_ROLE_CLIQUES, "cliques"},
    {RH_ROLE_ROOT, RH_ROLE_BUFFERS, "buffers"},
    {RH_ROLE_ROOT, RH_ROLE_BLOCK, "thunks"},
    {RH_ROLE_ROOT, RH_ROLE_PROGRAMS, "programs"},
    {RH_ROLE_ROOT, RH_ROLE_FAULTS, "faults"},
    {RH_ROLE_ROOT, RH_ROLE_ASSUMPTIONS, "assume"},
    {RH_ROLE_ROOT, RH_ROLE_EXPECT, "expect"},
    {RH_ROLE_ROOT, RH_ROLE_OPTION},
    {RH_ROLE_PARAMETERS, RH_ROLE_PARAMETER},
    {RH_ROLE_REQUIREMENTS, RH_ROLE_REQUIREMENT},
    {RH_ROLE_CLIQUES, RH_ROLE_CLIQUE},
    {RH_ROLE_CLIQUE, RH_ROLE_OPTION, "id"},
    {RH_ROLE_CLIQUE, RH_ROLE_OPTION, "mode"},
    {RH_ROLE_CLIQUE, RH_ROLE_OPTION, "split_from"},
    {RH_ROLE_BUFFERS, RH_ROLE_BUFFER},
    {RH_ROLE_BUFFER, RH_ROLE_OPTION},
    {RH_ROLE_PROGRAMS, RH_ROLE_PROGRAM},
    {RH_ROLE_PROGRAM, RH_ROLE_BLOCK, "thunks"},
    {RH_ROLE_PROGRAM, RH_ROLE_OPTION},
    {RH_ROLE_BRANCHES, RH_ROLE_BLOCK},
    {RH_ROLE_BLOCK, RH_ROLE_THUNK},
    {RH_ROLE_THUNK, RH_ROLE_ARGUMENTS},
    {RH_ROLE_ARGUMENTS, RH_ROLE_BLOCK, "do"},
    {RH_ROLE_ARGUMENTS, RH_ROLE_BRANCHES, "branches"},
    {RH_ROLE_ARGUMENTS, RH_ROLE_OPTION},
    {RH_ROLE_FAULTS, RH_ROLE_FAULT},
    {RH_ROLE_ASSUMPTIONS, RH_ROLE_ASSUMPTION},
    {RH_ROLE_EXPECT, RH_ROLE_EXPECTATIONS, "buffers"},
    {RH_ROLE_EXPECTATIONS, RH_ROLE_EXPECTATION},
};

static rh_role role_in(const rh_part *parent, const char *key) {
  for (size_t i = 0; parent && i < RH_LENGTH(roles); i++)
    if (roles[i].parent == parent->role &&
        (!roles[i].key || (*roles[i].key == *key && strcmp(roles[i].key, key) == 0)))
      return roles[i].role;
  return parent ? RH_ROLE_DETAIL : RH_ROLE_ROOT;
}

rh_part *rh_tree_add(rh_tree *tree, rh_part *parent, const char *key, rh_node_form form) {
  rh_part *part = rh_arena_allocate(&tree->arena, 1, sizeof *part);
  tree->failed |= !part;
  if (tree->failed)
    return &tree->spare;
  *part = (rh_part){(uint8_t)role_in(parent, key), (uint8_t)form, .key = key, .text = "",
                    .parent = parent};
  if (parent) {
    *(parent->last ? &parent->last->next : &parent->first) = part;
    parent->last = part;
  }
  return part;
}

static rh_status copy_node(rh_tree *tree, rh_part *parent, const rh_node *key,
                           const rh_node *node) {
  rh_part *part = rh_tree_add(tree, parent, key ? key->text : "", node->form);
  if (tree->failed)
    return RH_OUT_OF_MEMORY;
  part->index = (uint32_t)tree->parts.count;
  part->line = node->line;
  part->identity = key ? key->line : 0;
  part->is_quoted = node->is_quoted;
  if (node->form == RH_SCALAR)
    part->text = node->text;
  if (node->form == RH_NULL && (part->role == RH_ROLE_ARGUMENTS || part->role == RH_ROLE_BLOCK))
    part->form = part->role == RH_ROLE_BLOCK ? RH_LIST : RH_MAP;
  RH_TRY(RH_PUSH(&tree->arena, tree->parts, part));
  for (size_t i = 0; node->form > RH_SCALAR && i < node->count; i++)
    RH_TRY(node->form == RH_MAP
               ? copy_node(tree, part, rh_node_key(node, i), rh_node_value(node, i))
               : copy_node(tree, part, NULL, node->items[i]));
  return RH_OK;
}

rh_status rh_tree_open(rh_tree *tree, const rh_node *root) {
  return copy_node(tree, NULL, NULL, root);
}

typedef struct finisher {
  rh_arena *arena;
  rh_arena scratch;
  RH_VECTOR(const rh_node *) stack; // the items of all the open nodes
  uint64_t fingerprint;
} finisher;

static rh_status push_node(finisher *f, rh_node node) {
  rh_node *kept;
  RH_TRY(RH_NEW(f->arena, kept, 1));
  *kept = node;
  if (node.form <= RH_SCALAR)
    RH_TRY(rh_arena_copy_string(f->arena, node.text, &kept->text));
  f->fingerprint = rh_mix(f->fingerprint + node.line) ^
                   (node.form <= RH_SCALAR ? rh_key_of_text(node.text).low : node.count);
  return RH_PUSH(&f->scratch, f->stack, kept);
}

static rh_status push_part(finisher *f, const rh_part *part);

static rh_status push_items(finisher *f, const rh_part *whole) {
  for (const rh_part *item = whole->first; item; item = item->next) {
    if (item->is_removed)
      continue;
    if (whole->form == RH_MAP)
      RH_TRY(push_node(f, (rh_node){RH_SCALAR, .line = item->identity, .text = item->key}));
    RH_TRY(item->stand_in ? push_items(f, item->stand_in) : push_part(f, item));
  }
  return RH_OK;
}

static rh_status push_part(finisher *f, const rh_part *part) {
  rh_node node = {part->form, part->is_quoted, .line = part->line, .text = part->text};
  if (part->form <= RH_SCALAR)
    return push_node(f, node);
  const size_t first = f->stack.count;
  const rh_node **items;
  RH_TRY(push_items(f, part));
  const size_t count = f->stack.count - first;
  RH_TRY(RH_NEW(f->arena, items, count));
  for (size_t i = 0; i < count; i++)
    items[i] = f->stack.items[first + i];
  f->stack.count = first;
  node.items = items;
  node.count = (uint32_t)(part->form == RH_MAP ? count / 2 : count);
  return push_node(f, node);
}

rh_status rh_tree_finish(const rh_tree *tree, rh_arena *arena, const rh_node **root,
                         uint64_t *fingerprint) {
  finisher f = {.arena = arena};
  const rh_status status = tree->failed ? RH_OUT_OF_MEMORY : push_part(&f, *tree->parts.items);
  if (!rh_failed(status))
    *root = *f.stack.items;
  *fingerprint = f.fingerprint;
  rh_arena_free(&f.scratch);
  return status;
}

const char *rh_tree_text(rh_tree *tree, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = rh_arena_allocate(&tree->arena, size, 1);
  tree->failed |= !text;
  va_start(arguments, format);
  vsnprintf(text, text ? size : 0, format, arguments);
  va_end(arguments);
  return text ? text : "";
}

const char *rh_tree_keep(rh_tree *tree, const rh_string_builder *built) {
  const char *text = "";
  tree->failed |= rh_failed(rh_string_finish(built, &text));
  return tree->failed ? "" : text;
}

rh_part *rh_tree_ensure(rh_tree *tree, rh_part *map, const char *key, rh_node_form form) {
  rh_part *part = rh_part_get(map, key);
  if (part && part->form != form)
    rh_part_reset(part, form);
  return part ? part : rh_tree_add(tree, map, key, form);
}

void rh_part_reset(rh_part *part, rh_node_form form) {
  part->form = (uint8_t)form;
  part->first = part->last = NULL;
}

void rh_part_set_text(rh_part *part, const char *text) {
  rh_part_reset(part, RH_SCALAR);
  part->is_quoted &= strcmp(part->text, text) == 0;
  part->text = text;
}

rh_part *rh_part_get(const rh_part *map, const char *key) {
  for (rh_part *item = map && map->form == RH_MAP ? map->first : NULL; item; item = item->next)
    if (!item->is_removed && strcmp(item->key, key) == 0)
      return item;
  return NULL;
}

const char *rh_part_get_text(const rh_part *map, const char *key) {
  const rh_part *part = rh_part_get(map, key);
  return part && part->form == RH_SCALAR ? part->text : NULL;
}

const rh_part *rh_part_within(const rh_part *part, rh_role role) {
  while (part && part->role != role)
    part = part->parent;
  return part;
}

bool rh_part_is_under(const rh_part *part, const char *keys) {
  while (part->parent && part->parent->form == RH_LIST)
    part = part->parent;
  // These keys are the user's own names.
  if (part->role == RH_ROLE_PARAMETER || part->role == RH_ROLE_CLIQUE ||
      part->role == RH_ROLE_BUFFER || part->role == RH_ROLE_EXPECTATION)
    return false;
  for (size_t length; *keys; keys += length + (keys[length] == ' ')) {
    length = strcspn(keys, " ");
    if (strncmp(keys, part->key, length) == 0 && !part->key[length])
      return true;
  }
  return false;
}
