#include "cli/options/nccl_tests_flags.h"

rh_status rh_sweep_shape_read(const rh_invocation *cli, rh_sweep_shape *given) {
  const char *collective = rh_option_value(cli, RH_OPT_COLLECTIVE);
  *given = (rh_sweep_shape){0};
  if (collective)
    RH_TRY(rh_benchmark_parse(collective, &given->collective));
  RH_TRY(rh_option_between(cli, RH_OPT_DEVICES, 1, RH_MAX_DEVICES, &given->ranks));
  RH_TRY(rh_option_between(cli, RH_OPT_GPUS_PER_NODE, 1, RH_MAX_DEVICES, &given->gpus_per_node));
  return rh_option_between(cli, RH_OPT_GPUS_PER_THREAD, 1, RH_MAX_DEVICES, &given->gpus_per_thread);
}
