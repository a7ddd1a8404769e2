// What each thunk does to the buffers, worked out element by element from the format's description.
// It shares no code with the mock.
#ifndef TESTS_GENERATED_REFERENCE_H
#define TESTS_GENERATED_REFERENCE_H

#include <stdbool.h>
#include <stdint.h>

enum {
  MOST_DEVICES = 8,
  LENGTH = 24, // of every buffer
  TYPE_COUNT = 17
};

typedef struct element_type {
  const char *name;
  enum {
    PREDICATE,
    SIGNED,
    UNSIGNED,
    REAL,
    COMPLEX
  } form;
  int bits; // of an integer, or of a float's significand
} element_type;

extern const element_type element_types[TYPE_COUNT];

// A float is followed only while no step can have rounded it.
typedef struct value {
  uint64_t whole; // with the sign extended
  double real;
  double imaginary;
  bool is_rounded;
} value;

typedef struct buffer {
  uint32_t index;
  const element_type *type;
  value values[MOST_DEVICES][LENGTH];
} buffer;

// Its groups are runs of `devices`. Devices past the last run are in no group.
typedef struct family {
  uint32_t index;
  uint32_t devices[MOST_DEVICES];
  uint32_t sizes[MOST_DEVICES];
  uint32_t group_count;
  uint32_t largest;
} family;

typedef enum step_kind {
  ALL_REDUCE,
  REDUCE,
  REDUCE_SCATTER,
  BROADCAST,
  ALL_GATHER,
  ALL_TO_ALL,
  PERMUTE, // to rank + number, where there is one
  RAGGED_ALL_TO_ALL,
  RING, // a group that sends to rank + number, and receives
  PAIR, // a send from the first rank, and its receive on the last
  FILL,
  COPY,
  COMBINE,
  COMPUTE,
  STEP_KIND_COUNT
} step_kind;

typedef enum reduction {
  SUM,
  PROD,
  AVG,
  MIN,
  MAX,
  REDUCTION_COUNT
} reduction;

typedef struct place {
  buffer *buffer;
  uint32_t low;
} place;

typedef struct step {
  step_kind kind;
  const family *family; // NULL for a kernel
  place in;
  place out;
  uint32_t count; // of one block
  reduction op;
  uint32_t number; // the root, modulo the ranks; or the distance; or what varies a fill
  uint32_t stream;
  bool slides; // by one element with each turn of its loop
} step;

value value_of(const element_type *type, int real, int imaginary);

// What one rank sends another, out of a block.
uint32_t ragged_size(const step *s, uint32_t from, uint32_t to);

// `active` is the set of devices that get there.
void reference_apply(step s, uint32_t turn, uint32_t active);

#endif
