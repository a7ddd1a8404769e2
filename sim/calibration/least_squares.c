#include "sim/calibration/least_squares.h"

#include <math.h>

#include "sim/machine/parameters.h"

// The errors of neighbouring rows are correlated, so each counts for less than an independent one.
#define ROW_WEIGHT 0.5
#define DIFFERENCE_STEP 1e-5

// A parameter leaves its prior only if that lowers the loss by this much.
#define LEAST_GAIN 0.35

// What NCCL's kernels and real links can do, for the parameters that could otherwise stand in for
// the wrong NICs. A prior beyond its bound moves the bound.
static const struct bound {
  size_t offset;
  double least, most;
} bounds[] = {
    {offsetof(rh_machine, tree.efficiency), 0.7, 1},
    {offsetof(rh_machine, tree.network_efficiency), 0.7, 1},
    {offsetof(rh_machine, tree.hop_factor), 0.7, 1.5},
    {offsetof(rh_machine, tree.forwarding), 0.2, 2},
    {offsetof(rh_machine, tree.branching), 0.4, 2},
    {offsetof(rh_machine, ring.simple_message_factor), 0.7, 1.5},
    {offsetof(rh_machine, protocols[RH_LL128].network_efficiency), 0.5, 1},
    {offsetof(rh_machine, nic_eager_size), 1024, 65536},
};

typedef double matrix[RH_MAX_PARAMETERS][RH_MAX_PARAMETERS];

struct rh_fitter {
  const rh_measurements *rows;
  const rh_machine *prior;
  double tolerance;
  rh_row_tuning *tunings;
  double *times;
  double *weights;
  double *jacobian; // d log(time) / d log(parameter), by free parameter and then by row
  const rh_parameter *free[RH_MAX_PARAMETERS];
  size_t free_count;
  bool has_local_rows; // that stay in one NVLink domain
  const rh_parameter_set *held;
  double gradient[RH_MAX_PARAMETERS];
  matrix hessian;
  matrix cholesky;
};

rh_status rh_fitter_create(rh_arena *arena, const rh_measurements *rows, rh_fitter **fitter) {
  rh_fitter *f;
  RH_TRY(RH_NEW(arena, f, 1));
  f->rows = rows;
  RH_TRY(RH_NEW(arena, f->tunings, rows->count));
  RH_TRY(RH_NEW(arena, f->times, rows->count));
  RH_TRY(RH_NEW(arena, f->weights, rows->count));
  RH_TRY(RH_NEW(arena, f->jacobian, rows->count * RH_MAX_PARAMETERS));
  *fitter = f;
  return RH_OK;
}

// A GPU's time to forward a chunk and a network's time for a message add up in every ring across
// nodes, so only a run that needs no network can tell them apart.
static bool is_hidden(const rh_fitter *f, const rh_parameter *parameter) {
  for (rh_protocol p = RH_LL; !f->has_local_rows && p <= RH_SIMPLE; p++)
    if (parameter->offset ==
        offsetof(rh_machine, protocols[0].fill_time) + p * sizeof(rh_protocol_parameters))
      return true;
  return false;
}

// A parameter of 0 turns something off, and stays.
static bool is_fitted(const rh_fitter *f, const rh_parameter *parameter) {
  return parameter->spread > 0 && rh_parameter_of(f->prior, parameter) > 0 &&
         !(f->held && f->held->has[parameter - rh_parameters]) && !is_hidden(f, parameter);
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

// Leaves the machine's tunings and times in the fitter.
static double loss_of(rh_fitter *f, const rh_machine *machine) {
  double loss = 0;
  rh_tune_rows(machine, f->rows, f->tunings);
  rh_time_rows(machine, f->rows, f->tunings, f->times);
  for (size_t row = 0; row < f->rows->count; row++)
    loss += ROW_WEIGHT * log1p(pow(residual(f, row), 2));
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (is_fitted(f, parameter))
      loss += 2 * log1p(pow(prior_distance(f, machine, parameter), 2) / 4);
  return loss;
}

// The tunings stay as they are, since a switch of tuning has no slope. Drops the parameters that no
// row depends on and that are at their priors.
static void compute_jacobian(rh_fitter *f, const rh_machine *machine) {
  const size_t rows = f->rows->count;
  size_t kept = 0;
  for (size_t i = 0; i < f->free_count; i++) {
    rh_machine perturbed = *machine;
    double *jacobian = &f->jacobian[kept * rows];
    bool matters = prior_distance(f, machine, f->free[i]) != 0;
    *rh_parameter_in(&perturbed, f->free[i]) *= 1 - DIFFERENCE_STEP;
    rh_time_rows(&perturbed, f->rows, f->tunings, jacobian);
    for (size_t row = 0; row < rows; row++) {
      jacobian[row] = (1 - jacobian[row] / f->times[row]) / DIFFERENCE_STEP;
      matters |= fabs(jacobian[row]) > 1e-6;
    }
    if (matters)
      f->free[kept++] = f->free[i];
  }
  f->free_count = kept;
}

// Clamps to the parameter's bounds, or else to what a machine file accepts.
static double bounded(const rh_fitter *f, const rh_parameter *parameter, double value) {
  const double prior = rh_parameter_of(f->prior, parameter);
  for (const struct bound *bound = bounds; bound < bounds + RH_LENGTH(bounds); bound++)
    if (bound->offset == parameter->offset)
      return fmin(fmax(value, fmin(bound->least, prior)), fmax(bound->most, prior));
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
    // A parameter at a bound is pinned there, so that the other steps do not assume that it moves.
    const double value = rh_parameter_of(machine, parameter);
    if (bounded(f, parameter, value * (f->gradient[i] < 0 ? 1.01 : 0.99)) == value)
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

static rh_machine take_step(rh_fitter *f, const rh_machine *machine, double damping) {
  double step[RH_MAX_PARAMETERS];
  rh_machine next = *machine;
  solve(f, damping, step);
  for (size_t i = 0; i < f->free_count; i++) {
    double *value = rh_parameter_in(&next, f->free[i]);
    *value = bounded(f, f->free[i], *value * exp(fmin(fmax(step[i], -1.5), 1.5)));
  }
  return next;
}

double rh_fit(rh_fitter *f, const rh_machine *prior, double tolerance, int steps,
              rh_machine *machine) {
  f->prior = prior;
  f->tolerance = tolerance;
  f->free_count = 0;
  f->has_local_rows = false;
  rh_lay_out_rows(machine, f->rows, f->tunings);
  for (size_t row = 0; row < f->rows->count; row++)
    f->has_local_rows |= f->tunings[row].layout.domains == 1;
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (is_fitted(f, parameter))
      f->free[f->free_count++] = parameter;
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

void rh_fitter_hold(rh_fitter *f, const rh_parameter_set *held) {
  f->held = held;
}

// What the quadratic says that the loss would rise by, if that parameter went back to its prior and
// the others made up for it. It needs the Cholesky factor.
static double cost_of_holding(const rh_fitter *f, const rh_machine *machine, size_t index) {
  double column[RH_MAX_PARAMETERS];
  double variance = 0;
  for (size_t i = index; i < f->free_count; i++) {
    column[i] = i == index;
    for (size_t j = index; j < i; j++)
      column[i] -= f->cholesky[i][j] * column[j];
    column[i] /= f->cholesky[i][i];
    variance += column[i] * column[i];
  }
  const rh_parameter *parameter = f->free[index];
  const double distance = prior_distance(f, machine, parameter) * parameter->spread;
  return distance * distance / variance / 2;
}

// Returns NULL if every parameter that has not been tried is plainly needed.
static const rh_parameter *least_needed(rh_fitter *f, const rh_machine *machine,
                                        const rh_parameter_set *tried) {
  double step[RH_MAX_PARAMETERS];
  const rh_parameter *found = NULL;
  double least = 4 * LEAST_GAIN;
  compute_jacobian(f, machine);
  build_normal_equations(f, machine);
  solve(f, 0, step);
  for (size_t i = 0; i < f->free_count; i++) {
    const double cost = cost_of_holding(f, machine, i);
    if (cost < least && !tried->has[f->free[i] - rh_parameters]) {
      least = cost;
      found = f->free[i];
    }
  }
  return found;
}

void rh_fit_fewest(rh_fitter *f, const rh_machine *prior, double tolerance, rh_machine *machine,
                   rh_parameter_set *held) {
  rh_parameter_set tried = *held = (rh_parameter_set){0};
  rh_fitter_hold(f, held);
  for (;;) {
    const double loss = rh_fit(f, prior, tolerance, 0, machine);
    const rh_parameter *parameter = least_needed(f, machine, &tried);
    if (!parameter)
      return;
    const ptrdiff_t index = parameter - rh_parameters;
    rh_machine simpler = *machine;
    *rh_parameter_in(&simpler, parameter) = rh_parameter_of(prior, parameter);
    tried.has[index] = held->has[index] = true;
    held->has[index] = rh_fit(f, prior, tolerance, 6, &simpler) < loss + LEAST_GAIN;
    if (held->has[index])
      *machine = simpler;
  }
}
