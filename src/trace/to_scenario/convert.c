#include "trace/to_scenario/convert.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/thunks/classes.h"
#include "scenario/writer.h"
#include "trace/to_scenario/buffers.h"

typedef struct converter {
  rh_dry_run *run;
  const rh_trace_site *site; // NULL unless it writes a reproducer
  rh_tree tree;
  rh_trace_buffers buffers;
  rh_part *cliques;
  rh_part *prototypes; // each thunk is built once, here, and shared from then on
  rh_map parts;        // by thunk, and by clique
  bool seeks_site;
  const rh_part *site_part;
  uint32_t site_line;
} converter;

rh_part *rh_trace_begin_scenario(rh_tree *tree, const rh_trace *trace) {
  rh_part *root = rh_tree_begin(tree);
  rh_tree_put(tree, root, "devices", "%u", trace->rank_count);
  rh_part *assumptions = rh_tree_put_map(tree, root, "assume");
  rh_tree_put_kept(tree, assumptions, "runtime_connect", "false");
  rh_tree_put_kept(tree, assumptions, "first_use_blocks_host", "false");
  rh_tree_comment(tree, assumptions, "the job was under way");
  return root;
}

static rh_status declare_clique(converter *c, const rh_trace_clique *clique) {
  if (rh_map_get(&c->parts, rh_key_of(clique, 0)))
    return RH_OK;
  rh_part *part = rh_trace_put_clique(&c->tree, c->cliques, clique, clique->id,
                                      c->run->trace->rank_count, false);
  const size_t others = clique->groups.count - 1;
  rh_tree_comment(&c->tree, part, "%s%s", clique->groups.items[0]->name,
                  others ? rh_format(" and %zu more", others).text : "");
  return rh_map_put(&c->parts, &c->tree.arena, rh_key_of(clique, 0), part);
}

static rh_status put_slice(converter *c, rh_part *part, const char *key, const char *owner,
                           rh_type type, uint64_t offset, uint64_t count) {
  const char *name;
  RH_TRY(rh_trace_buffers_use(&c->buffers, owner, type, offset + count, &name));
  rh_tree_put(&c->tree, part, key, "%s[%s:%" PRIu64 "]", name,
              offset ? rh_format("%" PRIu64, offset).text : "", offset + count);
  return RH_OK;
}

static rh_status put_arguments(converter *c, rh_part *part, const rh_trace_thunk *thunk) {
  rh_tree *tree = &c->tree;
  const rh_short_string stream = thunk->stream == RH_STREAM_OF_CLIQUE
                                     ? rh_format("for_%s", thunk->clique->name)
                                     : rh_format("stream_%u", thunk->stream);
  RH_TRY(declare_clique(c, thunk->clique));
  rh_tree_put_kept(tree, part, "clique", thunk->clique->name);
  if (thunk->kind != RH_THUNK_RECV)
    RH_TRY(put_slice(c, part, "in", "in", thunk->type, 0, thunk->in_count));
  if (thunk->kind != RH_THUNK_SEND)
    RH_TRY(put_slice(c, part, "out", thunk->stream ? stream.text : "out", thunk->type,
                     thunk->offset, thunk->out_count));
  if (rh_is_message(thunk->kind))
    rh_tree_put(tree, part, "peer", "rank %c %d", thunk->root < 0 ? '-' : '+', abs(thunk->root));
  else if (thunk->root)
    rh_tree_put(tree, part, "root", "%d", thunk->root);
  if (thunk->op != RH_SUM)
    rh_tree_put_kept(tree, part, "op", rh_reduction_name(thunk->op));
  if (thunk->stream)
    rh_tree_put(tree, part, "stream", "%s", stream.text);
  if (thunk->name)
    rh_tree_put(tree, part, "name", "%s", thunk->name);
  if (thunk->variant)
    rh_tree_comment(tree, part, "stands for: %s",
                    rh_call_name(&(rh_call_signature){thunk->kind, thunk->variant}));
  return RH_OK;
}

static rh_status put_thunk(converter *c, rh_part *block, const rh_trace_thunk *thunk) {
  // A shared part has no line of its own.
  const bool is_site = c->seeks_site && memcmp(thunk, &c->site->thunk, sizeof *thunk) == 0;
  rh_part *part = is_site ? NULL : rh_map_get(&c->parts, rh_key_of(thunk, 0));
  if (!part) {
    part = rh_tree_put_thunk(&c->tree, is_site ? block : c->prototypes,
                             rh_thunk_kind_name(thunk->kind));
    if (thunk->clique)
      RH_TRY(put_arguments(c, part, thunk));
    if (!is_site)
      RH_TRY(rh_map_put(&c->parts, &c->tree.arena, rh_key_of(thunk, 0), part));
  }
  if (is_site) {
    c->seeks_site = false;
    c->site_part = part;
  } else if (!c->tree.failed) {
    rh_tree_put_shared(&c->tree, block, "", part->parent);
  }
  return RH_OK;
}

static rh_status put_nodes(converter *c, rh_part *block, const rh_loop_nodes *nodes) {
  for (size_t i = 0; i < nodes->count; i++) {
    const rh_loop_node *node = nodes->items[i];
    if (node->leaf) {
      RH_TRY(put_thunk(c, block, node->leaf));
      continue;
    }
    rh_part *list = rh_tree_put_thunk(&c->tree, block, node->times ? "repeat" : "group");
    if (node->times)
      rh_tree_put(&c->tree, list, "times", "%" PRIu64, node->times);
    RH_TRY(put_nodes(c, rh_tree_put_list(&c->tree, list, "do"), &node->body));
  }
  return RH_OK;
}

// The scenario has one program, so that every device acquires the cliques whatever else it fails to
// do.
static rh_status build(converter *c) {
  const rh_trace *trace = c->run->trace;
  rh_tree *tree = c->buffers.tree = &c->tree;
  rh_trace_programs programs;
  RH_TRY(rh_trace_programs_find(&tree->arena, c->run, !c->site, &programs));
  rh_part *root = rh_trace_begin_scenario(tree, trace);
  rh_tree_put(tree, root, "description", "%s, from its %ss. A device is a global rank.%s",
              c->site ? "The calls that a job could not finish" : "A job's calls",
              trace->source->name, programs.has_scaled_counts ? " Counts are scaled down." : "");
  c->cliques = rh_tree_put_map(tree, root, "cliques");
  c->prototypes = rh_tree_new_block(tree);
  rh_part *thunks = rh_tree_put_list(tree, root, "thunks");
  for (size_t i = 0; i < programs.all.count; i++) {
    const rh_trace_program *program = programs.all.items[i];
    rh_part *block = rh_tree_new_block(tree);
    c->seeks_site = c->site && program == programs.by_rank[c->site->rank];
    RH_TRY(put_nodes(c, block, &program->nodes));
    rh_tree_put_on_devices(tree, thunks, block, &program->ranks, trace->rank_count);
  }
  rh_trace_buffers_declare(&c->buffers, root);
  return RH_OK;
}

static rh_status convert(converter *c, const char **text) {
  rh_status status = build(c);
  if (!rh_failed(status) && c->site_part) {
    rh_tree_number_lines(&c->tree);
    c->site_line = c->site_part->line;
  }
  if (!rh_failed(status))
    status = rh_tree_write(&c->tree, c->run->trace->arena, text);
  rh_arena_free(&c->tree.arena);
  return status;
}

rh_status rh_trace_write_scenario(rh_dry_run *run, const char **text) {
  return convert(&(converter){run}, text);
}

rh_status rh_trace_write_reproducer(rh_dry_run *run, const rh_trace_site *site, const char **text,
                                    uint32_t *line) {
  converter c = {run, site};
  RH_TRY(convert(&c, text));
  *line = c.site_line;
  return RH_OK;
}
