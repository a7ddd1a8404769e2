// Turns a scenario's tree into text, laid out as people would write it, or straight into a
// scenario.
#ifndef RH_SCENARIO_WRITER_H
#define RH_SCENARIO_WRITER_H

#include "rehearse/scenario.h"
#include "scenario/tree.h"

// Leaves out sections that are empty. The text lives in `arena`. It fails if an edit of the tree
// had no memory.
rh_status rh_tree_write(const rh_tree *tree, rh_arena *arena, const char **text);

// Gives each part the line that rh_tree_write puts it on.
void rh_tree_number_lines(rh_tree *tree);

// A scenario that jobs can be built from, with nothing parsed. It does not point into the tree.
// Each part gets the line that rh_tree_write gives it, and `name` stands for the file in messages.
// Only real backends, which send the text to their workers, and the store need `with_text`.
rh_status rh_tree_to_scenario(rh_tree *tree, const char *name, bool with_text,
                              rh_scenario **scenario);

#endif
