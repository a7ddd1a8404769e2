#include "store/extrapolation.h"

#include "store/json.h"

rh_scale rh_measured_scale(const json_t *machine) {
  const json_t *measured = json_object_get(machine, "measured");
  return (rh_scale){(int64_t)rh_row_number(measured, "devices"),
                    (int64_t)rh_row_number(measured, "nodes")};
}

rh_scale rh_simulated_scale(const json_t *machine, int64_t devices) {
  const double in_use = rh_row_number(machine, "gpus_in_use");
  const int64_t per_node = (int64_t)(in_use > 0 ? in_use : rh_row_number(machine, "gpus_per_node"));
  return (rh_scale){devices, per_node > 0 ? (devices + per_node - 1) / per_node : 0};
}

bool rh_is_beyond_measured_scale(const json_t *machine, int64_t devices) {
  const rh_scale measured = rh_measured_scale(machine);
  return (measured.devices && devices > measured.devices) ||
         (measured.nodes && rh_simulated_scale(machine, devices).nodes > measured.nodes);
}
