// A job as its logs, dumps or profiler traces show it: ranks, their groups, and each rank's events.
#ifndef RH_TRACE_TRACE_H
#define RH_TRACE_TRACE_H

#include "base/device_ranges.h"
#include "base/map.h"
#include "trace/event.h"

enum {
  RH_TRACE_LARGEST_COUNT_BITS = 40,
  RH_TRACE_MOST_UNSEEN = 8000000 // members of all groups that are there only by a group's size
};

// Where counting cannot start at the first call, the last finished one gets this sequence number.
#define RH_TRACE_LAST_FINISHED ((uint64_t)1 << 62)

// What one kind of input is called, and what it can show. Each reader defines one.
typedef struct rh_trace_source {
  const char *id;         // "flight-recorder", as in JSON
  const char *name;       // "Flight Recorder dump"
  const char *file_noun;  // "dump"
  const char *group_noun; // "group", which starts the names of a scenario's cliques
  const char *setting;    // what a job sets so that its calls are recorded
  bool has_completion;    // a call that is not shown as finished had not finished
  bool has_times;         // each event has a `timing`
  bool has_stream_edges;  // streams wait for each other only where the events say so
  bool is_snapshot;       // each rank's file is taken at one moment, perhaps while the job runs
  bool is_sparse;         // it shows only the calls that ranks were in, of the ranks that said so
} rh_trace_source;

typedef struct rh_trace_member {
  uint32_t rank;
  uint64_t passed;   // one more than the sequence number of its last collective, or 0
  uint64_t finished; // the same of the last that a count shows to have ended, with no event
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
  uint64_t finished;  // the most that a member has
  rh_trace_member **by_progress;  // those that are present, the least advanced first
  struct rh_trace_clique *clique; // what stands for it in a scenario
} rh_trace_group;

typedef struct rh_trace_rank {
  const char *path;                 // NULL if it left nothing that can be read
  const char *host;                 // or NULL
  const char *doing;                // where its program was, or NULL
  RH_VECTOR(rh_trace_event) events; // in the order of issue
  uint64_t counted;                 // the highest number that a fact gives a call of its
  bool is_wrapped;                  // its earliest calls were overwritten
  bool is_stale;                    // others finished calls that need it, and that it does not show
  bool is_damaged;    // its log has torn calls that could not be placed, or breaks off
  bool has_closed;    // its log shows the end of a communicator
  bool hides_failure; // as in Gloo's dumps, a call that failed looks finished
  bool has_timed_out;
  bool has_gap;         // its record lacks calls at its start or in its middle
  bool is_cut;          // or at its end
  bool breaks_off;      // its own log ends inside a line, which may only be its program's way
  bool is_interleaved;  // its calls alternate with other ranks' in one file
  bool has_only_active; // its dump leaves out the calls that had finished
  bool is_behind;       // its own count shows that it never issued a call that others are in
  bool is_fresh;        // its dump was written just after it issued the call that it is in
} rh_trace_rank;

typedef RH_VECTOR(const char *) rh_trace_texts;

// Start with `{arena, source}`.
typedef struct rh_trace {
  rh_arena *arena;
  const rh_trace_source *source;
  uint32_t rank_count;
  rh_trace_rank *ranks;
  RH_VECTOR(rh_trace_group *) groups;
  RH_VECTOR(struct rh_trace_match *) matches;
  RH_VECTOR(struct rh_fact) facts;     // see evidence.h
  RH_VECTOR(struct rh_trace *) others; // the same job, as other kinds of input show it
  rh_map signatures;
  size_t file_count;
  uint64_t unseen;
  bool has_timeout;          // something says that a call timed out
  bool is_partial;           // calls are left out, since their groups could not be rebuilt
  bool is_wrapped;           // on any rank
  bool mixes_attempts;       // some of its facts may be of an earlier attempt
  bool is_mixed;             // the files are of several jobs
  bool is_cut;               // a log ends in the middle of a line
  bool has_older_dump;       // than one with no entries, by their files' times
  bool predates_dump;        // its logs ended before the calls of one were made
  bool has_lost_lines;       // some text lacks lines, of whichever ranks
  rh_trace_texts notes;      // what was assumed
  rh_trace_texts unreadable; // "file: place: cause"
} rh_trace;

// Returns the global rank at the other end of a send or a receive.
static inline uint32_t rh_event_peer(const rh_trace_event *call) {
  return call->group->members.items[call->signature->root].rank;
}

// Returns NULL if the rank has no events.
static inline const rh_trace_event *rh_last_event(const rh_trace_rank *rank) {
  return rank->events.count ? &rank->events.items[rank->events.count - 1] : NULL;
}

size_t rh_trace_event_count(const rh_trace *trace);

rh_status rh_trace_intern(rh_trace *trace, const rh_call_signature *signature,
                          const rh_call_signature **interned);

rh_status rh_trace_note(rh_trace *trace, const char *format, ...) RH_PRINTF(2, 3);

// Counts members that only a group's size shows against a limit, since a few bytes of input can
// claim a million.
rh_status rh_trace_admit_unseen(rh_trace *trace, uint64_t count);

// Lists a file that could not be read, and frees the status. Other failures are passed on.
rh_status rh_trace_skip_unreadable(rh_trace *trace, rh_status status);

// Gives "rank 3" or "ranks 0-2,5", for a sorted set.
rh_short_string rh_format_ranks(const rh_device_set *ranks);

#endif
