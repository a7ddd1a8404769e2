// Writes scenarios that are correct by construction: all devices make their calls in one order, and
// each access waits for those that it conflicts with. One fault may be planted in between.
#ifndef TESTS_GENERATED_GENERATOR_H
#define TESTS_GENERATED_GENERATOR_H

#include "generated/reference.h"
#include "generated/trial.h"

enum {
  MOST_PROGRAMS = 3,
  FAMILIES = 4, // that one program uses; the first is one group of all devices
  BUFFERS = 4,  // likewise; two each of two types
  STREAMS = 3,
  MOST_TURNS = 3
};

typedef enum arrangement {
  ONE_PROGRAM,
  BY_AFTER,        // they share buffers and cliques
  BY_CLIQUE_LOCKS, // they share cliques and a tally, in one process
  BY_MUTEX,        // they share a tally, and run at once
  ARRANGEMENT_COUNT
} arrangement;

typedef enum fault {
  NO_FAULT,
  SKIPPED_CALL,
  SWAPPED_CALLS,
  SWAPPED_CLIQUES,
  OTHER_COUNT,
  OTHER_TYPE,
  OTHER_OP,
  OTHER_ROOT,
  OTHER_ALGORITHM,
  CROSSED_LABELS,
  MISSING_WAIT,
  MISSING_INIT,
  WRONG_OP_ON_ALL,
  SEND_SEND,
  LOCK_ORDER,
  UNORDERED_PROGRAMS,
  KILL,
  FREEZE,
  FIRST_SEND_BLOCKS,
  FIRST_COLLECTIVE_BLOCKS,
  NEEDS_OVERLAP,
  NEEDS_LONG_QUEUE,
  LOST_CONTRIBUTION, // this and the next have honest twins
  UNDEFINED_OVERLAP,
  FAULT_COUNT
} fault;

// Sets of elements, by buffer.
typedef struct footprint {
  uint32_t reads[BUFFERS];
  uint32_t writes[BUFFERS];
} footprint;

// A loop's body is generated once for each turn, from the same state, and written the first time.
typedef struct progress {
  footprint unseen[STREAMS][STREAMS]; // by the first stream, of the second's work
  uint32_t names;
} progress;

typedef struct generator {
  trial *t;
  fault fault;
  fault twin; // a correct program has the thunks of this fault, but for the mistake
  uint32_t victim;
  bool is_fault_last; // nothing follows it
  bool is_assumed;    // the scenario itself assumes what the fault needs

  uint32_t devices;
  uint32_t programs;
  arrangement arrangement;
  bool are_all_lazy;
  family all_families[MOST_PROGRAMS * FAMILIES];
  buffer all_buffers[MOST_PROGRAMS * BUFFERS];
  rh_string_builder declarations; // of buffers
  rh_string_builder expectations;
  uint32_t checked_elements;
  uint32_t rounded_elements;

  uint32_t program; // that is being written, and its families and buffers
  const family *families;
  buffer *buffers;
  progress progress;
  uint32_t active; // the devices that get here
  uint32_t turn;
  bool is_in_loop;
  bool is_in_graph;
  bool is_muted;
} generator;

#define WRITE(g, ...) ((g)->is_muted ? (void)0 : ADD((g)->t, __VA_ARGS__))

// Set `t`, and `fault` or `twin`.
void generate(generator *g);

// steps.c

extern const char *const stream_names[STREAMS];

// A call is on `on`, or if that is NULL on any of the program's families.
step random_step(generator *g, step_kind kind, const family *on);
footprint footprint_of(const step *s);
bool conflict(const footprint *a, const footprint *b);

// Writes the waits that the step needs, and notes its accesses.
void order_step(generator *g, const step *s);

// Has `waiter` wait for `stream`, in one of the ways that there are.
void order_streams(generator *g, uint32_t waiter, uint32_t stream);

// `more` is further arguments, each after a comma. `when` may be NULL.
void write_step(generator *g, const step *s, const char *when, const char *more);

// Orders it, writes it and applies it to the reference.
void add_step(generator *g, const step *s);

// planting.c

// Before anything is written: makes the scenario one in which the fault is certain.
void suit_fault(generator *g);
bool is_fault_in_every_program(const generator *g);
void plant_fault(generator *g);

// The scenario's `faults` and `assume`, and the buffers that the faults use.
void declare_fault(generator *g);

// That of the fault, or RH_ASSUMPTION_COUNT.
rh_assumption needed_assumption(fault planted);

// twins.c

// Each writes its fault if that is the generator's, and otherwise the honest twin.
void plant_float_reduction(generator *g);
void plant_shared_buffer(generator *g);

#endif
