// A scenario as a tree that can be edited, and whose parts know what they are for.
#ifndef RH_SCENARIO_TREE_H
#define RH_SCENARIO_TREE_H

#include "yaml/fields.h"

typedef enum rh_role {
  RH_ROLE_DETAIL, // anything that has no role of its own
  RH_ROLE_ROOT,
  RH_ROLE_OPTION, // a key of the root, a program, a buffer, a clique or a thunk's arguments
  RH_ROLE_PARAMETERS,
  RH_ROLE_PARAMETER,
  RH_ROLE_REQUIREMENTS,
  RH_ROLE_REQUIREMENT,
  RH_ROLE_CLIQUES,
  RH_ROLE_CLIQUE,
  RH_ROLE_BUFFERS,
  RH_ROLE_BUFFER,
  RH_ROLE_PROGRAMS,
  RH_ROLE_PROGRAM,
  RH_ROLE_BRANCHES,
  RH_ROLE_BLOCK,
  RH_ROLE_THUNK,
  RH_ROLE_ARGUMENTS, // the one child of a thunk, whose key is the thunk's kind
  RH_ROLE_FAULTS,
  RH_ROLE_FAULT,
  RH_ROLE_ASSUMPTIONS,
  RH_ROLE_ASSUMPTION,
  RH_ROLE_EXPECT,
  RH_ROLE_EXPECTATIONS,
  RH_ROLE_EXPECTATION,
  RH_ROLE_COUNT,
} rh_role;

typedef struct rh_part {
  uint8_t role; // an rh_role
  uint8_t form; // an rh_node_form
  bool is_quoted;
  bool is_removed;
  uint32_t index; // among the parts of the tree
  uint32_t line;  // in the user's file
  // Stands as the line of its key, and so tells apart in reports what shares a line or an anchor.
  uint32_t identity;
  const char *key; // "" in a list
  const char *text;
  const char *comment; // NULL, or for the end of its line. The root's lines open the file.
  struct rh_part *parent;
  struct rh_part *first;
  struct rh_part *last;
  struct rh_part *next;
  const struct rh_part *stand_in; // a list whose items take this part's place
} rh_part;

// Running out of memory in an edit is reported once, by rh_tree_finish.
typedef struct rh_tree {
  rh_arena arena;
  RH_VECTOR(rh_part *) parts; // in the file's order, without those added since; the root is first
  rh_part spare;              // takes the place of a part that there was no memory for
  bool failed;
} rh_tree;

// Starts from a zeroed tree, which points at the texts of `root`. Aliases are expanded.
rh_status rh_tree_open(rh_tree *tree, const rh_node *root);

// Builds a tree of its own in `arena`. Equal trees have equal fingerprints.
rh_status rh_tree_finish(const rh_tree *tree, rh_arena *arena, const rh_node **root,
                         uint64_t *fingerprint);

const char *rh_tree_text(rh_tree *tree, const char *format, ...) RH_PRINTF(2, 3);

// The text that `built` holds, which lives in the tree's arena.
const char *rh_tree_keep(rh_tree *tree, const rh_string_builder *built);

// Appends an empty part. `key` is "" in a list.
rh_part *rh_tree_add(rh_tree *tree, rh_part *parent, const char *key, rh_node_form form);

// The part of `map` under `key`, which is added if it is absent.
rh_part *rh_tree_ensure(rh_tree *tree, rh_part *map, const char *key, rh_node_form form);

// Empties a part, and gives it another form.
void rh_part_reset(rh_part *part, rh_node_form form);
void rh_part_set_text(rh_part *part, const char *text);

// These two accept NULL, and give it if the key is absent.
rh_part *rh_part_get(const rh_part *map, const char *key);
const char *rh_part_get_text(const rh_part *map, const char *key);

// The part itself or the nearest one around it that has that role, or NULL.
const rh_part *rh_part_within(const rh_part *part, rh_role role);

// Whether the part, or the lists that it is in, has one of `keys`, which are separated by spaces.
bool rh_part_is_under(const rh_part *part, const char *keys);

#endif
