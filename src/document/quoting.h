// Slices, calls, `?:` and group texts all mean something else to YAML. These spot the missing
// quotes.
#ifndef RH_DOCUMENT_QUOTING_H
#define RH_DOCUMENT_QUOTING_H

#include "document/document.h"

#define RH_QUOTE_COMMAS "a value with a comma needs quotes in YAML, as in \"min(a, b)\""
#define RH_QUOTE_GROUPS "groups in braces need quotes in YAML, as in \"{{0,1},{2,3}}\""

// Whether YAML seems to have ended this text at a comma inside brackets.
bool rh_was_cut_at_comma(const rh_node *node);

// The likely fix for a syntax error on a line, counted from 1.
const char *rh_syntax_hint(const rh_document *document, size_t line);

#endif
