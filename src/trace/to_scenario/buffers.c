#include "trace/to_scenario/buffers.h"

#include <inttypes.h>

typedef struct rh_trace_buffer {
  rh_short_string name;
  rh_type type;
  uint64_t count;
} buffer;

rh_status rh_trace_buffers_use(rh_trace_buffers *buffers, const char *owner, rh_type type,
                               uint64_t count, const char **name) {
  rh_arena *arena = &buffers->tree->arena;
  const rh_short_string wanted = rh_format("%s_%s", owner, rh_type_name(type));
  buffer *found;
  RH_TRY(RH_ENSURE(&buffers->by_name, arena, rh_key_of_text(wanted.text), found));
  if (!found->count) {
    *found = (buffer){wanted, type, 1};
    RH_TRY(RH_PUSH(arena, buffers->all, found));
  }
  found->count = RH_MAX_OF(found->count, count);
  *name = found->name.text;
  return RH_OK;
}

void rh_trace_buffers_declare(const rh_trace_buffers *buffers, rh_part *root) {
  rh_tree *tree = buffers->tree;
  rh_tree_comment(tree, rh_tree_put_kept(tree, root, "memory", "0"),
                  "a trace does not show what the job allocated");
  rh_part *section = rh_tree_put_map(tree, root, "buffers");
  for (size_t i = 0; i < buffers->all.count; i++) {
    const buffer *own = buffers->all.items[i];
    rh_part *part = rh_tree_put_map(tree, section, own->name.text);
    rh_tree_put_kept(tree, part, "type", rh_type_name(own->type));
    rh_tree_put(tree, part, "count", "%" PRIu64, own->count);
    rh_tree_put_kept(tree, part, "init", "0");
  }
}
