#include "shrink/expression_tokens.h"

#include <ctype.h>

#include "expression/literal.h"
#include "expression/scope.h"

bool rh_part_has_expression(const rh_part *part) {
  return part->form == RH_SCALAR &&
         !rh_part_is_under(part, "scenario name description machine preset mode split_from type op "
                                 "stream clique label as event for mutex after acquire before");
}

bool rh_part_is_slice(const rh_part *part) {
  return rh_part_is_under(part, "in out buffer input_offsets send_sizes output_offsets recv_sizes");
}

bool rh_part_is_condition(const rh_part *part) {
  return rh_part_is_under(part, "when where");
}

static size_t word_length(const char *text) {
  if (!isdigit((unsigned char)text[*text == '.']))
    return rh_name_length(text);
  const char *end = text;
  rh_status_free(rh_literal_read(&end, &(rh_number){0}));
  while (end > text && end[-1] == ' ')
    end--;
  return (size_t)(end - text);
}

const char *rh_replace_words(rh_tree *tree, const char *text, bool is_slice, rh_replacer *replace,
                             void *state) {
  rh_string_builder built = {.arena = &tree->arena};
  const char *copied = text;
  for (const char *at = is_slice ? text + strcspn(text, "[") : text; *at;) {
    const size_t length = word_length(at);
    const char *other = length ? replace(state, (rh_token){at, length}) : NULL;
    if (other) {
      rh_append(&built, "%.*s%s", (int)(at - copied), copied, other);
      copied = at + length;
    }
    // A mesh has the names of its axes in quotes.
    const char *quote = *at == '\'' ? strchr(at + 1, '\'') : NULL;
    at = quote ? quote + 1 : at + RH_MAX_OF(length, 1);
  }
  if (copied == text)
    return text;
  rh_append(&built, "%s", copied);
  return rh_tree_keep(tree, &built);
}

static size_t separator_length(const char *text) {
  if (*text && strchr(",?:", *text))
    return 1;
  return (*text == '&' || *text == '|') && text[1] == *text ? 2 : 0;
}

size_t rh_term_length(const char *text) {
  const char *at = text;
  for (int depth = 0; *at && (depth || (!separator_length(at) && *at != ')' && *at != ']')); at++)
    depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
  while (at > text && isspace((unsigned char)at[-1]))
    at--;
  return (size_t)(at - text);
}

const char *rh_replace_terms(rh_tree *tree, const char *text, rh_replacer *replace, void *state) {
  const char *whole = replace(state, (rh_token){text, strlen(text)});
  if (whole)
    return whole;
  rh_string_builder built = {.arena = &tree->arena};
  const char *copied = text;
  for (const char *at = text; *at;) {
    at += strspn(at, " \n");
    const size_t length = rh_term_length(at);
    const char *other =
        length && length < strlen(text) ? replace(state, (rh_token){at, length}) : NULL;
    if (other) {
      rh_append(&built, rh_term_length(other) < strlen(other) ? "%.*s(%s)" : "%.*s%s",
                (int)(at - copied), copied, other);
      copied = at += length;
    }
    while (*at && *at != '(' && *at != '[' && !separator_length(at))
      at++;
    at += *at ? RH_MAX_OF(separator_length(at), 1) : 0;
  }
  if (copied == text)
    return text;
  rh_append(&built, "%s", copied);
  return rh_tree_keep(tree, &built);
}

typedef struct substitution {
  const char *name;
  const char *value;
  const char *enclosed; // the value as an operand
} substitution;

static const char *replace_name(void *state, rh_token word) {
  const substitution *s = state;
  return strncmp(word.start, s->name, word.length) == 0 && !s->name[word.length] ? s->enclosed
                                                                                 : NULL;
}

static void substitute(rh_tree *tree, rh_part *part, substitution *s) {
  if (part->role == RH_ROLE_EXPECTATION)
    part->key = rh_replace_words(tree, part->key, true, replace_name, s);
  if (rh_part_has_expression(part)) {
    const char *text = rh_replace_words(tree, part->text, rh_part_is_slice(part), replace_name, s);
    rh_part_set_text(part,
                     text != part->text && strcmp(part->text, s->name) == 0 ? s->value : text);
  }
  const char *variable = part->role == RH_ROLE_ARGUMENTS ? rh_part_get_text(part, "as") : NULL;
  const bool is_hidden = variable && !strcmp(variable, s->name) && !strcmp(part->key, "repeat");
  for (rh_part *item = part->first; item; item = item->next)
    if (!is_hidden || item->role != RH_ROLE_BLOCK)
      substitute(tree, item, s);
}

void rh_substitute(rh_tree *tree, rh_part *part, const char *name, const char *value) {
  const bool is_word = word_length(value) == strlen(value);
  substitute(tree, part,
             &(substitution){name, value, is_word ? value : rh_tree_text(tree, "(%s)", value)});
}
