// A job as its logs or dumps show it: ranks, their groups, and each rank's calls.
#ifndef RH_TRACE_TRACE_H
#define RH_TRACE_TRACE_H

#include "base/device_ranges.h"
#include "base/map.h"

typedef enum rh_trace_kind {
  RH_TRACE_ALL_REDUCE, // from here to RH_TRACE_INIT, no rank finishes before all have come
  RH_TRACE_ALL_GATHER,
  RH_TRACE_REDUCE_SCATTER,
  RH_TRACE_BARRIER,
  RH_TRACE_INIT, // making a communicator, which did not end
  RH_TRACE_ALL_TO_ALL,
  RH_TRACE_BROADCAST,
  RH_TRACE_REDUCE,
  RH_TRACE_GATHER,
  RH_TRACE_SCATTER,
  RH_TRACE_UNKNOWN, // a torn line or a new name, which agrees with any call
  RH_TRACE_SEND,
  RH_TRACE_RECV,
  RH_TRACE_KIND_COUNT,
} rh_trace_kind;

enum {
  RH_TRACE_LARGEST_COUNT_BITS = 40,
  RH_TRACE_MOST_UNSEEN = 8000000 // members of all groups that are there only by a group's size
};

// Where counting cannot start at the first call, the last finished one gets this number.
#define RH_TRACE_LAST_FINISHED ((uint64_t)1 << 62)

// What a call asks for. Interned, so it has no padding.
typedef struct rh_call_signature {
  uint64_t count; // of the larger of input and output
  rh_trace_kind kind;
  rh_type type;
  rh_reduction op;
  uint32_t root;      // or peer: a position in the group
  uint32_t is_uneven; // ranks may differ in count
  uint32_t caller;    // the position that a dump's send or receive gives for its own rank
} rh_call_signature;

// A rank's place in a group.
typedef struct rh_trace_member {
  uint32_t rank;
  uint64_t passed; // one more than the number of its last collective, or 0
} rh_trace_member;

// A communicator, or one of PyTorch's process groups.
typedef struct rh_trace_group {
  const char *name;        // "group 3"
  const char *description; // PyTorch's, or NULL
  RH_VECTOR(rh_trace_member) members;
  uint32_t role;      // groups that are used alike, such as all rows of a mesh, have the same
  uint32_t unnamed;   // members that left no trace, and whose ranks are unknown
  uint32_t present;   // members that left one
  bool is_inferred;   // its members are those who use it, and there may be more
  bool is_guessed;    // it may have the wrong members
  bool is_renumbered; // its finished calls may be matched wrongly
  uint64_t overtaken; // a member that has not passed this many missed a call that others finished
  struct rh_trace_member **by_progress; // those that are present, the least advanced first
  struct rh_trace_clique *clique;       // its name in a scenario
} rh_trace_group;

typedef struct rh_trace_call {
  rh_trace_group *group;
  const rh_call_signature *shape;
  const char *site;                    // the user's "file:line", or NULL
  struct rh_matched_call *meeting;     // NULL if it is left out
  struct rh_trace_call *next_in_match; // the next of its meeting
  uint64_t number;                     // in its group, if it is a collective
  uint32_t rank;
  uint32_t position; // of its rank in the group
  uint32_t launch;   // neighbours with the same are one NCCL group
  uint32_t recorded_launch;
  uint32_t stream;
  uint32_t next[2]; // for the replay: the index of the next call on its stream, and in its group
  uint32_t previous[2]; // and of the one before; each plus 1, so that 0 is none
  bool is_finished : 1;
  bool is_started : 1;  // as far as the input says
  bool is_batched : 1;  // in a dump, one of several that were launched together
  bool may_join : 1;    // the input does not say whether it was launched with the call before
  bool has_run : 1;     // the replay started it,
  bool has_retired : 1; // and ended it and all before it
} rh_trace_call;

typedef struct rh_trace_rank {
  const char *path; // NULL if it left nothing that can be read
  const char *host; // or NULL
  RH_VECTOR(rh_trace_call) calls;
  bool is_wrapped;    // its earliest calls were overwritten
  bool is_stale;      // others finished calls that need it, and that it does not show
  bool is_damaged;    // its log has torn calls that could not be placed, or breaks off
  bool has_closed;    // its log shows the end of a communicator
  bool hides_failure; // as in Gloo's dumps, a call that failed looks finished
} rh_trace_rank;

typedef RH_VECTOR(const char *) rh_trace_texts;

typedef struct rh_trace {
  rh_arena *arena;
  bool is_dumps; // or else logs, which do not say what finished
  uint32_t rank_count;
  rh_trace_rank *ranks;
  RH_VECTOR(rh_trace_group *) groups;
  RH_VECTOR(struct rh_matched_call *) meetings;
  rh_map shapes;
  size_t file_count;
  uint64_t unseen;
  bool has_timeout;          // something says that a call timed out
  bool is_partial;           // calls are left out, since their groups could not be rebuilt
  bool is_wrapped;           // on any rank
  bool is_mixed;             // the files are of several jobs
  bool is_cut;               // a log ends in the middle of a line
  const char *first_warning; // of NCCL's or PyTorch's in the logs, with its place
  rh_trace_texts notes;      // what was assumed
  rh_trace_texts unreadable; // "file: place: cause"
} rh_trace;

static inline bool rh_trace_is_transfer(const rh_trace_call *call) {
  return call->shape->kind >= RH_TRACE_SEND;
}

const char *rh_trace_kind_name(rh_trace_kind kind);

rh_status rh_trace_intern(rh_trace *trace, const rh_call_signature *shape,
                          const rh_call_signature **interned);

rh_status rh_trace_note(rh_trace *trace, const char *format, ...) RH_PRINTF(2, 3);

// Adds to the members that nothing shows but a size, which costs the input a few bytes.
rh_status rh_trace_admit_unseen(rh_trace *trace, uint64_t count);

// Lists a file that could not be read, and frees the status. Other failures are passed on.
rh_status rh_trace_skip_unreadable(rh_trace *trace, rh_status status);

// "rank 3" or "ranks 0-2,5", of a sorted set.
rh_short_string rh_format_ranks(const rh_device_set *ranks);

#endif
