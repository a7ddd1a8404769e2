// Lists of thunks in which what repeats is a loop.
#ifndef RH_TRACE_TO_SCENARIO_REROLL_LOOPS_H
#define RH_TRACE_TO_SCENARIO_REROLL_LOOPS_H

#include "base/map.h"
#include "base/text.h"

typedef RH_VECTOR(const struct rh_piece *) rh_pieces;

// Interned, so that equal pieces are at one address.
typedef struct rh_piece {
  const char *thunk; // or NULL for a list, which is
  uint64_t times;    // a loop, or with 0 a group
  rh_pieces body;
} rh_piece;

// Start with `{arena}`.
typedef struct rh_folder {
  rh_arena *arena;
  rh_map lists;
} rh_folder;

// The pieces are copied.
rh_status rh_piece_of_list(rh_folder *folder, const rh_piece *const *pieces, size_t count,
                           uint64_t times, const rh_piece **list);

// In place, in time that grows with the length and little faster.
rh_status rh_pieces_fold(rh_folder *folder, rh_pieces *pieces);

void rh_text_add_pieces(rh_text *text, const rh_pieces *pieces, int indent);

#endif
