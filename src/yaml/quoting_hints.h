// Slices, calls, `?:` and group texts all mean something else to YAML. These spot the missing
// quotes.
#ifndef RH_YAML_QUOTING_HINTS_H
#define RH_YAML_QUOTING_HINTS_H

#include "yaml/document.h"

#define RH_QUOTE_COMMAS "a value with a comma needs quotes in YAML, as in \"min(a, b)\""
#define RH_QUOTE_GROUPS "groups in braces need quotes in YAML, as in \"{{0,1},{2,3}}\""
#define RH_QUOTE_CHOICES "an expression with ?: needs quotes in YAML, as in \"a ? b : c\""

// Among the items of a [...] or {...}, a text that opens a parenthesis which a later one closes:
// YAML ended it at a comma. NULL if there is none.
const rh_node *rh_find_split_call(const rh_node *const *items, size_t count);

// The likely fix for a syntax error on a line, counted from 1.
const char *rh_syntax_hint(const rh_document *document, size_t line);

#endif
