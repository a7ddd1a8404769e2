// A thunk's class says all about its kind: its arguments, its traits, and what it does in each
// phase. The classes themselves are in runtime/thunks.
#ifndef RH_RUNTIME_JOB_THUNK_CLASS_H
#define RH_RUNTIME_JOB_THUNK_CLASS_H

#include "rehearse/backend.h"

typedef enum rh_argument_type {
  RH_ARGUMENT_TEXT,
  RH_ARGUMENT_TEXTS,
  RH_ARGUMENT_PAIRS,
  RH_ARGUMENT_VALUES,
  RH_ARGUMENT_REDUCTION,
  RH_ARGUMENT_MAP,
  RH_ARGUMENT_BLOCK, // this and the next have no field, since rh_thunk_add_block adds them
  RH_ARGUMENT_BRANCHES,
} rh_argument_type;

typedef struct rh_argument {
  const char *key; // in a scenario file
  rh_argument_type type;
  size_t offset; // of its field in rh_thunk_spec; 0 if it has none
  bool is_required;
  rh_access access;                  // if it names slices other than the thunk's `in` and `out`
  const struct rh_argument *members; // of a map: texts, and then one with no key
} rh_argument;

// These fill in an rh_argument, as in `{RH_NEEDS(in)}` or `{"for", RH_FIELD(wait_for)}`.
// clang-format off
#define RH_FIELD(field)                              \
  .type = _Generic((rh_thunk_spec){0}.field,         \
                   const char *: RH_ARGUMENT_TEXT,   \
                   rh_texts: RH_ARGUMENT_TEXTS,      \
                   rh_values_spec: RH_ARGUMENT_VALUES, \
                   rh_reduction: RH_ARGUMENT_REDUCTION), \
  .offset = offsetof(rh_thunk_spec, field)
#define RH_TAKES(field) #field, RH_FIELD(field)
#define RH_NEEDS(field) RH_TAKES(field), .is_required = true
#define RH_TAKES_MAP(field, keys) \
  #field, RH_ARGUMENT_MAP, offsetof(rh_thunk_spec, field), .members = keys
#define RH_NEEDS_BLOCK "do", RH_ARGUMENT_BLOCK, .is_required = true

// Every class's arguments end with these.
#define RH_COMMON_ARGUMENTS \
  {RH_TAKES(when)}, {RH_TAKES(name)}, {RH_TAKES(stream)}, {RH_TAKES(source)}, {0}
#define RH_ARGUMENTS(...) (const rh_argument[]){__VA_ARGS__, RH_COMMON_ARGUMENTS}
// clang-format on

typedef enum rh_thunk_place {
  RH_ON_STREAM,  // it enqueues work on its stream, or waits for it
  RH_ON_HOST,    // the host does it, and the executor records it
  RH_ON_NOTHING, // it only arranges other thunks
} rh_thunk_place;

// An executor's position in one block.
typedef struct rh_frame {
  const rh_thunk *thunk; // NULL past the end
  uint32_t stage;        // how far that thunk has got; 0 at its start
  int64_t times;
} rh_frame;

typedef struct rh_thunk_class {
  const char *name;
  const rh_argument *arguments;

  rh_thunk_place place;
  bool is_kernel;               // it is work that one device does by itself
  bool communicates;            // it is a call of NCCL
  bool is_message;              // between two ranks, and so no collective
  bool is_rooted;               // it has a root
  bool is_routed;               // each rank says for itself where its data goes
  bool is_out_of_place;         // NCCL does it as sends and receives, which have no in-place form
  bool reduces;                 // by its `op`
  bool accumulates;             // it reads its `out` too
  uint32_t algorithms;          // those that NCCL has for it, as `1U << algorithm`
  const char *default_stream;   // NULL takes that of its block
  const char *why_not_in_graph; // NULL if CUDA can capture it, or if the host does it

  // The next two are XLA's first phases. They are the same on all devices, so they run once, as the
  // thunk is added, and declare what each executor then acquires and creates. Either may be NULL.

  // Declares its cliques.
  rh_status (*prepare)(rh_thunk *thunk);

  // Declares its events and any second stream, and reads the arguments of its own.
  rh_status (*initialize)(rh_thunk *thunk, const rh_thunk_spec *spec);

  // Enqueues its work. If it parks the executor or enters a block, it is called again afterwards.
  rh_status (*execute)(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame);
} rh_thunk_class;

#endif
