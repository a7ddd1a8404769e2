// Builds a new scenario as a tree, which scenario/writer.h turns into text. No call fails: a lack
// of memory is reported once, by the writer.
#ifndef RH_SCENARIO_BUILDER_H
#define RH_SCENARIO_BUILDER_H

#include "scenario/tree.h"

// Starts from a zeroed tree, whose arena the caller frees. The root has `scenario: 1`.
rh_part *rh_tree_begin(rh_tree *tree);

// Appends a text to a map or, with the key "", to a list. The key is copied. Bytes that are not
// UTF-8 become U+FFFD.
rh_part *rh_tree_put(rh_tree *tree, rh_part *parent, const char *key, const char *format, ...)
    RH_PRINTF(4, 5);

// Appends an empty map or list in the same way.
rh_part *rh_tree_put_map(rh_tree *tree, rh_part *parent, const char *key);
rh_part *rh_tree_put_list(rh_tree *tree, rh_part *parent, const char *key);

// Appends a thunk to a list of thunks, and gives the map of its arguments.
rh_part *rh_tree_put_thunk(rh_tree *tree, rh_part *block, const char *kind);

#endif
