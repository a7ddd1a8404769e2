// Writes a scenario as people would: a line for each thunk, clique and buffer.
#ifndef RH_SCENARIO_WRITER_H
#define RH_SCENARIO_WRITER_H

#include "scenario/tree.h"

// Leaves out sections that are empty. The text lives in `arena`. It fails if an edit of the tree
// had no memory.
rh_status rh_tree_write(const rh_tree *tree, rh_arena *arena, const char **text);

#endif
