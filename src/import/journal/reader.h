// Reads the journal in which the PyTorch adapter lists what one rank did. Both sides come from one
// build, so it has no version. A line is a word and numbers, of which a TEXT is the number of an
// earlier `text` line, counted from 1, or 0 for none:
//
//   text ANYTHING
//   group NAME DESCRIPTION IS_GLOO POSITION (FIRST STRIDE COUNT)...    with the rank's place in it
//   memory BYTES                                                       the most in use so far
//   end RANKS                                                          the script ran to its end
//   doubt|caveat|stuck|failure SOURCE TEXT
//   OP SOURCE STREAM NAME TYPE NUMBER... (STORAGE LOW HIGH WRITES)...
//
// An OP is a kind of thunk, `matmul`, `attention`, or `host` for what the host does itself;
// reader.c has the numbers of each. A reduction's NAME is its operator. The lists of four are the
// bytes that the op uses.
#ifndef RH_IMPORT_JOURNAL_READER_H
#define RH_IMPORT_JOURNAL_READER_H

#include <stdio.h>

#include "base/device_ranges.h"
#include "base/map.h"
#include "rehearse/operation.h"

// The positions in an op's sizes: of a call, of a kernel with no shape, and of attention's flags.
enum {
  RH_SIZE_PEER = 0, // or the root
  RH_SIZE_IN = 1,
  RH_SIZE_OUT = 2,
  RH_SIZE_FLOPS = 0,
  RH_SIZE_BYTES = 1,
  RH_SIZE_TIMES = 2,
  RH_SIZE_CAUSAL = 7,
  RH_SIZE_BACKWARD = 8,
  RH_SIZE_COUNT = 9
};

// It has no padding and its texts are interned, so it can be a key. Texts that it lacks are NULL.
typedef struct rh_journal_op {
  rh_thunk_kind kind;
  rh_shape_kind shape;
  uint32_t group;   // one more than its position among the rank's groups, or 0
  rh_type elements; // of a call
  const char *source;
  const char *stream;
  const char *name;
  const char *type;
  const char *awaited_stream;
  const char *event;
  const struct rh_racing_use *uses;
  const struct rh_journal_op *next; // in the same NCCL group
  uint64_t sizes[RH_SIZE_COUNT];
} rh_journal_op;

typedef struct rh_journal_access {
  uint64_t storage;
  uint64_t low;
  uint64_t high;
  bool writes;
  bool races;
} rh_journal_access;

typedef struct rh_journal_entry {
  rh_journal_op op;
  uint64_t event;
  uint32_t first_access;
  uint32_t access_count;
  bool joins_group; // it is in one NCCL group with the entry before
  bool is_on_host;
  bool is_needless;
} rh_journal_entry;

// All ranks that name a group with the same members share this.
typedef struct rh_journal_group {
  const char *description;
  bool is_gloo;
  rh_device_set members;
} rh_journal_group;

typedef struct rh_membership {
  const rh_journal_group *group;
  uint32_t position;
} rh_membership;

typedef enum rh_remark_kind {
  RH_REMARK_DOUBT,   // a value that was never computed could steer the rank
  RH_REMARK_CAVEAT,  // the way in which the rank was played could itself cause a finding
  RH_REMARK_STUCK,   // the rank ended where it needed a value that nobody sends
  RH_REMARK_FAILURE, // it raised an exception, or died
  RH_REMARK_KIND_COUNT
} rh_remark_kind;

typedef struct rh_remark {
  rh_remark_kind kind;
  const char *source; // or NULL
  const char *text;
} rh_remark;

typedef struct rh_journal {
  RH_VECTOR(rh_journal_entry) entries;
  RH_VECTOR(rh_journal_access) accesses;
  RH_VECTOR(rh_membership) groups;
  RH_VECTOR(rh_remark) remarks;
  uint64_t memory;
  uint32_t world_size; // 0 unless it has an end
} rh_journal;

// What the journals of one job share. Start with `{arena}`.
typedef struct rh_journal_names {
  rh_arena *arena;
  rh_map texts;
  rh_map groups;
} rh_journal_names;

rh_status rh_journal_intern(rh_journal_names *names, const char *text, const char **interned);

// The journal's lists live in `scratch`. A last line that is cut short counts as the end.
rh_status rh_journal_read(rh_journal_names *names, rh_arena *scratch, FILE *file,
                          rh_journal *journal);

#endif
