// Keeps the smallest failing scenario so far, and tests the edits that passes make to it.
#ifndef RH_SHRINK_SHRINKER_H
#define RH_SHRINK_SHRINKER_H

#include "base/map.h"
#include "scenario/tree.h"
#include "shrink/same_failure.h"
#include "shrink/shrink.h"

// A scenario with its job and its result. A zeroed one is empty.
typedef struct rh_shrink_candidate {
  rh_scenario scenario;
  uint64_t fingerprint;
  rh_context *context;
  rh_job *job; // NULL if the scenario is refused
  rh_result *result;
} rh_shrink_candidate;

typedef struct rh_shrinker {
  const rh_shrink_options *options;
  const rh_scenario *original;
  rh_status status; // the first failure of the tool itself
  rh_nanoseconds deadline;
  uint64_t steps; // past which a candidate counts as endless
  rh_shrink_candidate best;
  rh_tree view;  // the best's tree, which no one edits
  rh_tree draft; // a copy with the edits since the last rh_shrinker_try, or empty
  rh_arena arena;
  rh_map tried; // since the last success
  uint64_t successes;
  uint64_t runs;
} rh_shrinker;

// Whether time has run out or the shrinker has failed. From then on its functions do nothing.
bool rh_shrinker_is_over(const rh_shrinker *s);

// The draft's copy of a part of the view.
rh_part *rh_shrinker_edit(rh_shrinker *s, const rh_part *part);

// Runs the draft, and makes it the best if it fails alike. Then the view is new, and only the
// indices of its parts before the edit still hold. Either way the draft is emptied.
bool rh_shrinker_try(rh_shrinker *s, rh_shrink_change allowed);

void rh_shrinker_discard(rh_shrinker *s);

// Builds the draft's job, and does not run it.
void rh_shrinker_build(rh_shrinker *s, rh_shrink_candidate *candidate);
void rh_shrink_candidate_free(rh_shrink_candidate *candidate);

// Runs the draft with no deadline, and makes it the first best.
rh_status rh_shrinker_begin(rh_shrinker *s);

// Finds a step limit that the best keeps well within.
void rh_shrinker_fit_steps(rh_shrinker *s);

// Keeps the first failure, and returns whether `status` is RH_OK.
bool rh_shrinker_note(rh_shrinker *s, rh_status status);

void rh_shrinker_free(rh_shrinker *s);

// Each of these passes tries one kind of edit all over the scenario.
void rh_shrink_remove_thunks(rh_shrinker *s);
void rh_shrink_remove_thunk_pairs(rh_shrinker *s);
void rh_shrink_remove_conditions(rh_shrinker *s); // expected buffers, faults and assumptions
void rh_shrink_remove_declarations(rh_shrinker *s);
void rh_shrink_remove_options(rh_shrinker *s);
void rh_shrink_unwrap_blocks(rh_shrinker *s);
void rh_shrink_inline_parameters(rh_shrinker *s);
void rh_shrink_simplify_expressions(rh_shrinker *s);
void rh_shrink_lower_numbers(rh_shrinker *s);
void rh_shrink_remove_device_blocks(rh_shrinker *s); // a quarter of them or more at a time
void rh_shrink_remove_devices(rh_shrinker *s);

#endif
