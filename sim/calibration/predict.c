#include "sim/calibration/predict.h"

#include <math.h>
#include <stdlib.h>

#include "sim/cost/collective_cost.h"

void rh_lay_out_rows(const rh_machine *machine, const rh_measurements *rows,
                     rh_row_tuning *tunings) {
  rh_machine used = *machine;
  for (size_t i = 0; i < rows->count; i++) {
    const rh_measurement *row = &rows->items[i];
    used.gpus_per_node = fmax(machine->gpus_per_node, row->gpus_per_node);
    used.gpus_in_use = row->gpus_per_node;
    tunings[i].layout =
        i > 0 && row[-1].ranks == row->ranks && row[-1].gpus_per_node == row->gpus_per_node
            ? tunings[i - 1].layout
            : rh_layout_of(&used, NULL, row->ranks);
  }
}

static bool is_tuned(const rh_measurement *row) {
  return row->ranks > 1 && row->collective.kind != RH_THUNK_SEND;
}

void rh_tune_rows(const rh_machine *machine, const rh_measurements *rows, rh_row_tuning *tunings) {
  rh_machine used = *machine;
  for (size_t i = 0; i < rows->count; i++) {
    const rh_measurement *row = &rows->items[i];
    used.forced.algorithm =
        row->forced.algorithm ? row->forced.algorithm : machine->forced.algorithm;
    used.forced.protocol = row->forced.protocol ? row->forced.protocol : machine->forced.protocol;
    if (is_tuned(row))
      tunings[i].tuning = rh_tune_collective(&used, &tunings[i].layout, &row->collective);
  }
}

static double whole_time(rh_transfer_cost cost) {
  return cost.latency + cost.wire_time;
}

static rh_transfer_cost device_cost(const rh_machine *machine, const rh_measurement *row,
                                    const rh_row_tuning *row_tuning) {
  const rh_layout *layout = &row_tuning->layout;
  const double bytes = row->collective.bytes;
  if (is_tuned(row))
    return rh_tuned_cost(machine, layout, &row->collective, row_tuning->tuning);
  if (row->collective.kind != RH_THUNK_SEND)
    return rh_collective_cost(machine, layout, &row->collective);
  if (row->ranks == 1)
    return rh_message_cost(machine, RH_SCOPE_SELF, bytes);
  const rh_transfer_cost none = {0};
  const rh_transfer_cost near = layout->max_ranks > 1 ? rh_send_cost(machine, false, bytes) : none;
  const rh_transfer_cost far = layout->domains > 1 ? rh_send_cost(machine, true, bytes) : none;
  return whole_time(near) > whole_time(far) ? near : far;
}

static double host_time(rh_machine *used, const rh_measurement *row) {
  const uint64_t peers = row->collective.kind == RH_THUNK_ALL_TO_ALL
                             ? row->ranks
                             : row->collective.kind == RH_THUNK_SEND;
  used->gpus_per_thread = row->gpus_per_thread;
  return rh_launch_cost(used, 2 * peers);
}

void rh_time_rows(const rh_machine *machine, const rh_measurements *rows,
                  const rh_row_tuning *tunings, double *times) {
  rh_machine used = *machine;
  for (size_t i = 0; i < rows->count; i++)
    times[i] = fmax(host_time(&used, &rows->items[i]),
                    whole_time(device_cost(machine, &rows->items[i], &tunings[i])));
}

rh_row_prediction rh_predict_row(const rh_machine *machine, const rh_measurement *row) {
  rh_measurement copy = *row;
  const rh_measurements rows = {&copy, 1};
  rh_machine used = *machine;
  rh_row_tuning tuning = {0};
  rh_lay_out_rows(machine, &rows, &tuning);
  rh_tune_rows(machine, &rows, &tuning);
  const rh_transfer_cost cost = device_cost(machine, row, &tuning);
  const rh_transfer_shape shape = {row->collective.kind, &tuning.layout, rh_wire_share(&cost)};
  const rh_margins own = rh_transfer_margins(machine, shape);
  const double host = host_time(&used, row), device = whole_time(cost);
  return (rh_row_prediction){
      fmax(host, device), fmax(host * machine->range_low[RH_RANGE_HOST], device * (1 - own.below)),
      host > device ? host * machine->range_high[RH_RANGE_HOST] : device * (1 + own.above),
      host > device ? RH_RANGE_HOST : rh_transfer_range_kind(shape)};
}

rh_status rh_predict(rh_arena *arena, const rh_machine *machine, const rh_measurements *rows,
                     double **times) {
  rh_row_tuning *tunings;
  RH_TRY(RH_NEW(arena, tunings, rows->count + 1));
  RH_TRY(RH_NEW(arena, *times, rows->count + 1));
  rh_lay_out_rows(machine, rows, tunings);
  rh_tune_rows(machine, rows, tunings);
  rh_time_rows(machine, rows, tunings, *times);
  return RH_OK;
}

static int compare_doubles(const void *a, const void *b) {
  return RH_ORDER(*(const double *)a, *(const double *)b);
}

double rh_percentile(double *values, size_t count, double share) {
  if (count == 0)
    return NAN;
  qsort(values, count, sizeof *values, compare_doubles);
  const double place = share * (double)(count - 1);
  const double below = values[(size_t)place];
  return below + (place - floor(place)) * (values[(size_t)ceil(place)] - below);
}

rh_status rh_errors_of(const rh_machine *machine, const rh_measurements *rows, double least_bytes,
                       rh_errors *errors) {
  rh_arena arena = {0};
  double *values;
  const rh_status status = rh_predict(&arena, machine, rows, &values);
  if (!rh_failed(status)) {
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++)
      if (rows->items[i].collective.bytes >= least_bytes)
        values[count++] = fabs(values[i] / rows->items[i].time - 1);
    *errors =
        (rh_errors){count, rh_percentile(values, count, 0.5), rh_percentile(values, count, 0.9)};
  }
  rh_arena_free(&arena);
  return status;
}
