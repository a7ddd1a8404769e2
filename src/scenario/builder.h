// Builds a new scenario as a tree, which scenario/writer.h turns into text. No call fails: a lack
// of memory is reported once, by the writer.
#ifndef RH_SCENARIO_BUILDER_H
#define RH_SCENARIO_BUILDER_H

#include "base/device_ranges.h"
#include "scenario/tree.h"

// Starts from a zeroed tree, whose arena the caller frees. The root has `scenario: 1`.
rh_part *rh_tree_begin(rh_tree *tree);

// Appends a text to a map or, with the key "", to a list. The key is copied. Bytes that are not
// UTF-8 become U+FFFD.
rh_part *rh_tree_put(rh_tree *tree, rh_part *parent, const char *key, const char *format, ...)
    RH_PRINTF(4, 5);

// The same without copies, for a key and a text that are UTF-8 and outlive the tree.
rh_part *rh_tree_put_kept(rh_tree *tree, rh_part *parent, const char *key, const char *text);

// Appends an empty map or list in the same way.
rh_part *rh_tree_put_map(rh_tree *tree, rh_part *parent, const char *key);
rh_part *rh_tree_put_list(rh_tree *tree, rh_part *parent, const char *key);

// Appends a thunk to a list of thunks, and gives the map of its arguments.
rh_part *rh_tree_put_thunk(rh_tree *tree, rh_part *block, const char *kind);

// The same for a thunk with no argument but `do`, and gives that list.
rh_part *rh_tree_put_block(rh_tree *tree, rh_part *block, const char *kind);

// Sets the comment at the end of a part's line. On the root it adds a line to the file's heading.
void rh_tree_comment(rh_tree *tree, rh_part *part, const char *format, ...) RH_PRINTF(3, 4);

// A list of thunks that is in no scenario, for thunks that several places will share.
rh_part *rh_tree_new_block(rh_tree *tree);

// Appends a part that has the content of `shared`, at the cost of one part. Nothing may be added
// to either afterwards.
rh_part *rh_tree_put_shared(rh_tree *tree, rh_part *parent, const char *key, const rh_part *shared);

// Appends the thunks of the list `shared` for the devices of a sorted set, out of `total`. Unless
// that is all of them, the thunks are in a `sequential` with a condition.
void rh_tree_put_on_devices(rh_tree *tree, rh_part *block, const rh_part *shared,
                            const rh_device_set *devices, uint32_t total);

// A condition that holds where `variable` is in the set. That is sorted, and not empty.
void rh_append_condition(rh_string_builder *text, const char *variable, const rh_device_set *set);

// The same for as many of the first ids as one expression can take, which it returns. The variable
// runs from 0 to below `total`.
size_t rh_append_first_condition(rh_string_builder *text, const char *variable, rh_device_id *ids,
                                 size_t count, uint32_t total);

#endif
