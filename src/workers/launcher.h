// Tells from the environment which launcher started this process, and whether to join its job.
#ifndef RH_WORKERS_LAUNCHER_H
#define RH_WORKERS_LAUNCHER_H

#include "workers/mpi_family.h"

// `needs` has the capabilities of the backends that will run. `mpi->table` stays NULL if this
// process works alone. `mpi->rank` is above 0 if another rank leads, with or without MPI.
rh_status rh_launcher_join(unsigned needs, rh_mpi *mpi);

#endif
