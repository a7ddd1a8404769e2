// Whether a prediction is for a larger job than its machine's figures were fitted on.
#ifndef RH_STORE_EXTRAPOLATION_H
#define RH_STORE_EXTRAPOLATION_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct rh_scale {
  int64_t devices;
  int64_t nodes;
} rh_scale;

// These take a run's `machine`, which may be NULL. What it does not say is 0, and nothing lies
// beyond that.
rh_scale rh_measured_scale(const json_t *machine);
rh_scale rh_simulated_scale(const json_t *machine, int64_t devices);
bool rh_is_beyond_measured_scale(const json_t *machine, int64_t devices);

#endif
