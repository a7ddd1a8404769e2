#include "workloads/bench/run_key.h"

#include <math.h>

rh_short_string rh_measured_scenario(const rh_measured_sweep *sweep) {
  return rh_format("%s_perf", rh_benchmarks[sweep->shape.collective].name);
}

static json_t *unless_zero(uint32_t count) {
  return count ? json_integer(count) : NULL;
}

static json_t *in_lower_case(const char *text) {
  return text ? json_string(rh_lower_case(text).text) : NULL;
}

static json_t *parameters_of(const rh_measured_sweep *sweep, const rh_measured_row *row,
                             bool is_in_place) {
  const rh_sweep_method *method = &sweep->method;
  const struct {
    const char *key;
    json_t *value;
  } all[] = {
      {"bytes", json_integer((json_int_t)row->bytes)},
      {"type", json_string(rh_type_name(row->type))},
      {"op", in_lower_case(row->op)},
      {"root", row->root >= 0 ? json_integer(row->root) : NULL},
      {"devices", json_integer(sweep->shape.ranks)},
      {"gpus_per_node", unless_zero(sweep->shape.gpus_per_node)},
      {"gpus_per_thread", unless_zero(sweep->shape.gpus_per_thread)},
      {"algorithm", in_lower_case(sweep->algorithm)},
      {"protocol", in_lower_case(sweep->protocol)},
      {"aggregated", unless_zero(method->aggregated)},
      {"graph_launches", unless_zero(method->graph_launches)},
      {"groups", unless_zero(method->groups)},
      {"blocking", unless_zero(method->is_blocking)},
      {"cpu_time", unless_zero(method->is_cpu_time)},
      {"in_place", unless_zero(is_in_place)},
  };
  json_t *parameters = json_object();
  bool is_whole = parameters != NULL;
  for (size_t i = 0; i < RH_LENGTH(all); i++)
    is_whole &= !all[i].value || json_object_set_new(parameters, all[i].key, all[i].value) == 0;
  if (is_whole)
    return parameters;
  json_decref(parameters);
  return NULL;
}

rh_status rh_measurement_of(const rh_measured_sweep *sweep, const rh_measured_row *row,
                            rh_measurement_record *measurement) {
  const bool is_in_place = isnan(row->out_of_place.time_us) && !isnan(row->in_place.time_us);
  const rh_timing timing = is_in_place ? row->in_place : row->out_of_place;
  const double wrong = row->out_of_place.wrong + row->in_place.wrong;
  // The printed bandwidths have two decimals only. But they are not over a `cputime`, and
  // hypercube's count less than its size.
  const bool is_derived =
      !sweep->method.is_cpu_time && sweep->shape.collective != RH_BENCH_HYPERCUBE;
  const double algbw = (double)row->bytes / timing.time_us / 1000;
  const double factor = rh_benchmark_bus_factor(sweep->shape.collective, sweep->shape.ranks);
  *measurement = (rh_measurement_record){
      .parameters = parameters_of(sweep, row, is_in_place),
      .bytes = row->bytes,
      .time_us = timing.time_us,
      .time_low_us = timing.time_low_us,
      .time_high_us = timing.time_high_us,
      .algbw = is_derived ? algbw : timing.algbw,
      .busbw = is_derived ? algbw * factor : timing.busbw,
      .in_place_us = row->in_place.time_us,
      .wrong = isnan(wrong) ? fmax(row->out_of_place.wrong, row->in_place.wrong) : wrong,
      .iterations = row->calls ? row->calls : sweep->iterations,
  };
  return rh_allocated(measurement->parameters);
}
