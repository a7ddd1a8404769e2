#include "sim/calibration/least_squares.h"

#include <math.h>

#include "sim/machine/parameters.h"

// The errors of neighbouring rows are correlated, so each counts for less than an independent one.
#define ROW_WEIGHT 0.5
#define DIFFERENCE_STEP 1e-5

typedef double matrix[RH_MAX_PARAMETERS][RH_MAX_PARAMETERS];

struct rh_fitter {
  const rh_measurements *rows;
  const rh_machine *prior;
  double tolerance;
  rh_row_plan *plans;
  double *times;
  double *weights;
  double *jacobian; // d log(time) / d log(parameter), by free parameter and then by row
  const rh_parameter *free[RH_MAX_PARAMETERS];
  size_t free_count;
  double gradient[RH_MAX_PARAMETERS];
  matrix hessian;
  matrix cholesky;
};

rh_status rh_fitter_create(rh_arena *arena, const rh_measurements *rows, rh_fitter **fitter) {
  rh_fitter *f;
  RH_TRY(RH_NEW(arena, f, 1));
  f->rows = rows;
  RH_TRY(RH_NEW(arena, f->plans, rows->count));
  RH_TRY(RH_NEW(arena, f->times, rows->count));
  RH_TRY(RH_NEW(arena, f->weights, rows->count));
  RH_TRY(RH_NEW(arena, f->jacobian, rows->count * RH_MAX_PARAMETERS));
  *fitter = f;
  return RH_OK;
}

// A parameter of 0 turns something off, and stays.
static bool is_fitted(const rh_fitter *f, const rh_parameter *parameter) {
  return parameter->spread > 0 && rh_parameter_of(f->prior, parameter) > 0;
}

// The distance is in units of the parameter's spread.
static double prior_distance(const rh_fitter *f, const rh_machine *machine,
                             const rh_parameter *parameter) {
  return log(rh_parameter_of(machine, parameter) / rh_parameter_of(f->prior, parameter)) /
         parameter->spread;
}

// The residual is in units of the tolerance.
static double residual(const rh_fitter *f, size_t row) {
  return log(f->times[row] / f->rows->items[row].time) / f->tolerance;
}

// Leaves the machine's plans and times in the fitter.
static double loss_of(rh_fitter *f, const rh_machine *machine) {
  double loss = 0;
  rh_plan_rows(machine, f->rows, f->plans);
  rh_time_rows(machine, f->rows, f->plans, f->times);
  for (size_t row = 0; row < f->rows->count; row++)
    loss += ROW_WEIGHT * log1p(pow(residual(f, row), 2));
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (is_fitted(f, parameter))
      loss += 2 * log1p(pow(prior_distance(f, machine, parameter), 2) / 4);
  return loss;
}

// The plans stay as they are, since a switch of plan has no slope. Drops the parameters that no row
// depends on and that are at their priors.
static void compute_jacobian(rh_fitter *f, const rh_machine *machine) {
  const size_t rows = f->rows->count;
  size_t kept = 0;
  for (size_t i = 0; i < f->free_count; i++) {
    rh_machine perturbed = *machine;
    double *jacobian = &f->jacobian[kept * rows];
    bool matters = prior_distance(f, machine, f->free[i]) != 0;
    *rh_parameter_in(&perturbed, f->free[i]) *= 1 - DIFFERENCE_STEP;
    rh_time_rows(&perturbed, f->rows, f->plans, jacobian);
    for (size_t row = 0; row < rows; row++) {
      jacobian[row] = (1 - jacobian[row] / f->times[row]) / DIFFERENCE_STEP;
      matters |= fabs(jacobian[row]) > 1e-6;
    }
    if (matters)
      f->free[kept++] = f->free[i];
  }
  f->free_count = kept;
}

// Builds the quadratic that touches the loss here and lies above it, as reweighted least squares
// does.
static void build_normal_equations(rh_fitter *f, const rh_machine *machine) {
  const size_t rows = f->rows->count;
  for (size_t i = 0; i < f->free_count; i++)
    f->gradient[i] = 0;
  for (size_t row = 0; row < rows; row++) {
    const double off = residual(f, row);
    f->weights[row] = 2 * ROW_WEIGHT / (1 + off * off) / (f->tolerance * f->tolerance);
    for (size_t i = 0; i < f->free_count; i++)
      f->gradient[i] += f->weights[row] * off * f->tolerance * f->jacobian[i * rows + row];
  }
  for (size_t i = 0; i < f->free_count; i++) {
    for (size_t j = 0; j <= i; j++) {
      double sum = 0;
      for (size_t row = 0; row < rows; row++)
        sum += f->weights[row] * f->jacobian[i * rows + row] * f->jacobian[j * rows + row];
      f->hessian[i][j] = sum;
    }
    const rh_parameter *parameter = f->free[i];
    const double off = prior_distance(f, machine, parameter);
    const double pull = 1 / (1 + off * off / 4) / parameter->spread;
    f->gradient[i] += pull * off;
    f->hessian[i][i] += pull / parameter->spread;
    // A fraction at its bound of 1 is pinned there, so that the other steps do not assume that it
    // moves.
    if (parameter->form == RH_PARAMETER_FRACTION && rh_parameter_of(machine, parameter) >= 1 &&
        f->gradient[i] < 0)
      f->hessian[i][i] *= 1e9;
  }
}

// Solves for the quadratic's lowest point by Cholesky's method. The priors keep it definite.
static void solve(rh_fitter *f, double damping, double *step) {
  const size_t count = f->free_count;
  for (size_t i = 0; i < count; i++) {
    step[i] = -f->gradient[i];
    for (size_t j = 0; j <= i; j++) {
      double sum = f->hessian[i][j] + (i == j ? damping / pow(f->free[i]->spread, 2) : 0);
      for (size_t k = 0; k < j; k++)
        sum -= f->cholesky[i][k] * f->cholesky[j][k];
      f->cholesky[i][j] = i == j ? sqrt(fmax(sum, 1e-12)) : sum / f->cholesky[j][j];
      step[i] = i == j ? step[i] / f->cholesky[i][i] : step[i] - f->cholesky[i][j] * step[j];
    }
  }
  for (size_t i = count; i-- > 0;) {
    for (size_t j = i + 1; j < count; j++)
      step[i] -= f->cholesky[j][i] * step[j];
    step[i] /= f->cholesky[i][i];
  }
}

// Clamps to what a machine file accepts.
static double bounded(const rh_parameter *parameter, double value) {
  switch (parameter->form) {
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

static rh_machine take_step(rh_fitter *f, const rh_machine *machine, double damping) {
  double step[RH_MAX_PARAMETERS];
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
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (is_fitted(f, parameter))
      f->free[f->free_count++] = parameter;
  rh_lay_out_rows(machine, f->rows, f->plans);
  double loss = loss_of(f, machine);
  double damping = 0.1;
  for (double gain = INFINITY; steps > 0 && gain > 0.01; steps--) {
    compute_jacobian(f, machine);
    build_normal_equations(f, machine);
    for (gain = 0; gain <= 0 && damping < 1e6;) {
      const rh_machine next = take_step(f, machine, damping);
      gain = fmax(loss - loss_of(f, &next), 0);
      damping *= gain > 0 ? 0.25 : 10;
      if (gain > 0)
        *machine = next;
    }
    loss -= gain;
  }
  return loss;
}
