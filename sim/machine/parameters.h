// One table of a machine's parameters, for the code that reads, writes or fits them.
#ifndef RH_SIM_MACHINE_PARAMETERS_H
#define RH_SIM_MACHINE_PARAMETERS_H

#include "sim/machine/machine.h"

#define RH_MAX_PARAMETERS 160
#define RH_LARGEST_FACTOR 1000

typedef enum rh_parameter_form {
  RH_PARAMETER_COUNT,
  RH_PARAMETER_COUNT_OR_ZERO,
  RH_PARAMETER_CHOICE,
  RH_PARAMETER_RATIO,    // at least 1
  RH_PARAMETER_FRACTION, // above 0, and at most 1
  RH_PARAMETER_FACTOR,   // from 0 to RH_LARGEST_FACTOR
  RH_PARAMETER_SIZE,
  RH_PARAMETER_TIME,
  RH_PARAMETER_RATE,
  RH_PARAMETER_RATE_OR_ZERO,
} rh_parameter_form;

typedef struct rh_parameter {
  const char *section; // NULL at the top level
  const char *key;
  rh_parameter_form form;
  size_t offset;
  // The standard deviation of its logarithm among clusters with one kind of GPU. Calibration fits
  // the parameters whose spread is above 0, and uses it as the width of their prior.
  double spread;
  const char *const *choices; // ends with NULL
} rh_parameter;

// The table ends with an entry that has no key. The parameters of a section are consecutive.
extern const rh_parameter rh_parameters[];

extern const char *const rh_boolean_names[];

static inline double *rh_parameter_in(rh_machine *machine, const rh_parameter *parameter) {
  return (double *)(void *)((char *)machine + parameter->offset);
}

static inline double rh_parameter_of(const rh_machine *machine, const rh_parameter *parameter) {
  return *(const double *)(const void *)((const char *)machine + parameter->offset);
}

// Such a parameter says how sure a time is, and changes none.
bool rh_parameter_is_range(const rh_parameter *parameter);

bool rh_parameter_opens_section(const rh_parameter *parameter);
bool rh_parameter_closes_section(const rh_parameter *parameter);

// Returns a name such as "nic.bandwidth".
rh_short_string rh_parameter_name(const rh_parameter *parameter);

// Reads the value as a machine file would give it. `constants` may be NULL.
rh_status rh_parameter_parse(const rh_constants *constants, const rh_parameter *parameter,
                             const char *text, double *value);

// Moves the parameters that follow from others, where they were not given themselves.
void rh_machine_follow(rh_machine *machine, double old_nvlink_bandwidth, bool moves_switch,
                       bool moves_nics);

// Formats the value as a machine file would give it.
rh_short_string rh_format_parameter(const rh_machine *machine, const rh_parameter *parameter);

#endif
