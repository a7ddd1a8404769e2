// Sets of devices, written as ranges: "0-130,132-511".
#ifndef RH_BASE_DEVICE_RANGES_H
#define RH_BASE_DEVICE_RANGES_H

#include "base/text.h"

typedef RH_VECTOR(rh_device_id) rh_device_set;

// Sorts the set and drops repeats. The functions below need that done.
void rh_device_set_sort(rh_device_set *set);

// Appends every range, however many there are.
void rh_append_ranges(rh_string_builder *text, const rh_device_id *ids, size_t count);

// "device 3" or "devices 0-2,5". Past a few ranges it gives the first, the last and the count.
rh_short_string rh_format_devices(const rh_device_set *set);

// The same with another noun, such as "rank".
rh_short_string rh_format_set(const char *noun, const rh_device_set *set);

// Reads what rh_append_ranges wrote.
rh_status rh_device_ranges_parse(rh_arena *arena, const char *text, rh_device_set *set);

#endif
