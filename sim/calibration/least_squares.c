#include "sim/calibration/least_squares.h"

#include <math.h>

#include "sim/machine/parameters.h"

// Neighbouring rows err alike, so each is worth less than an independent one.
#define ROW_WEIGHT 0.5
#define NUDGE 1e-5

typedef double square[RH_MOST_FIGURES][RH_MOST_FIGURES];

struct rh_fitter {
  const rh_measurements *rows;
  const rh_machine *prior;
  double tolerance;
  rh_row_plan *settings;
  double *times;
  double *weights;
  double *slopes; // for each free figure, of every row's log time by the figure's logarithm
  const rh_parameter *free[RH_MOST_FIGURES];
  size_t free_count;
  double gradient[RH_MOST_FIGURES];
  square curvature;
  square factor;
};

rh_status rh_fitter_create(rh_arena *arena, const rh_measurements *rows, rh_fitter **fitter) {
  rh_fitter *f;
  RH_TRY(RH_NEW(arena, f, 1));
  f->rows = rows;
  RH_TRY(RH_NEW(arena, f->settings, rows->count));
  RH_TRY(RH_NEW(arena, f->times, rows->count));
  RH_TRY(RH_NEW(arena, f->weights, rows->count));
  RH_TRY(RH_NEW(arena, f->slopes, rows->count * RH_MOST_FIGURES));
  *fitter = f;
  return RH_OK;
}

// A figure of 0 turns something off, and stays.
static bool is_fitted(const rh_fitter *f, const rh_parameter *figure) {
  return figure->spread > 0 && rh_parameter_of(f->prior, figure) > 0;
}

// In units of its spread.
static double distance(const rh_fitter *f, const rh_machine *machine, const rh_parameter *figure) {
  return log(rh_parameter_of(machine, figure) / rh_parameter_of(f->prior, figure)) / figure->spread;
}

// In units of the tolerance.
static double miss(const rh_fitter *f, size_t row) {
  return log(f->times[row] / f->rows->items[row].time) / f->tolerance;
}

// Leaves the machine's plans and times in the fitter.
static double loss_of(rh_fitter *f, const rh_machine *machine) {
  double loss = 0;
  rh_plan_rows(machine, f->rows, f->settings);
  rh_time_rows(machine, f->rows, f->settings, f->times);
  for (size_t row = 0; row < f->rows->count; row++)
    loss += ROW_WEIGHT * log1p(pow(miss(f, row), 2));
  for (const rh_parameter *figure = rh_parameters; figure->key; figure++)
    if (is_fitted(f, figure))
      loss += 2 * log1p(pow(distance(f, machine, figure), 2) / 4);
  return loss;
}

// The plans stay as they are, since a switch of plan has no slope. Drops the figures that no row
// depends on and that are at their priors.
static void find_slopes(rh_fitter *f, const rh_machine *machine) {
  const size_t rows = f->rows->count;
  size_t kept = 0;
  for (size_t i = 0; i < f->free_count; i++) {
    rh_machine nudged = *machine;
    double *slopes = &f->slopes[kept * rows];
    bool matters = distance(f, machine, f->free[i]) != 0;
    *rh_parameter_in(&nudged, f->free[i]) *= 1 - NUDGE;
    rh_time_rows(&nudged, f->rows, f->settings, slopes);
    for (size_t row = 0; row < rows; row++) {
      slopes[row] = (1 - slopes[row] / f->times[row]) / NUDGE;
      matters |= fabs(slopes[row]) > 1e-6;
    }
    if (matters)
      f->free[kept++] = f->free[i];
  }
  f->free_count = kept;
}

// The quadratic that touches the loss here and lies above it.
static void approximate(rh_fitter *f, const rh_machine *machine) {
  const size_t rows = f->rows->count;
  for (size_t i = 0; i < f->free_count; i++)
    f->gradient[i] = 0;
  for (size_t row = 0; row < rows; row++) {
    const double off = miss(f, row);
    f->weights[row] = 2 * ROW_WEIGHT / (1 + off * off) / (f->tolerance * f->tolerance);
    for (size_t i = 0; i < f->free_count; i++)
      f->gradient[i] += f->weights[row] * off * f->tolerance * f->slopes[i * rows + row];
  }
  for (size_t i = 0; i < f->free_count; i++) {
    for (size_t j = 0; j <= i; j++) {
      double sum = 0;
      for (size_t row = 0; row < rows; row++)
        sum += f->weights[row] * f->slopes[i * rows + row] * f->slopes[j * rows + row];
      f->curvature[i][j] = sum;
    }
    const rh_parameter *figure = f->free[i];
    const double off = distance(f, machine, figure);
    const double pull = 1 / (1 + off * off / 4) / figure->spread;
    f->gradient[i] += pull * off;
    f->curvature[i][i] += pull / figure->spread;
    // A fraction that presses against 1 is held there, so that the others need not allow for it.
    if (figure->form == RH_PARAMETER_FRACTION && rh_parameter_of(machine, figure) >= 1 &&
        f->gradient[i] < 0)
      f->curvature[i][i] *= 1e9;
  }
}

// Solves for the quadratic's lowest point by Cholesky's method. The priors keep it definite.
static void solve(rh_fitter *f, double damping, double *step) {
  const size_t count = f->free_count;
  for (size_t i = 0; i < count; i++) {
    step[i] = -f->gradient[i];
    for (size_t j = 0; j <= i; j++) {
      double sum = f->curvature[i][j] + (i == j ? damping / pow(f->free[i]->spread, 2) : 0);
      for (size_t k = 0; k < j; k++)
        sum -= f->factor[i][k] * f->factor[j][k];
      f->factor[i][j] = i == j ? sqrt(fmax(sum, 1e-12)) : sum / f->factor[j][j];
      step[i] = i == j ? step[i] / f->factor[i][i] : step[i] - f->factor[i][j] * step[j];
    }
  }
  for (size_t i = count; i-- > 0;) {
    for (size_t j = i + 1; j < count; j++)
      step[i] -= f->factor[j][i] * step[j];
    step[i] /= f->factor[i][i];
  }
}

// Within what a machine file may say.
static double bounded(const rh_parameter *figure, double value) {
  switch (figure->form) {
  case RH_PARAMETER_FRACTION:
    return fmin(fmax(value, 1e-4), 1);
  case RH_PARAMETER_FACTOR:
    return fmin(fmax(value, 1e-4), RH_LARGEST_FACTOR);
  case RH_PARAMETER_TIME:
    return fmin(fmax(value, 1), 1e12);
  default:
    return fmin(fmax(value, 1e5), 1e17);
  }
}

static rh_machine moved(rh_fitter *f, const rh_machine *machine, double damping) {
  double step[RH_MOST_FIGURES];
  rh_machine next = *machine;
  solve(f, damping, step);
  for (size_t i = 0; i < f->free_count; i++) {
    double *value = rh_parameter_in(&next, f->free[i]);
    *value = bounded(f->free[i], *value * exp(fmin(fmax(step[i], -1.5), 1.5)));
  }
  return next;
}

double rh_fit(rh_fitter *f, const rh_machine *prior, double tolerance, int steps,
              rh_machine *machine) {
  f->prior = prior;
  f->tolerance = tolerance;
  f->free_count = 0;
  for (const rh_parameter *figure = rh_parameters; figure->key; figure++)
    if (is_fitted(f, figure))
      f->free[f->free_count++] = figure;
  rh_lay_out(machine, f->rows, f->settings);
  double loss = loss_of(f, machine);
  double damping = 0.1;
  for (double gain = INFINITY; steps > 0 && gain > 0.01; steps--) {
    find_slopes(f, machine);
    approximate(f, machine);
    for (gain = 0; gain <= 0 && damping < 1e6;) {
      const rh_machine next = moved(f, machine, damping);
      gain = fmax(loss - loss_of(f, &next), 0);
      damping *= gain > 0 ? 0.25 : 10;
      if (gain > 0)
        *machine = next;
    }
    loss -= gain;
  }
  return loss;
}
