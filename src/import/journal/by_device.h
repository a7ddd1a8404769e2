// Writes a number that differs between devices as a short expression.
#ifndef RH_IMPORT_JOURNAL_BY_DEVICE_H
#define RH_IMPORT_JOURNAL_BY_DEVICE_H

#include "base/text.h"

typedef struct rh_device_value {
  uint32_t device;
  uint64_t value;
} rh_device_value;

// The values are sorted by device, and there is at least one. The expression gives anything for
// other devices. It is in parentheses unless it is a number.
void rh_append_by_device(rh_string_builder *text, const rh_device_value *values, size_t count);

// The same for values of 0 and 1, of which there are both, with no parentheses.
void rh_append_where(rh_string_builder *text, const rh_device_value *values, size_t count);

#endif
