// Reads JSON as Python does, into a document whose nodes know their places. YAML 1.1 refuses some
// JSON, such as surrogate pairs and repeated keys, and Jansson keeps no places and refuses NaN.
#ifndef RH_YAML_JSON_H
#define RH_YAML_JSON_H

#include "yaml/document.h"

// As `rh_document_read` and `rh_document_parse`. Of repeated keys the last counts. NUL and half a
// surrogate pair become U+FFFD.
rh_status rh_document_read_json(rh_document *document, const char *path);
rh_status rh_document_parse_json(rh_document *document, const char *path, const char *text,
                                 size_t size);

#endif
