// The cores and memory that this process may use, within its container or its scheduler's job.
#ifndef RH_SWEEP_RESOURCES_H
#define RH_SWEEP_RESOURCES_H

#include <stdint.h>

uint32_t rh_usable_cores(void);
uint64_t rh_available_memory(void);

// What this process holds now, apart from the files that it maps.
uint64_t rh_own_memory(void);

#endif
