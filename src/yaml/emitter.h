// Writes one YAML document through libyaml's emitter, and adds the comments that libyaml cannot.
// No call fails: a failure is reported once, by rh_emitter_finish.
#ifndef RH_YAML_EMITTER_H
#define RH_YAML_EMITTER_H

#include <yaml.h>

#include "yaml/document.h"

// It must not be moved between rh_emitter_start and rh_emitter_finish.
typedef struct rh_emitter {
  yaml_emitter_t yaml;
  rh_string_builder text;
  rh_code failure;
  bool is_after_literal;
  // libyaml holds back the start of a collection until it has seen this many more events.
  int lookahead;
  const char *comment; // waits for the end of its line
  int breaks_before_comment;
} rh_emitter;

// Each line of `heading`, which may be NULL, becomes a comment above the document.
void rh_emitter_start(rh_emitter *emitter, rh_arena *arena, const char *heading);

// Always call it. The text lives in the arena.
rh_status rh_emitter_finish(rh_emitter *emitter, const char **text);

// A key or a value in UTF-8, with quotes if it needs them.
void rh_emit_text(rh_emitter *emitter, const char *text);
void rh_emit_null(rh_emitter *emitter);

// A key of a map and its text.
void rh_emit_entry(rh_emitter *emitter, const char *key, const char *text);

// `form` is RH_MAP or RH_LIST. A flow collection takes one line.
void rh_emit_open(rh_emitter *emitter, rh_node_form form, bool is_flow);
void rh_emit_close(rh_emitter *emitter, rh_node_form form);

// Ends the line of the entry just emitted with a comment of any bytes. The entry is one of a block
// collection, and not the document's first.
void rh_emit_comment(rh_emitter *emitter, const char *comment);

#endif
