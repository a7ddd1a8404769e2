#include "document/quoting.h"

#include <ctype.h>
#include <string.h>

bool rh_was_cut_at_comma(const rh_node *node) {
  if (node->form != RH_SCALAR || node->is_quoted || !node->is_in_flow)
    return false;
  int open = 0;
  for (const char *at = node->text; *at; at++)
    open += (*at == '(') - (*at == ')');
  return open != 0;
}

static const char *hint_at(const char *at, char before, bool is_indent) {
  if (*at == '\t' && is_indent)
    return "indent with spaces, not tabs";
  if (*at == '?')
    return "an expression with ?: needs quotes in YAML, as in \"a ? b : c\"";
  if (*at == '<' && before == ']')
    return "iota groups need quotes in YAML, as in \"[2,4]<=[8]\"";
  if (*at == '[' && (isalnum((unsigned char)before) || before == '_'))
    return "a slice or a mesh needs quotes in YAML, as in \"x[0:4]\"";
  if (*at == '{' && before == '{')
    return RH_QUOTE_GROUPS;
  if (*at == '!' && before == ' ')
    return "a value that starts with ! needs quotes in YAML, as in \"!(a)\"";
  return NULL;
}

const char *rh_syntax_hint(const rh_document *document, size_t line) {
  const char *at = document->source;
  for (; line > 1 && *at; at++)
    line -= *at == '\n';
  bool is_indent = true;
  char quote = '\0';
  for (char before = ' '; *at && *at != '\n' && (quote || *at != '#'); before = *at++) {
    const char *hint = quote ? NULL : hint_at(at, before, is_indent);
    if (hint)
      return hint;
    is_indent &= *at == ' ';
    if (*at == quote)
      quote = '\0';
    else if (!quote && (*at == '"' || *at == '\''))
      quote = *at;
  }
  return "check the indentation, brackets and quotes here and on the lines above";
}
