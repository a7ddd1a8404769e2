#include "scenario/writer.h"

#include <stdlib.h>

#include "scenario/scenario.h"
#include "yaml/emitter.h"

static const char *const sections[] = {
    "scenario",  "name",    "description", "params", "require", "devices",
    "processes", "machine", "acquire",     "assume", "let",     "cliques",
    "buffers",   "thunks",  "programs",    "memory", "faults",  "expect"};

static size_t section_of(const rh_part *part) {
  size_t section = 0;
  while (section < RH_LENGTH(sections) && strcmp(sections[section], part->key) != 0)
    section++;
  return section;
}

static bool is_left_out(const rh_part *whole, const rh_part *part) {
  const bool is_section = whole->role == RH_ROLE_ROOT || whole->role == RH_ROLE_EXPECT;
  return part->is_removed ||
         (is_section && part->form != RH_SCALAR && !part->first && part->role != RH_ROLE_BLOCK &&
          part->role != RH_ROLE_OPTION && part->role != RH_ROLE_PROGRAMS);
}

// The item to write after `previous`, or the first. The top level comes in the usual order.
static rh_part *next_item(const rh_part *whole, const rh_part *previous) {
  const bool is_root = whole->role == RH_ROLE_ROOT;
  rh_part *item = previous ? previous->next : whole->first;
  for (size_t section = is_root && previous ? section_of(previous) : 0;
       section <= (is_root ? RH_LENGTH(sections) : 0); section++, item = whole->first)
    for (; item; item = item->next)
      if (!is_left_out(whole, item) && (!is_root || section_of(item) == section))
        return item;
  return NULL;
}

static bool takes_one_line(const rh_part *part) {
  for (const rh_part *item = part->first; item; item = item->next)
    if (item->comment || item->role == RH_ROLE_BLOCK || item->role == RH_ROLE_BRANCHES)
      return false;
  return part->role == RH_ROLE_ARGUMENTS || part->role == RH_ROLE_DETAIL ||
         part->role == RH_ROLE_OPTION || part->role == RH_ROLE_PARAMETERS ||
         part->role == RH_ROLE_CLIQUE || part->role == RH_ROLE_BUFFER ||
         part->role == RH_ROLE_ASSUMPTIONS || part->role == RH_ROLE_EXPECTATION;
}

static void emit_part(rh_emitter *emitter, const rh_part *part) {
  if (part->form == RH_NULL) {
    rh_emit_null(emitter);
  } else if (part->form == RH_SCALAR) {
    rh_emit_text(emitter, part->text);
  } else {
    rh_emit_open(emitter, part->form, takes_one_line(part));
    for (const rh_part *item = NULL; (item = next_item(part, item));) {
      if (part->form == RH_MAP)
        rh_emit_text(emitter, item->key);
      emit_part(emitter, item);
      if (item->comment)
        rh_emit_comment(emitter, item->comment);
    }
    rh_emit_close(emitter, part->form);
  }
}

rh_status rh_tree_write(const rh_tree *tree, rh_arena *arena, const char **text) {
  if (tree->failed)
    return RH_OUT_OF_MEMORY;
  const rh_part *root = *tree->parts.items;
  rh_emitter emitter;
  rh_emitter_start(&emitter, arena, root->comment);
  emit_part(&emitter, root);
  return rh_emitter_finish(&emitter, text);
}

static uint32_t count_lines(const char *text) {
  uint32_t count = 0;
  for (; *text; text++)
    count += *text == '\n' || !text[1];
  return count;
}

// An item of a block collection starts a line, unless it shares that of a list's dash.
static void number_lines(rh_part *part, bool is_in_flow, bool follows_dash, uint32_t *line) {
  part->line = part->identity = *line;
  if (part->form == RH_SCALAR && !is_in_flow && strchr(part->text, '\n'))
    *line += count_lines(part->text);
  is_in_flow |= takes_one_line(part);
  for (rh_part *item = NULL; (item = next_item(part, item)); follows_dash = false) {
    *line += !is_in_flow && !follows_dash;
    number_lines(item, is_in_flow, part->form == RH_LIST, line);
  }
}

void rh_tree_number_lines(rh_tree *tree) {
  if (tree->failed)
    return;
  rh_part *root = *tree->parts.items;
  uint32_t line = 1 + (root->comment ? count_lines(root->comment) : 0);
  number_lines(root, false, true, &line);
}

static rh_status fill_scenario(rh_tree *tree, const char *name, bool with_text,
                               rh_scenario *scenario) {
  rh_document *document = &scenario->document;
  uint64_t fingerprint;
  rh_tree_number_lines(tree);
  RH_TRY(rh_arena_copy_string(&document->arena, name, &document->path));
  scenario->name = document->path;
  if (with_text) {
    RH_TRY(rh_tree_write(tree, &document->arena, &document->source));
    document->size = strlen(document->source);
  }
  return rh_tree_finish(tree, &document->arena, &document->root, &fingerprint);
}

rh_status rh_tree_to_scenario(rh_tree *tree, const char *name, bool with_text,
                              rh_scenario **scenario) {
  rh_scenario *made = tree->failed ? NULL : calloc(1, sizeof *made);
  RH_TRY(rh_allocated(made));
  const rh_status status = fill_scenario(tree, name, with_text, made);
  if (rh_failed(status))
    rh_scenario_destroy(made);
  else
    *scenario = made;
  return status;
}
