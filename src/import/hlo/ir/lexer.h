// The pieces of HLO's syntax: names, shapes and attributes. Spaces and comments may stand between.
#ifndef RH_IMPORT_HLO_IR_LEXER_H
#define RH_IMPORT_HLO_IR_LEXER_H

#include "import/hlo/ir/module.h"

enum {
  RH_HLO_DEEPEST = 64 // of brackets, of tuples, and of calls
};

typedef struct rh_scanner {
  rh_arena *arena;
  const char *at;
  RH_VECTOR(uint64_t) dimensions;         // of the last array
  RH_VECTOR(rh_hlo_attribute) attributes; // the last list of them
} rh_scanner;

// The next character that counts, at which it stops.
char rh_scan_peek(rh_scanner *s);

// These move past what they find.
bool rh_scan_accept(rh_scanner *s, const char *mark);
bool rh_scan_keyword(rh_scanner *s, const char *word);
rh_status rh_scan_expect(rh_scanner *s, const char *mark);

rh_status rh_scan_refuse(const rh_scanner *s, const char *expected);

// Leaves out a leading %.
rh_status rh_scan_name(rh_scanner *s, const char *what, rh_string_view *name);

// Moves from an opening bracket or quote to just past its partner.
rh_status rh_scan_brackets(rh_scanner *s);

bool rh_scan_is_at_shape(rh_scanner *s);
rh_status rh_scan_shape(rh_scanner *s, rh_hlo_shape *shape);

// Any number of `, key=value`.
rh_status rh_scan_attributes(rh_scanner *s);

#endif
