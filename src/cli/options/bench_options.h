// What the options of `bench` ask for. Their names and defaults are nccl-tests'.
#ifndef RH_CLI_OPTIONS_BENCH_OPTIONS_H
#define RH_CLI_OPTIONS_BENCH_OPTIONS_H

#include "cli/options/run_options.h"
#include "workloads/bench/plan.h"

extern const rh_option rh_bench_options[];

rh_status rh_bench_plan_read(rh_invocation *cli, const rh_mpi *launcher, rh_run_plan *run,
                             rh_bench_plan *plan);

#endif
