// Writes a scenario as people would: a line for each thunk, clique and buffer.
#ifndef RH_SHRINK_YAML_TEXT_H
#define RH_SHRINK_YAML_TEXT_H

#include "shrink/sketch.h"

// Leaves out sections that are empty. The text lives in `arena`.
rh_status rh_yaml_text(const rh_part *root, rh_arena *arena, const char **text);

#endif
