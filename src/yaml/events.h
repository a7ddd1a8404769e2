// libyaml's events for a document's source, and its errors in a user's words.
#ifndef RH_YAML_EVENTS_H
#define RH_YAML_EVENTS_H

#include <yaml.h>

#include "yaml/document.h"

typedef struct rh_yaml {
  yaml_parser_t parser;
  const rh_document *document;
  size_t offset; // of the source that libyaml has not yet been given
} rh_yaml;

// If it succeeds, the caller deletes the parser. `yaml` must not move.
rh_status rh_yaml_open(rh_yaml *yaml, const rh_document *document);

// If it succeeds, the caller deletes the event.
rh_status rh_yaml_next(rh_yaml *yaml, yaml_event_t *event);

static inline rh_node rh_place_of(yaml_mark_t mark) {
  return (rh_node){.line = (uint32_t)mark.line + 1, .column = (uint32_t)mark.column + 1};
}

#endif
