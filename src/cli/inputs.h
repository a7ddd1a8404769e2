// The scenario files that operands name, and the parameters that --set gives them.
#ifndef RH_CLI_INPUTS_H
#define RH_CLI_INPUTS_H

#include "cli/command.h"
#include "rehearse/scenario.h"

typedef RH_VECTOR(const char *) rh_words;

bool rh_is_folder(const char *path);
bool rh_is_plain_file(const char *path);

// Whether a file is there that is YAML by its name, or a scenario or a machine by its keys.
bool rh_is_users_document(const char *path);

// Appends the files of a folder, at any depth and in order of name, but for hidden ones.
rh_status rh_find_files(rh_arena *arena, const char *folder, bool (*is_wanted)(const char *path),
                        rh_words *paths);

// Files stay as they are. Folders give their .yaml, .yml and .json files, at any depth and in order
// of name, but for machine files and hidden ones. An operand that gives nothing is reported.
rh_status rh_find_scenarios(rh_invocation *call, rh_words *paths);

// Appends the parts of `text` between commas that no parentheses enclose.
rh_status rh_split_at_commas(rh_arena *arena, const char *text, rh_words *parts);

// One --set, and where a sweep stands in its values.
typedef struct rh_axis {
  const char *name;
  rh_words values;
  size_t at;
} rh_axis;

typedef RH_VECTOR(rh_axis) rh_sweep;

// Refuses a parameter that none of several scenarios has. A single one says so itself.
rh_status rh_sweep_read(rh_invocation *call, const rh_words *paths, rh_sweep *sweep);

// Moves to the next combination of values, the last axis fastest. False after the last.
bool rh_sweep_advance(rh_sweep *sweep);

#endif
