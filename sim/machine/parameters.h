// The figures of a machine, as one list for whatever reads, writes or fits them.
#ifndef RH_SIM_MACHINE_PARAMETERS_H
#define RH_SIM_MACHINE_PARAMETERS_H

#include "sim/machine/machine.h"

#define RH_MOST_FIGURES 96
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
  // How much it differs among clusters with one kind of GPU, as the standard deviation of its
  // logarithm. Calibration fits those above 0, and holds them to their old values by this.
  double spread;
  const char *const *choices; // up to a NULL
} rh_parameter;

// Up to one with no key. Those of one section stand together.
extern const rh_parameter rh_parameters[];

extern const char *const rh_switch_names[];

static inline double *rh_parameter_in(rh_machine *machine, const rh_parameter *figure) {
  return (double *)(void *)((char *)machine + figure->offset);
}

static inline double rh_parameter_of(const rh_machine *machine, const rh_parameter *figure) {
  return *(const double *)(const void *)((const char *)machine + figure->offset);
}

bool rh_parameter_opens_section(const rh_parameter *figure);
bool rh_parameter_closes_section(const rh_parameter *figure);

// As in "nic.bandwidth".
rh_short_string rh_parameter_name(const rh_parameter *figure);

// Its value, as a machine file would give it.
rh_short_string rh_format_parameter(const rh_machine *machine, const rh_parameter *figure);

#endif
