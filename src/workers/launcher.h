// Tells from the environment which launcher started this process, and whether to join its job.
#ifndef RH_WORKERS_LAUNCHER_H
#define RH_WORKERS_LAUNCHER_H

#include "workers/mpi_family.h"

// `needs` has the capabilities of the backends that will run. `mpi->table` stays NULL if this
// process works alone. `mpi->rank` is above 0 if another rank leads, with or without MPI.
rh_status rh_launcher_join(unsigned needs, rh_mpi *mpi);

// Whether mpirun or mpiexec started this process.
bool rh_launcher_has_ranks(void);

// The Slurm step that this process is a task of. A job of mpirun or mpiexec counts as one if the
// build lacks its MPI.
typedef struct rh_job_step {
  bool is_shared; // it has other tasks, which may run the same command
  uint64_t key;   // tells it from every other step
  uint32_t task;
  uint32_t cores; // this task's
} rh_job_step;

rh_job_step rh_launcher_step(void);

#endif
