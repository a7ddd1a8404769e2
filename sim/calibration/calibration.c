#include "sim/calibration/calibration.h"

#include <math.h>

#include "sim/calibration/discrete_search.h"
#include "sim/calibration/fitted_ranges.h"

// More rows than these add little information, so they are subsampled.
#define MAX_SEARCHED_ROWS 400
#define MAX_FITTED_ROWS 8000

static uint32_t nodes_of(const rh_measurement *row) {
  return (row->ranks + row->gpus_per_node - 1) / row->gpus_per_node;
}

// A job on several nodes is taken to fill them. One on a single node may have used only a part.
static rh_status set_node_size(const rh_measurements *rows, rh_machine *machine) {
  double gpus = 0;
  machine->measured_devices = machine->measured_nodes = 1;
  for (size_t i = 0; i < rows->count; i++) {
    const rh_measurement *row = &rows->items[i];
    gpus = fmax(gpus, RH_MAX_OF(row->job_gpus_per_node, RH_MIN_OF(row->gpus_per_node, row->ranks)));
    machine->measured_devices = fmax(machine->measured_devices, row->ranks);
    machine->measured_nodes = fmax(machine->measured_nodes, nodes_of(row));
  }
  const bool has_overrides = rh_has_link_overrides(&machine->overrides);
  if (gpus > machine->gpus_per_node && has_overrides)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the runs have %.0f GPUs a node, but the machine lists the NICs or links of "
                   "nodes with %.0f",
                   gpus, machine->gpus_per_node);
  if (has_overrides || (gpus <= machine->gpus_per_node && machine->measured_nodes == 1) ||
      gpus == machine->gpus_per_node)
    return RH_OK;
  machine->nic_count = fmin(machine->nic_count, gpus);
  machine->gpus_per_node = gpus;
  machine->gpus_in_use = 0;
  // Boards of fewer than eight GPUs have no NVSwitch.
  if (gpus < 8 && machine->nodes_per_domain == 1)
    machine->switch_reduction_bandwidth = 0;
  return RH_OK;
}

// Steps by the golden ratio, so that the sample does not alias with the length of a sweep.
static rh_status subsample(rh_arena *arena, const rh_measurements *rows, size_t most,
                           rh_measurements *kept) {
  for (size_t i = 0; i < rows->count; i++)
    if (fmod((double)i * 0.6180339887498949, 1) * (double)rows->count < (double)most)
      RH_TRY(RH_PUSH(arena, *kept, rows->items[i]));
  return RH_OK;
}

// Rounds to four digits. A change of less than half a percent is noise, and is undone.
static void round_parameters(const rh_machine *prior, rh_machine *machine) {
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++) {
    double *value = rh_parameter_in(machine, parameter);
    const double old = rh_parameter_of(prior, parameter);
    if (fabs(*value - old) <= 0.005 * old) {
      *value = old;
      continue;
    }
    // A count or a switch may have become 0.
    const double digits =
        fmin(3 - floor(log10(fmax(*value, 1e-9))), parameter->form == RH_PARAMETER_TIME ? 0 : 9);
    *value = digits > 0 ? round(*value * pow(10, digits)) / pow(10, digits)
                        : round(*value / pow(10, -digits)) * pow(10, -digits);
  }
}

static rh_status fit(rh_arena *arena, const rh_machine *base, const rh_measurements *rows,
                     rh_machine *machine) {
  rh_measurements searched = {0};
  rh_measurements fitted = {0};
  rh_machine prior;
  RH_TRY(subsample(arena, rows, MAX_SEARCHED_ROWS, &searched));
  RH_TRY(subsample(arena, rows, MAX_FITTED_ROWS, &fitted));
  RH_TRY(rh_discrete_search(arena, base, rows, &searched, &prior, machine));
  rh_fitter *fitter;
  rh_parameter_set held;
  RH_TRY(rh_fitter_create(arena, &searched, &fitter));
  rh_fit_fewest(fitter, &prior, RH_FIT_TOLERANCE, machine, &held);
  RH_TRY(rh_fitter_create(arena, &fitted, &fitter));
  rh_fitter_hold(fitter, &held);
  rh_fit(fitter, &prior, RH_FIT_TOLERANCE, 25, machine);
  RH_TRY(rh_fit_ranges(arena, &prior, &held, &searched, machine));
  round_parameters(&prior, machine);
  return RH_OK;
}

rh_status rh_calibrate(const rh_machine *base, const rh_measurements *rows, rh_machine *machine) {
  rh_arena arena = {0};
  rh_machine shaped = *base;
  RH_TRY(set_node_size(rows, &shaped));
  const rh_status status = fit(&arena, &shaped, rows, machine);
  rh_arena_free(&arena);
  return status;
}

rh_status rh_split_for_validation(rh_arena *arena, const rh_measurements *rows,
                                  rh_measurements *training, rh_measurements *validation) {
  for (size_t i = 0; i < rows->count; i++) {
    rh_measurements *part = i % 5 == 2 ? validation : training;
    RH_TRY(RH_PUSH(arena, *part, rows->items[i]));
  }
  return RH_OK;
}
