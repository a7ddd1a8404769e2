// What a run records of the libraries and hardware that a worker found.
#ifndef RH_WORKERS_ENVIRONMENT_H
#define RH_WORKERS_ENVIRONMENT_H

#include "real/mpi/dynamic_module.h"
#include "real/nccl/driver.h"

// JSON with the objects `versions` and `hardware`. The caller frees it. NULL if memory has run out.
char *rh_environment_of_nccl(const rh_nccl_driver *driver);
char *rh_environment_of_mpi(const rh_mpi *mpi);

#endif
