// The contents of a buffer as a scenario gives them: an expression, a list, or a list per device.
#ifndef RH_RUNTIME_JOB_VALUES_H
#define RH_RUNTIME_JOB_VALUES_H

#include "cpu/loops/loops.h"
#include "rehearse/assignment.h"
#include "rehearse/operation.h"

typedef struct rh_value_list {
  const rh_expression **items;
  size_t count;
} rh_value_list;

struct rh_values {
  const rh_expression *expression;
  rh_value_list *lists; // if there is no expression
  uint32_t partitions;  // 0 if there is one list for all devices
};

// A zeroed spec gives NULL. The values may use `i` beside `names`.
rh_status rh_values_parse(rh_arena *arena, rh_scope names, const rh_assignment *assignment,
                          const rh_values_spec *spec, const rh_values **values);

// A text of the spec on which to blame a fault of that device's values, or NULL.
const char *rh_values_spec_text(const rh_values_spec *spec, uint32_t flattened_id);

// Working out a value takes about as long as touching this many bytes.
#define RH_COST_OF_VALUE 16

// Walks the values of one region on one device.
typedef struct rh_value_reader {
  const rh_expression *expression;
  const rh_value_list *list;
  uint64_t offset;
  int64_t variables[RH_MAX_VARIABLES];
} rh_value_reader;

// Refuses a list whose length is not the region's.
rh_status rh_value_reader_open(rh_value_reader *reader, const rh_fill *fill,
                               const rh_region *region);

// Whether every element has the same value.
bool rh_value_reader_is_uniform(const rh_value_reader *reader);

// `index` counts from the start of the region.
rh_status rh_value_reader_get(rh_value_reader *reader, uint64_t index, rh_number *number);

// The values from `index` on, unless they have to be read one by one.
bool rh_value_reader_get_batch(rh_value_reader *reader, const rh_loops *loops, uint64_t index,
                               rh_batch *batch);

// Sets `i` among the variables, as reading does.
void rh_value_reader_seek(rh_value_reader *reader, uint64_t index);

#endif
