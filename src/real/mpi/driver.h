// One device on the CPU, whose collectives are MPI's. Like XLA's CPU backend it has no clique ids
// and no splits.
#ifndef RH_REAL_MPI_DRIVER_H
#define RH_REAL_MPI_DRIVER_H

#include "real/mpi/transfers.h"

typedef struct rh_mpi_driver {
  rh_driver base;
  const rh_mpi *mpi;
  const rh_device_list *devices; // all the job's, by world rank
  rh_mpi_device device;
} rh_mpi_driver;

void rh_mpi_driver_open(const rh_mpi *mpi, const rh_device_list *devices, rh_mpi_driver *driver);

#endif
