#include "scenario/writer.h"

#include <errno.h>
#include <strings.h>
#include <yaml.h>

static const char *const sections[] = {"scenario",  "name",    "description", "params", "devices",
                                       "processes", "machine", "acquire",     "assume", "cliques",
                                       "buffers",   "thunks",  "programs",    "faults", "expect"};

// The top level comes in the usual order, and all else as it is.
static size_t place_of(const rh_part *part) {
  size_t place = 0;
  while (!part->parent->parent && place < RH_LENGTH(sections) &&
         strcmp(sections[place], part->key) != 0)
    place++;
  return place;
}

static int append(void *text, unsigned char *bytes, size_t size) {
  rh_append(text, "%.*s", (int)size, (const char *)bytes);
  return 1;
}

// libyaml adds the quotes that YAML needs. These are the texts that the reader would take for
// something else without them.
static bool needs_quotes(const char *text) {
  return !*text || !strcmp(text, "~") || !strcasecmp(text, "null") || !strcmp(text, "<<") ||
         strpbrk(text, "()[]{},?:\n");
}

static bool emit_text(yaml_emitter_t *emitter, const char *text, bool is_quoted) {
  // libyaml falls back to quotes where lines cannot stand as they are.
  const yaml_scalar_style_t style = strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                    : is_quoted        ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                                       : YAML_ANY_SCALAR_STYLE;
  yaml_event_t event;
  return yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                      style) &&
         yaml_emitter_emit(emitter, &event);
}

static bool is_left_out(const rh_part *part) {
  const bool is_section =
      part->parent->role == RH_ROLE_ROOT || part->parent->role == RH_ROLE_EXPECT;
  return part->is_removed ||
         (is_section && part->form != RH_SCALAR && !part->first && part->role != RH_ROLE_BLOCK &&
          part->role != RH_ROLE_OPTION && part->role != RH_ROLE_PROGRAMS);
}

static bool takes_one_line(const rh_part *part) {
  if (part->role == RH_ROLE_ARGUMENTS)
    return !rh_part_get(part, "do") && !rh_part_get(part, "branches");
  if (part->role == RH_ROLE_DETAIL)
    return true;
  return part->role == RH_ROLE_OPTION || part->role == RH_ROLE_PARAMETERS ||
         part->role == RH_ROLE_CLIQUE || part->role == RH_ROLE_BUFFER ||
         part->role == RH_ROLE_ASSUMPTIONS || part->role == RH_ROLE_EXPECTATION;
}

static bool emit_part(yaml_emitter_t *emitter, const rh_part *part) {
  if (part->form == RH_NULL)
    return emit_text(emitter, "null", false);
  if (part->form == RH_SCALAR)
    return emit_text(emitter, part->text, needs_quotes(part->text));
  const bool is_map = part->form == RH_MAP;
  const bool is_flow = takes_one_line(part);
  yaml_event_t event;
  bool is_fine = (is_map ? yaml_mapping_start_event_initialize(&event, NULL, NULL, 1,
                                                               is_flow ? YAML_FLOW_MAPPING_STYLE
                                                                       : YAML_ANY_MAPPING_STYLE)
                         : yaml_sequence_start_event_initialize(
                               &event, NULL, NULL, 1,
                               is_flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_ANY_SEQUENCE_STYLE)) &&
                 yaml_emitter_emit(emitter, &event);
  for (size_t place = 0; place <= (part->parent ? 0 : RH_LENGTH(sections)); place++)
    for (const rh_part *item = part->first; is_fine && item; item = item->next)
      is_fine = is_left_out(item) || place_of(item) != place ||
                ((!is_map || emit_text(emitter, item->key, needs_quotes(item->key))) &&
                 emit_part(emitter, item));
  return is_fine &&
         (is_map ? yaml_mapping_end_event_initialize(&event)
                 : yaml_sequence_end_event_initialize(&event)) &&
         yaml_emitter_emit(emitter, &event);
}

rh_status rh_tree_write(const rh_tree *tree, rh_arena *arena, const char **text) {
  if (tree->failed)
    return RH_OUT_OF_MEMORY;
  const rh_part *root = *tree->parts.items;
  rh_string_builder built = {.arena = arena};
  yaml_emitter_t emitter;
  yaml_event_t event;
  if (!yaml_emitter_initialize(&emitter))
    return RH_OUT_OF_MEMORY;
  errno = 0;
  yaml_emitter_set_output(&emitter, append, &built);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, -1);
  const bool is_written = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
                          yaml_emitter_emit(&emitter, &event) &&
                          yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
                          yaml_emitter_emit(&emitter, &event) && emit_part(&emitter, root) &&
                          yaml_document_end_event_initialize(&event, 1) &&
                          yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);
  // Only errno tells why libyaml could not make an event.
  const bool lacked_memory = !is_written && errno == ENOMEM;
  yaml_emitter_delete(&emitter);
  if (lacked_memory)
    return RH_OUT_OF_MEMORY;
  return is_written
             ? rh_string_finish(&built, text)
             : RH_FAIL(RH_INVALID_ARGUMENT, "a text cannot be written as YAML; is it UTF-8?");
}
