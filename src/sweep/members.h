// A sweep, and the walk through its members: each scenario with each combination of values.
#ifndef RH_SWEEP_MEMBERS_H
#define RH_SWEEP_MEMBERS_H

#include "backends/run_setup.h"
#include "base/map.h"
#include "sweep/axes.h"

typedef struct rh_sweep {
  rh_paths paths;
  rh_axes axes;
  rh_run_setup setup;                     // what all members share
  const char *schedule;                   // a file that they replay, or NULL
  rh_status (*advise)(rh_result *result); // adds to a result's messages before it is recorded
  void (*on_progress)(double share);
} rh_sweep;

// What one combination of values asks for.
typedef struct rh_combination {
  rh_run_setup setup;
  RH_VECTOR(rh_setting) settings;
  const char *label; // "machine=b200 seed=3": what tells it apart, beside the parameters
} rh_combination;

typedef struct rh_member {
  rh_arena arena;
  uint64_t number;       // in the whole sweep
  size_t file;           // the position in `paths`
  rh_scenario *scenario; // the file's last member owns it
  rh_status unreadable;  // why it has no scenario; such a file is one member
  double position;       // among the file's members, which can be more than an integer holds
  double count;
  bool is_last_of_file;
  rh_combination combination;
} rh_member;

// Start with `{sweep}`.
typedef struct rh_member_walk {
  const rh_sweep *sweep;
  rh_arena arena;
  rh_axes axes; // those of the current file
  rh_member next;
} rh_member_walk;

// The axes that bear on `scenario`, which may be NULL. One that no backend heeds has one value.
rh_status rh_sweep_axes_of(rh_arena *arena, const rh_sweep *sweep, const rh_scenario *scenario,
                           rh_axes *axes);

rh_status rh_combine(rh_arena *arena, const rh_run_setup *shared, const rh_axes *axes,
                     rh_combination *combination);

// It may count too many, since it reads no file.
double rh_sweep_most_members(const rh_sweep *sweep);

// Covers the folder and the files that the sweep reads. False if one of them is no plain file.
bool rh_sweep_digest_inputs(const rh_sweep *sweep, rh_key *digest);

static inline bool rh_member_walk_has_more(const rh_member_walk *walk) {
  return walk->next.file < walk->sweep->paths.count;
}

// The caller releases the members, whatever happens, and uses none after a later one's release.
rh_status rh_member_walk_take(rh_member_walk *walk, rh_member *member);
void rh_member_walk_end(rh_member_walk *walk);
void rh_member_release(rh_member *member);

// Builds the member's job and machine. The caller destroys the context whatever happens.
rh_status rh_member_load(const rh_sweep *sweep, const rh_member *member, rh_context **context,
                         rh_prepared_run *run);

#endif
