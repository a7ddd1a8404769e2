// The figures of a machine, as one list for whatever reads, writes or fits them.
#ifndef RH_SIM_MACHINE_PARAMETERS_H
#define RH_SIM_MACHINE_PARAMETERS_H

#include "sim/machine/machine.h"

#define RH_MOST_FIGURES 96
#define RH_LARGEST_FACTOR 1000

typedef enum rh_figure_form {
  RH_FIGURE_COUNT,
  RH_FIGURE_COUNT_OR_ZERO,
  RH_FIGURE_CHOICE,
  RH_FIGURE_RATIO,    // at least 1
  RH_FIGURE_FRACTION, // above 0, and at most 1
  RH_FIGURE_FACTOR,   // from 0 to RH_LARGEST_FACTOR
  RH_FIGURE_SIZE,
  RH_FIGURE_TIME,
  RH_FIGURE_RATE,
  RH_FIGURE_RATE_OR_ZERO,
} rh_figure_form;

typedef struct rh_figure {
  const char *section; // NULL at the top level
  const char *key;
  rh_figure_form form;
  size_t offset;
  // How much it differs among clusters with one kind of GPU, as the standard deviation of its
  // logarithm. Calibration fits those above 0, and holds them to their old values by this.
  double spread;
  const char *const *choices; // up to a NULL
} rh_figure;

// Up to one with no key. Those of one section stand together.
extern const rh_figure rh_figures[];

extern const char *const rh_switch_names[];

static inline double *rh_figure_in(rh_machine *machine, const rh_figure *figure) {
  return (double *)(void *)((char *)machine + figure->offset);
}

static inline double rh_figure_of(const rh_machine *machine, const rh_figure *figure) {
  return *(const double *)(const void *)((const char *)machine + figure->offset);
}

bool rh_figure_opens_section(const rh_figure *figure);
bool rh_figure_closes_section(const rh_figure *figure);

// As in "nic.bandwidth".
rh_phrase rh_figure_name(const rh_figure *figure);

// Its value, as a machine file would give it.
rh_phrase rh_figure_phrase(const rh_machine *machine, const rh_figure *figure);

#endif
