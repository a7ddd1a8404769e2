#include "scenario/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

enum {
  MOST_RANGES = 512 // in one condition
};

// The emitter refuses malformed text, and names in other tools' files may be any bytes.
static const char *keep_as_utf8(rh_tree *tree, const char *bytes) {
  const char *text = rh_utf8_repair(&tree->arena, bytes);
  tree->failed |= !text;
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

RH_PRINTF(2, 0)
static const char *keep_formatted(rh_tree *tree, const char *format, va_list arguments) {
  char *bytes;
  if (vasprintf(&bytes, format, arguments) < 0) {
    tree->failed = true;
    return "";
  }
  const char *text = keep_as_utf8(tree, bytes);
  free(bytes);
  return text;
}

rh_part *rh_tree_put(rh_tree *tree, rh_part *parent, const char *key, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  rh_part *part = put_part(tree, parent, key, RH_SCALAR);
  part->text = keep_formatted(tree, format, arguments);
  va_end(arguments);
  return part;
}

rh_part *rh_tree_put_kept(rh_tree *tree, rh_part *parent, const char *key, const char *text) {
  rh_part *part = rh_tree_add(tree, parent, key, RH_SCALAR);
  part->text = text;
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

rh_part *rh_tree_put_block(rh_tree *tree, rh_part *block, const char *kind) {
  return rh_tree_add(tree, rh_tree_put_thunk(tree, block, kind), "do", RH_LIST);
}

void rh_tree_comment(rh_tree *tree, rh_part *part, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *comment = keep_formatted(tree, format, arguments);
  va_end(arguments);
  part->comment = part->role == RH_ROLE_ROOT && part->comment
                      ? rh_tree_text(tree, "%s\n%s", part->comment, comment)
                      : comment;
}

rh_part *rh_tree_new_block(rh_tree *tree) {
  rh_part *block = rh_tree_add(tree, NULL, "", RH_LIST);
  block->role = RH_ROLE_BLOCK;
  return block;
}

rh_part *rh_tree_put_shared(rh_tree *tree, rh_part *parent, const char *key,
                            const rh_part *shared) {
  rh_part *part = put_part(tree, parent, key, shared->form);
  part->text = shared->text;
  part->comment = shared->comment;
  part->first = shared->first;
  part->last = shared->last;
  return part;
}

void rh_tree_put_on_devices(rh_tree *tree, rh_part *block, const rh_part *shared,
                            const rh_device_set *devices, uint32_t total) {
  for (const rh_part *thunk = shared->first; devices->count == total && thunk; thunk = thunk->next)
    rh_tree_put_shared(tree, block, "", thunk);
  for (size_t at = 0; devices->count < total && at < devices->count;) {
    rh_string_builder when = {.arena = &tree->arena};
    at +=
        rh_append_first_condition(&when, "device", devices->items + at, devices->count - at, total);
    rh_part *sequential = rh_tree_put_thunk(tree, block, "sequential");
    rh_tree_put_kept(tree, sequential, "when", rh_tree_keep(tree, &when));
    rh_tree_put_shared(tree, sequential, "do", shared);
  }
}

void rh_append_condition(rh_string_builder *text, const char *variable, const rh_device_set *set) {
  const rh_device_id *ids = set->items;
  for (size_t first = 0, last = 0; first < set->count; first = ++last) {
    while (last + 1 < set->count && ids[last + 1].value == ids[last].value + 1)
      last++;
    rh_append(text, "%s", first ? " || " : "");
    if (first == last)
      rh_append(text, "%s == %d", variable, ids[first].value);
    else
      rh_append(text, "%s >= %d && %s <= %d", variable, ids[first].value, variable,
                ids[last].value);
  }
}

size_t rh_append_first_condition(rh_string_builder *text, const char *variable, rh_device_id *ids,
                                 size_t count, uint32_t total) {
  const int32_t stride = count > 2 ? ids[1].value - ids[0].value : 1;
  bool is_strided =
      stride > 1 && ids[0].value < stride && (uint32_t)(ids[count - 1].value + stride) >= total;
  size_t taken = 1;
  for (size_t i = 1; i < count; i++)
    is_strided &= ids[i].value - ids[i - 1].value == stride;
  if (is_strided) {
    rh_append(text, "%s %% %d == %d", variable, stride, ids[0].value);
    return count;
  }
  for (size_t ranges = 1; taken < count && ranges < MOST_RANGES; taken++)
    ranges += ids[taken].value != ids[taken - 1].value + 1;
  rh_append_condition(text, variable, &(rh_device_set){ids, taken});
  return taken;
}
