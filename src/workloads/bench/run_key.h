// The scenario name and the parameters under which a row of a sweep is stored. `bench` and `import`
// share them, so that their runs pair up.
#ifndef RH_WORKLOADS_BENCH_RUN_KEY_H
#define RH_WORKLOADS_BENCH_RUN_KEY_H

#include "import/nccl_tests/nccl_tests.h"
#include "store/measurement.h"

// "all_reduce_perf".
rh_short_string rh_measured_scenario(const rh_measured_sweep *sweep);

// The caller releases its parameters. They leave out what the sweep's shape has as 0.
rh_status rh_measurement_of(const rh_measured_sweep *sweep, const rh_measured_row *row,
                            rh_measurement_record *measurement);

#endif
