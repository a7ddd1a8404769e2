// The names that an expression may use.
#ifndef RH_EXPRESSION_SCOPE_H
#define RH_EXPRESSION_SCOPE_H

#include "base/map.h"
#include "base/number.h"

// Positions in the array of values that an expression is evaluated with.
typedef enum rh_variable {
  RH_VARIABLE_DEVICE,
  RH_VARIABLE_REPLICA,
  RH_VARIABLE_PARTITION,
  RH_VARIABLE_RANK,
  RH_VARIABLE_RANKS,
  RH_VARIABLE_INDEX,
  RH_VARIABLE_LOOPS, // the outermost loop's; inner ones follow
} rh_variable;

// Sets of variables. One bit stands for all loops.
enum {
  RH_BY_DEVICE = 1 << RH_VARIABLE_DEVICE | 1 << RH_VARIABLE_REPLICA | 1 << RH_VARIABLE_PARTITION,
  RH_BY_RANK = 1 << RH_VARIABLE_RANK | 1 << RH_VARIABLE_RANKS,
  RH_BY_INDEX = 1 << RH_VARIABLE_INDEX,
  RH_BY_LOOP = 1 << RH_VARIABLE_LOOPS,
};

typedef struct rh_constant {
  const char *name;
  rh_number value;
  bool is_set;     // from outside its scenario
  bool is_derived; // from other parameters, by its scenario
} rh_constant;

typedef struct rh_constants {
  rh_map by_name;
  RH_VECTOR(const rh_constant *) all;
  rh_map definitions; // by name: the text of an expression, which is parsed wherever it is named
} rh_constants;

typedef struct rh_loop {
  const char *name; // or NULL
  uint32_t variable;
  const struct rh_loop *outer;
} rh_loop;

// Inner loops shadow outer ones, loops shadow constants, and constants shadow what is built in.
typedef struct rh_scope {
  const rh_constants *constants; // or NULL
  const rh_loop *loop;
  uint32_t variables; // the built-in ones that have a value here
  bool *loops_read;   // or NULL; by variable, set for each loop that an expression names
} rh_scope;

typedef struct rh_resolved_name {
  const char *definition; // if not NULL, the rest is unset
  bool is_constant;
  rh_number value;
  uint32_t variable;
} rh_resolved_name;

// The length of the name that `text` starts with, or 0.
size_t rh_name_length(const char *text);

// Finds the next constant that an expression's text names, and moves `*text` past it. Returns NULL
// after the last.
const rh_constant *rh_next_constant(const rh_constants *constants, const char **text);

// Refuses a name that expressions could not spell.
rh_status rh_name_check(const char *name);

// Looks up the first `length` characters of `text`.
rh_status rh_scope_find(const rh_scope *names, const char *text, size_t length,
                        rh_resolved_name *meaning);

// Returns NULL if there is none of that name.
rh_constant *rh_constants_find(const rh_constants *constants, const char *name);

bool rh_constants_have(const rh_constants *constants, const char *name);
rh_status rh_constants_add(rh_constants *constants, rh_arena *arena, const char *name,
                           rh_number value);

// Gives a name to an expression that may use variables. Both texts are copied.
rh_status rh_constants_define(rh_constants *constants, rh_arena *arena, const char *name,
                              const char *text);

#endif
