// The pieces of HLO's syntax: names, shapes and attributes. Spaces and comments may stand between.
#ifndef RH_IMPORT_HLO_IR_LEXER_H
#define RH_IMPORT_HLO_IR_LEXER_H

#include "import/hlo/ir/module.h"

enum {
  RH_HLO_DEEPEST = 64 // of brackets, of tuples, and of calls
};

typedef struct rh_hlo_lexer {
  rh_arena *arena;
  const char *at;
  RH_VECTOR(uint64_t) dimensions;         // of the last array
  RH_VECTOR(rh_hlo_attribute) attributes; // the last list of them
} rh_hlo_lexer;

// Skips spaces and comments, and returns the next character.
char rh_lexer_peek(rh_hlo_lexer *s);

// These move past what they find.
bool rh_lexer_accept(rh_hlo_lexer *s, const char *mark);
bool rh_lexer_keyword(rh_hlo_lexer *s, const char *word);
rh_status rh_lexer_expect(rh_hlo_lexer *s, const char *mark);

rh_status rh_lexer_refuse(const rh_hlo_lexer *s, const char *expected);

// Leaves out a leading %.
rh_status rh_lexer_name(rh_hlo_lexer *s, const char *what, rh_string_view *name);

// Moves from an opening bracket or quote to just past its partner.
rh_status rh_lexer_brackets(rh_hlo_lexer *s);

bool rh_lexer_is_at_shape(rh_hlo_lexer *s);
rh_status rh_lexer_shape(rh_hlo_lexer *s, rh_hlo_shape *shape);

// Any number of `, key=value`.
rh_status rh_lexer_attributes(rh_hlo_lexer *s);

#endif
