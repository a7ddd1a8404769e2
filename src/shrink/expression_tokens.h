// Expressions as text: the names, numbers and terms in them. Edits keep the rest as it was typed.
#ifndef RH_SHRINK_EXPRESSION_TOKENS_H
#define RH_SHRINK_EXPRESSION_TOKENS_H

#include "scenario/tree.h"

typedef struct rh_token {
  const char *start;
  size_t length;
} rh_token;

// Gives the text to put in a token's place, or NULL to leave it.
typedef const char *rh_replacer(void *state, rh_token token);

// Whether the part's text is an expression, a slice or a group text.
bool rh_part_has_expression(const rh_part *part);
bool rh_part_is_slice(const rh_part *part);
bool rh_part_is_condition(const rh_part *part);

// Offers each name and number. With `is_slice`, the buffer's name is passed over.
const char *rh_replace_words(rh_tree *tree, const char *text, bool is_slice, rh_replacer *replace,
                             void *state);

// Offers the whole, and then each term: what stands between brackets, commas, `&&`, `||`, `?` and
// `:`. A term that is left is searched for terms of its own.
const char *rh_replace_terms(rh_tree *tree, const char *text, rh_replacer *replace, void *state);

// The length of the term that `text` starts with.
size_t rh_term_length(const char *text);

// Puts `value` in the place of `name` in every expression of a part and of all within it.
void rh_substitute(rh_tree *tree, rh_part *part, const char *name, const char *value);

#endif
