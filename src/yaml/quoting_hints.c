#include "yaml/quoting_hints.h"

#include <ctype.h>
#include <string.h>

// How many more parentheses a text without quotes opens than it closes.
static int64_t parentheses_left_open(const rh_node *node) {
  int64_t open = 0;
  if (node->form == RH_SCALAR && !node->is_quoted)
    for (const char *at = node->text; *at; at++)
      open += (*at == '(') - (*at == ')');
  return open;
}

const rh_node *rh_find_split_call(const rh_node *const *items, size_t count) {
  const rh_node *opener = NULL;
  for (size_t i = 0; i < count; i++) {
    // In a list, the rest of `min(a, b) ? c : d` reads as a map.
    const bool is_pair = items[i]->form == RH_MAP && items[i]->count == 1;
    const int64_t open = parentheses_left_open(is_pair ? items[i]->items[0] : items[i]);
    if (opener && open < 0)
      return opener;
    if (!opener && open > 0 && !is_pair)
      opener = items[i];
  }
  return NULL;
}

static const char *hint_at(const char *at, char before, bool is_indent) {
  if (*at == '\t' && is_indent)
    return "indent with spaces, not tabs";
  if (rh_starts_with(at, "```"))
    return "remove the Markdown fence around the text";
  if (*at == '?')
    return RH_QUOTE_CHOICES;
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

// JSON writes a character past U+FFFF as two escapes, which libyaml does not join.
static const char *hint_in_quotes(const char *at) {
  return rh_starts_with(at, "\\ud8") || rh_starts_with(at, "\\uD8")
             ? "write the character itself in place of a pair of \\u escapes"
             : NULL;
}

const char *rh_syntax_hint(const rh_document *document, size_t line) {
  const char *at = rh_document_line(document, line);
  bool is_indent = true;
  char quote = '\0';
  for (char before = ' '; !strchr("\r\n", *at) && (quote || *at != '#'); before = *at++) {
    const char *hint = quote ? hint_in_quotes(at) : hint_at(at, before, is_indent);
    if (hint)
      return hint;
    is_indent &= *at == ' ';
    if (*at == quote)
      quote = '\0';
    else if (!quote && (*at == '"' || *at == '\''))
      quote = *at;
  }
  // YAML takes a no-break space for a letter, and so fails only on a later line.
  if (strstr(document->source, "\xc2\xa0"))
    return "the file holds no-break spaces, as text from a web page can; type plain ones";
  return "check the indentation and brackets here and above, and put quotes around a text that "
         "holds ': '";
}
