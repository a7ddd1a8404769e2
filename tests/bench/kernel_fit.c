// Levenberg-Marquardt steps on the figures' logarithms, with a Cauchy loss for each row.
#include "kernel_fit.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "sim/cost/kernel_cost.h"

#define STEPS 24
#define TOLERANCE 0.04
#define PRIOR_WEIGHT 2.0

static const struct {
  const char *name;
  double prior;
} figures[] = {
    {"gpu.kernel_time", 2000},         {"gpu.memory_efficiency", 0.85},
    {"gpu.cache_speedup", 2},          {"gpu.sustained_clock", 0.85},
    {"matmul.efficiency", 0.85},       {"matmul.load_cost", 60},
    {"matmul.store_cost", 100},        {"matmul.tile_time", 500},
    {"matmul.last_wave", 0.4},         {"matmul.overlap", 3},
    {"matmul.split_time", 3000},       {"f8_matmul.efficiency", 0.8},
    {"f8_matmul.load_cost", 45},       {"f8_matmul.store_cost", 100},
    {"f8_matmul.tile_time", 400},      {"f8_matmul.last_wave", 0.8},
    {"f8_matmul.overlap", 2.5},        {"f8_matmul.edge_cost", 0.3},
    {"f8_matmul.quantize_time", 2000}, {"f8_matmul.quantize_efficiency", 0.7},
    {"attention.latency", 10000},      {"attention.efficiency", 0.85},
    {"attention.tile_time", 2000},     {"attention.last_wave", 0.5},
    {"attention.overlap", 2.5},        {"attention.kv_passes", 1.5},
};

enum {
  COUNT = RH_LENGTH(figures)
};

typedef struct fit {
  const kernel_samples *rows;
  const rh_parameter *free[COUNT];
  double *errors, *other_errors, *slopes; // the last has a row of `rows` for each figure
} fit;

static size_t index_of(const rh_parameter *parameter) {
  size_t i = 0;
  while (i < COUNT && strcmp(figures[i].name, rh_parameter_name(parameter).text) != 0)
    i++;
  return i;
}

bool is_fitted_to_kernels(const rh_parameter *parameter) {
  return index_of(parameter) < COUNT;
}

double kernel_error(const rh_machine *machine, const kernel_sample *row) {
  const rh_operation operation = {RH_THUNK_COMPUTE, .time = RH_NEVER, .shape = row->shape};
  return log(rh_price_kernel(machine, &operation).time / row->time);
}

static double from_prior(const fit *f, const rh_machine *machine, size_t i) {
  return log(rh_parameter_of(machine, f->free[i]) / figures[i].prior);
}

static double loss_of(const fit *f, const rh_machine *machine, double *errors) {
  double loss = 0;
  for (size_t r = 0; r < f->rows->count; r++) {
    errors[r] = kernel_error(machine, &f->rows->items[r]);
    loss += log1p(pow(errors[r] / TOLERANCE, 2));
  }
  for (size_t i = 0; i < COUNT; i++)
    loss += PRIOR_WEIGHT * pow(from_prior(f, machine, i), 2);
  return loss;
}

// The last column is the right-hand side.
typedef double equations[COUNT][COUNT + 1];

static void linearize(const fit *f, const rh_machine *machine, double reach, double tolerance,
                      equations system) {
  const size_t rows = f->rows->count;
  for (size_t i = 0; i < COUNT; i++) {
    rh_machine moved = *machine;
    *rh_parameter_in(&moved, f->free[i]) *= exp(reach);
    for (size_t r = 0; r < rows; r++)
      f->slopes[i * rows + r] = (kernel_error(&moved, &f->rows->items[r]) - f->errors[r]) / reach;
  }
  for (size_t i = 0; i < COUNT; i++) {
    for (size_t j = 0; j <= COUNT; j++) {
      system[i][j] = 0;
      for (size_t r = 0; r < rows; r++)
        system[i][j] += f->slopes[i * rows + r] *
                        (j < COUNT ? f->slopes[j * rows + r] : -f->errors[r]) /
                        (tolerance * tolerance + f->errors[r] * f->errors[r]);
    }
    system[i][i] += PRIOR_WEIGHT;
    system[i][COUNT] -= PRIOR_WEIGHT * from_prior(f, machine, i);
  }
}

static double within_range(const rh_parameter *parameter, double value) {
  return parameter->form == RH_PARAMETER_FRACTION ? fmin(value, 1)
         : parameter->form == RH_PARAMETER_RATIO  ? fmax(value, 1)
                                                  : value;
}

static void take_step(const fit *f, equations given, double damping, rh_machine *machine) {
  equations system;
  memcpy(system, given, sizeof system);
  for (size_t i = 0; i < COUNT; i++) {
    // A figure that the loss pushes past its bound stays there.
    const double pushed =
        rh_parameter_of(machine, f->free[i]) * (system[i][COUNT] > 0 ? 1.001 : 0.999);
    system[i][i] *= within_range(f->free[i], pushed) == pushed ? 1 + damping : 1e9;
  }
  for (size_t i = 0; i < COUNT; i++)
    for (size_t j = 0; j < COUNT; j++) {
      const double factor = system[j][i] / system[i][i];
      for (size_t k = 0; j != i && k <= COUNT; k++)
        system[j][k] -= factor * system[i][k];
    }
  for (size_t i = 0; i < COUNT; i++) {
    double *value = rh_parameter_in(machine, f->free[i]);
    const double step = fmax(-0.7, fmin(1.4 * system[i][COUNT] / system[i][i], 0.7));
    *value = within_range(f->free[i], *value * exp(step));
  }
}

static rh_status fit_all(rh_arena *arena, const kernel_samples *rows, rh_machine *machine) {
  fit f = {rows};
  RH_TRY(RH_NEW(arena, f.errors, rows->count));
  RH_TRY(RH_NEW(arena, f.other_errors, rows->count));
  RH_TRY(RH_NEW(arena, f.slopes, rows->count * COUNT));
  for (size_t i = 0; i < COUNT; i++) {
    f.free[i] = rh_parameters;
    while (f.free[i]->key && index_of(f.free[i]) != i)
      f.free[i]++;
    assert(f.free[i]->key);
    *rh_parameter_in(machine, f.free[i]) = figures[i].prior;
  }
  double loss = loss_of(&f, machine, f.errors);
  double damping = 0.01;
  for (int step = 0; step < STEPS; step++) {
    equations system;
    // The first steps look far, past the ripples that whole tiles and waves make.
    linearize(&f, machine, step < 6 ? 0.05 : 0.01, step < 3 ? 4 * TOLERANCE : TOLERANCE, system);
    for (int attempt = 0; attempt < 5; attempt++) {
      rh_machine moved = *machine;
      take_step(&f, system, damping, &moved);
      if (loss_of(&f, &moved, f.other_errors) < loss) {
        *machine = moved;
        loss = loss_of(&f, machine, f.errors);
        damping /= 4;
        break;
      }
      damping = fmin(damping * 5 + 1e-3, 10);
    }
  }
  return RH_OK;
}

// A window's few keys say little of the rate of long loops, so such rows are judged but not fitted.
rh_status fit_kernels(rh_arena *arena, const kernel_samples *rows, rh_machine *machine) {
  const rh_attention_figures given = machine->attention;
  kernel_samples kept = {0};
  bool has_attention = false;
  for (size_t r = 0; r < rows->count; r++) {
    const bool is_attention = rows->items[r].shape.kind == RH_SHAPE_ATTENTION;
    if (is_attention && rows->items[r].shape.attention.window)
      continue;
    has_attention |= is_attention;
    RH_TRY(RH_PUSH(arena, kept, rows->items[r]));
  }
  RH_TRY(fit_all(arena, &kept, machine));
  if (!has_attention)
    machine->attention = given;
  return RH_OK;
}
