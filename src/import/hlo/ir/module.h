// An HLO module as it is written. String views point into its text, and so do the culprits of
// failures.
#ifndef RH_IMPORT_HLO_IR_MODULE_H
#define RH_IMPORT_HLO_IR_MODULE_H

#include "base/text.h"
#include "rehearse/thunk.h"

// `start` is NULL for one that is absent.
typedef struct rh_string_view {
  const char *start;
  const char *end;
} rh_string_view;

typedef struct rh_hlo_shape {
  bool is_tuple;
  rh_type type;
  uint32_t count; // of a tuple's items, or an array's dimensions
  const struct rh_hlo_shape *items;
  const uint64_t *dimensions;
  uint64_t elements; // 0 for a tuple or a token
  double bytes;      // of all its arrays
} rh_hlo_shape;

typedef struct rh_hlo_attribute {
  rh_string_view key;
  rh_string_view value;
} rh_hlo_attribute;

typedef enum rh_hlo_phase {
  RH_HLO_WHOLE,
  RH_HLO_START,
  RH_HLO_UPDATE,
  RH_HLO_DONE,
} rh_hlo_phase;

typedef struct rh_hlo_computation rh_hlo_computation;

typedef struct rh_hlo_instruction {
  const char *place;
  const char *name;
  const char *opcode; // without -start, -update or -done; a send or a recv is a start
  rh_hlo_phase phase;
  uint32_t index;
  uint32_t weight; // in the limit on a module's size: 1, and more for a long text
  rh_hlo_shape shape;
  const rh_hlo_shape *result; // for a start, the part of `shape` that its work yields
  rh_string_view literal;     // of a constant
  uint32_t parameter;
  uint32_t operand_count;
  struct rh_hlo_instruction **operands;
  uint32_t attribute_count;
  const rh_hlo_attribute *attributes;
  uint32_t callee_count; // a while's are its body and its condition
  rh_hlo_computation **callees;
  bool is_collective;
  rh_thunk_kind kind; // of the thunk that a collective becomes

  // From rh_hlo_measure.
  double flops;
  double bytes_demanded; // how much of it its users read
  bool is_fused;         // it is no kernel, but part of its users'
} rh_hlo_instruction;

typedef RH_VECTOR(rh_hlo_instruction *) rh_hlo_instructions;

struct rh_hlo_computation {
  rh_hlo_instructions instructions;
  rh_hlo_instructions parameters; // by number
  rh_hlo_instruction *root;
  uint32_t depth;     // of the calls below it
  double collectives; // its own and its callees'
  double inlined;     // the weight of its instructions, with that of all that they call

  // From rh_hlo_measure. The contractions include those in its fusions.
  double flops;
  double contractions;
  const rh_hlo_instruction *contraction; // the one with most flops, or NULL
};

typedef struct rh_hlo_module {
  const char *name;
  const char *path;
  bool is_scheduled;
  uint32_t replicas; // these two are 0 where the header is silent
  uint32_t partitions;
  RH_VECTOR(rh_hlo_computation *) computations; // callees first
  const rh_hlo_computation *entry;
} rh_hlo_module;

// Reads one module, and leaves `*text` at the next or at the end.
rh_status rh_hlo_parse(rh_arena *arena, const char **text, rh_hlo_module *module);

// Whether `word` is one of `words`, which have spaces between them.
bool rh_is_among(const char *word, const char *words);

static inline bool rh_hlo_is(const rh_hlo_instruction *instruction, const char *opcodes) {
  return rh_is_among(instruction->opcode, opcodes);
}

rh_string_view rh_hlo_attribute_of(const rh_hlo_instruction *instruction, const char *key);

// An entry of frontend_attributes, without its quotes.
rh_string_view rh_hlo_frontend_attribute(const rh_hlo_instruction *instruction, const char *key);

// What follows a key of backend_config, at any depth, up to the end of the attribute.
rh_string_view rh_hlo_setting(const rh_hlo_instruction *instruction, const char *key);

bool rh_string_view_is(rh_string_view excerpt, const char *text);
bool rh_string_view_starts(rh_string_view excerpt, const char *text);

// In any letter case, since a module that was written from Python has `True`.
bool rh_string_view_is_true(rh_string_view excerpt);

// What follows the first `text`, or what comes before the first of `stops`.
rh_string_view rh_string_view_after(rh_string_view excerpt, const char *text);
rh_string_view rh_string_view_until(rh_string_view excerpt, const char *stops);

// Moves past the next whole number, wherever it stands.
bool rh_string_view_next_number(rh_string_view *excerpt, int64_t *number);
int64_t rh_string_view_number(rh_string_view excerpt, int64_t otherwise);

#endif
