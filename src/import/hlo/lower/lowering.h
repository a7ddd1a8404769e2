// Turns instructions into thunks, in the order written and with calls inlined.
#ifndef RH_IMPORT_HLO_LOWER_LOWERING_H
#define RH_IMPORT_HLO_LOWER_LOWERING_H

#include "base/map.h"
#include "import/hlo/analysis/symbolic.h"
#include "import/hlo/lower/thunk_list.h"
#include "import/imported.h"
#include "rehearse/groups.h"

enum {
  RH_HLO_DEEPEST_BLOCK = 24 // each takes up to four of the levels that a scenario may have
};

typedef struct rh_async_op rh_async_op;

// The result of an instruction: an array or a tuple. NULL is a value that takes no memory.
typedef struct rh_hlo_value {
  rh_hlo_array *array;
  rh_async_op *async_op; // the asynchronous work that it stands for
  uint32_t count;
  struct rh_hlo_value **items;
} rh_hlo_value;

// The values of one inlined call of a computation, by the index of the instruction.
typedef struct rh_hlo_frame {
  rh_hlo_value **values;
  const rh_symbolic_value **symbolic;
} rh_hlo_frame;

typedef struct rh_hlo_devices {
  uint32_t replicas;
  uint32_t partitions;
  bool assumes_replicas;
  bool assumes_partitions;
} rh_hlo_devices;

typedef struct rh_lowering {
  rh_arena *arena;
  rh_context *context;
  rh_imported *imported;
  const rh_hlo_module *module;
  const char *place; // of the instruction at hand
  rh_hlo_devices devices;
  rh_thunk_list thunks;
  rh_symbolic_evaluator evaluator;
  rh_tree *tree; // the thunks' own
  rh_part *parameters;
  rh_part *cliques;
  rh_part *buffers;
  rh_string_builder heading; // the comment that opens the file
  rh_map cache;              // of names, parameters, notes and groups, so that each is made once
  RH_VECTOR(rh_async_op *) async_ops; // started in the open blocks
  const char *stream;
  rh_part *loop_variables[RH_HLO_DEEPEST_BLOCK]; // by depth: the `as` of each open loop
  rh_part *loop_variable;                        // that of the innermost, or NULL
  uint32_t depth;                                // of loops and branches
  uint32_t compute_streams;
  uint64_t lists;
} rh_lowering;

// values.c

rh_hlo_value *rh_hlo_value_item(const rh_hlo_value *tuple, int64_t index);
rh_status rh_hlo_value_tuple(rh_lowering *l, uint32_t count, rh_hlo_value **tuple);

// The operands, as a tuple.
rh_status rh_hlo_value_operands(rh_lowering *l, const rh_hlo_frame *frame,
                                const rh_hlo_instruction *each, rh_hlo_value **tuple);

// New arrays for all of `shape`.
rh_status rh_hlo_value_new(rh_lowering *l, const rh_hlo_shape *shape, bool is_constant,
                           rh_hlo_value **made);

typedef struct rh_hlo_leaf {
  const rh_hlo_shape *shape;
  rh_hlo_value *value; // NULL, or with no array, if it takes no memory
} rh_hlo_leaf;

typedef RH_VECTOR(rh_hlo_leaf) rh_hlo_leaves;

rh_status rh_hlo_value_leaves(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value *value,
                              rh_hlo_leaves *leaves);

// Lets the arrays of `later` that were born after `since` take over the memory of their
// counterparts in `earlier`, where those are no longer in use and were born after `earliest`.
void rh_hlo_value_share(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value *earlier,
                        rh_hlo_value *later, uint64_t since, uint64_t earliest);

// A loop or a branch may not run. So in its result this replaces the outputs of asynchronous ops
// that were waited for only inside it.
rh_status rh_hlo_value_detach(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value **value);

// assumptions.c

// Makes a unique name of `stem` and `ending` that expressions can use.
rh_status rh_lowering_name(rh_lowering *l, const char *stem, const char *ending, const char **name);

// Adds a note to the report and to the heading of the scenario, unless it is there already.
rh_status rh_lowering_note(rh_lowering *l, rh_short_string note);

// The parameter for the assumption with this key, which is declared and noted if it is new.
rh_status rh_lowering_assume(rh_lowering *l, rh_key key, const char *stem, const char *ending,
                             double value, rh_short_string why, const char **name);

// computation.c

// Counts work, and refuses a module that is past the limit of work or of the thunks' size.
rh_status rh_lowering_spend(rh_lowering *l, uint64_t work);

rh_status rh_lower_computation(rh_lowering *l, const rh_hlo_computation *computation,
                               rh_hlo_value *arguments, const rh_symbolic_value *symbolic_arguments,
                               rh_hlo_value **result);

// Lowers the work of an instruction, which is the same whether or not it is asynchronous.
rh_status rh_lower_work(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                        rh_hlo_value **result);

// kernels.c, collectives.c, control.c and async.c. Each writes thunks for one instruction.

typedef rh_status rh_lowerer(rh_lowering *l, const rh_hlo_frame *frame,
                             const rh_hlo_instruction *each, rh_hlo_value **result);

rh_lowerer rh_lower_kernel, rh_lower_collective, rh_lower_while, rh_lower_conditional,
    rh_lower_start, rh_lower_done;

// Call it at the end of a loop's body. An op that the body waits for and then starts again stays in
// flight across iterations.
rh_status rh_async_ops_carry(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value *before,
                             rh_hlo_value *after, uint64_t loop_start);

// Adds an async_done for each other op that the block started, from number `first` on.
void rh_async_ops_finish(rh_lowering *l, size_t first);

#endif
