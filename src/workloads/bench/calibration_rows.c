#include "workloads/bench/calibration_rows.h"

#include <math.h>

rh_thunk_kind rh_benchmark_kind(rh_benchmark benchmark) {
  static const rh_thunk_kind kinds[] = {[RH_BENCH_NONE] = RH_THUNK_KIND_COUNT,
                                        [RH_BENCH_ALL_REDUCE] = RH_THUNK_ALL_REDUCE,
                                        [RH_BENCH_ALL_GATHER] = RH_THUNK_ALL_GATHER,
                                        [RH_BENCH_REDUCE_SCATTER] = RH_THUNK_REDUCE_SCATTER,
                                        [RH_BENCH_ALLTOALL] = RH_THUNK_ALL_TO_ALL,
                                        [RH_BENCH_BROADCAST] = RH_THUNK_BROADCAST,
                                        [RH_BENCH_REDUCE] = RH_THUNK_REDUCE,
                                        [RH_BENCH_SENDRECV] = RH_THUNK_SEND};
  return benchmark < RH_LENGTH(kinds) ? kinds[benchmark] : RH_THUNK_KIND_COUNT;
}

static const char *objection(const rh_measured_sweep *sweep, rh_method *forced) {
  if (!sweep->rows.count)
    return "it is left out, since it has no rows";
  if (sweep->clock != RH_CLOCK_GPU)
    return "it is left out, since it was not timed on a GPU for each rank";
  if (rh_benchmark_kind(sweep->shape.collective) == RH_THUNK_KIND_COUNT)
    return "it is left out, since gather, scatter, hypercube and alltoallv are not fitted";
  if (sweep->shape.ranks == 1)
    return "it is left out, since one rank uses no link";
  if (sweep->has_wrong_values)
    return "it is left out, since it gave wrong values";
  if (sweep->may_include_waiting)
    return "it is left out, since its times may include waiting for late ranks";
  if (sweep->method.is_cpu_time)
    return "it is left out, since -C gives the host's time";
  if (sweep->method.groups)
    return "it is left out, since its groups ran side by side";
  if (!rh_succeeds(rh_method_parse(sweep->algorithm, sweep->protocol, forced)))
    return "it is left out, since the simulator lacks the algorithm or protocol that was forced";
  return NULL;
}

rh_status rh_sweep_measurements(rh_arena *arena, const rh_measured_sweep *sweep,
                                rh_measurements *rows, const char **omission) {
  const rh_sweep_shape *shape = &sweep->shape;
  // A graph is launched once for all its calls.
  rh_measurement taken = {{rh_benchmark_kind(shape->collective)},
                          shape->ranks,
                          shape->gpus_per_node,
                          sweep->method.graph_launches ? 0 : shape->gpus_per_thread,
                          .job_gpus_per_node = sweep->job_gpus_per_node};
  *omission = objection(sweep, &taken.forced);
  if (*omission)
    return RH_OK;
  for (size_t i = 0; i < sweep->rows.count; i++) {
    const rh_measured_row *row = &sweep->rows.items[i];
    const rh_timing *half = isnan(row->out_of_place.time_us) ? &row->in_place : &row->out_of_place;
    taken.time = half->time_us * 1e3;
    taken.collective =
        (rh_collective_desc){taken.collective.kind, row->type, RH_SUM, (double)row->bytes};
    // NCCL does an average as a "mulsum".
    if (row->op && !rh_succeeds(rh_reduction_parse(row->op, &taken.collective.op)))
      taken.collective.op = RH_AVG;
    if (row->bytes == 0)
      continue;
    if (!(taken.time >= 1 && taken.time < 1e15) || row->out_of_place.wrong > 0 ||
        row->in_place.wrong > 0)
      *omission = "its rows with wrong values or no time are left out";
    else if ((sweep->method.aggregated || sweep->method.is_blocking) &&
             taken.collective.bytes < RH_LARGE_BYTES)
      *omission = "its rows below 64 MiB are left out, since -m and -z change their times";
    else
      RH_TRY(RH_PUSH(arena, *rows, taken));
  }
  return RH_OK;
}
