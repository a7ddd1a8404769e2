#include "yaml/emitter.h"

#include <errno.h>
#include <strings.h>

#include "base/utf8.h"

// YAML refuses these, or takes them for the end of a line.
static bool is_unprintable(uint32_t code) {
  return code < ' ' || (code >= 0x7f && code <= 0xa0) || code == 0x2028 || code == 0x2029 ||
         code == 0xfeff || code == 0xfffe || code == 0xffff;
}

static void append_comment(rh_string_builder *text, const char *at, const char *end) {
  rh_append(text, "# ");
  for (int length; at < end; at += length ? length : 1) {
    uint32_t code;
    length = rh_utf8_decode(at, &code);
    if (!length || is_unprintable(code))
      rh_append(text, "\\u%04x", length ? code : 0xfffd);
    else
      rh_append(text, "%.*s", length, at);
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): libyaml fixes the signature.
static int take_output(void *state, unsigned char *bytes, size_t size) {
  rh_emitter *e = state;
  const char *rest = (const char *)bytes;
  const char *end = rest + size;
  for (const char *at = rest; e->comment && at < end; at++) {
    if (*at != '\n' || e->breaks_before_comment-- > 0)
      continue;
    rh_append(&e->text, "%.*s ", (int)(at - rest), rest);
    append_comment(&e->text, e->comment, strchr(e->comment, '\0'));
    e->comment = NULL;
    rest = at;
  }
  rh_append(&e->text, "%.*s", (int)(end - rest), rest);
  return 1;
}

// Only errno tells why libyaml could not make an event.
static void emit(rh_emitter *e, int is_made, yaml_event_t *event) {
  e->lookahead -= e->lookahead > 0;
  if (e->failure && is_made)
    yaml_event_delete(event);
  else if (!e->failure && (!is_made || !yaml_emitter_emit(&e->yaml, event)))
    e->failure = errno == ENOMEM ? RH_RESOURCE_EXHAUSTED : RH_INVALID_ARGUMENT;
}

void rh_emitter_start(rh_emitter *e, rh_arena *arena, const char *heading) {
  yaml_event_t event;
  *e = (rh_emitter){.text.arena = arena};
  for (const char *end; heading && *heading; heading = end + (*end != '\0')) {
    append_comment(&e->text, heading, end = strchrnul(heading, '\n'));
    rh_append(&e->text, "\n");
  }
  if (!yaml_emitter_initialize(&e->yaml))
    e->failure = RH_RESOURCE_EXHAUSTED;
  errno = 0;
  yaml_emitter_set_output(&e->yaml, take_output, e);
  yaml_emitter_set_unicode(&e->yaml, 1);
  yaml_emitter_set_width(&e->yaml, -1);
  emit(e, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event);
  emit(e, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1), &event);
}

rh_status rh_emitter_finish(rh_emitter *e, const char **text) {
  yaml_event_t event;
  // The end of a document flushes it.
  emit(e, yaml_document_end_event_initialize(&event, 1), &event);
  yaml_emitter_delete(&e->yaml);
  if (e->failure == RH_RESOURCE_EXHAUSTED)
    return RH_OUT_OF_MEMORY;
  return e->failure ? RH_FAIL(e->failure, "a text cannot be written as YAML; is it UTF-8?")
                    : rh_string_finish(&e->text, text);
}

static void emit_scalar(rh_emitter *e, const char *text, yaml_scalar_style_t style) {
  yaml_event_t event;
  e->is_after_literal = style == YAML_LITERAL_SCALAR_STYLE;
  emit(e,
       yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1, style),
       &event);
}

// libyaml adds the quotes that YAML needs. These are the texts that our reader would take for
// something else without them.
static bool needs_quotes(const char *text) {
  return !*text || !strcmp(text, "~") || !strcasecmp(text, "null") || !strcmp(text, "<<") ||
         strpbrk(text, "()[]{},?:");
}

// libyaml falls back to quotes where lines cannot stand as they are.
void rh_emit_text(rh_emitter *e, const char *text) {
  emit_scalar(e, text,
              strchr(text, '\n')   ? YAML_LITERAL_SCALAR_STYLE
              : needs_quotes(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                   : YAML_ANY_SCALAR_STYLE);
}

void rh_emit_null(rh_emitter *e) {
  emit_scalar(e, "null", YAML_ANY_SCALAR_STYLE);
}

void rh_emit_entry(rh_emitter *e, const char *key, const char *text) {
  rh_emit_text(e, key);
  rh_emit_text(e, text);
}

void rh_emit_open(rh_emitter *e, rh_node_form form, bool is_flow) {
  const yaml_mapping_style_t map = is_flow ? YAML_FLOW_MAPPING_STYLE : YAML_ANY_MAPPING_STYLE;
  const yaml_sequence_style_t list = is_flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_ANY_SEQUENCE_STYLE;
  yaml_event_t event;
  emit(e,
       form == RH_MAP ? yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, map)
                      : yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, list),
       &event);
  e->lookahead = form == RH_MAP ? 3 : 2;
}

void rh_emit_close(rh_emitter *e, rh_node_form form) {
  yaml_event_t event;
  emit(e,
       form == RH_MAP ? yaml_mapping_end_event_initialize(&event)
                      : yaml_sequence_end_event_initialize(&event),
       &event);
  e->lookahead = 0;
}

// After a text of several lines, a comment would become part of that text.
void rh_emit_comment(rh_emitter *e, const char *comment) {
  if (e->failure || e->is_after_literal || !yaml_emitter_flush(&e->yaml))
    return;
  e->text.failed |= rh_failed(rh_arena_copy_string(e->text.arena, comment, &e->comment));
  // An entry that libyaml still holds back has not begun its line yet.
  e->breaks_before_comment = e->lookahead > 0;
}
