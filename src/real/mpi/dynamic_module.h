// Loads the MPI module, and finds this process's rank in the MPI job.
#ifndef RH_REAL_MPI_DYNAMIC_MODULE_H
#define RH_REAL_MPI_DYNAMIC_MODULE_H

#include "real/mpi/module.h"

typedef struct rh_mpi {
  const rh_mpi_table *table;
  int rank;
  int size;
  int rank_on_node;
  bool is_on_one_node;
  bool allows_threads;
} rh_mpi;

// RH_UNAVAILABLE if MPI itself is missing. It does not start MPI.
rh_status rh_mpi_load(const char *path, rh_mpi *mpi);

// Call it at most once in a process.
rh_status rh_mpi_start(rh_mpi *mpi);

rh_status rh_mpi_check(const rh_mpi *mpi, int error);

#endif
