// One group of transfers, carried out with MPI's nonblocking calls on a stream's thread.
#ifndef RH_REAL_MPI_TRANSFERS_H
#define RH_REAL_MPI_TRANSFERS_H

#include "real/driver.h"
#include "real/mpi/cpu_stream.h"
#include "real/mpi/dynamic_module.h"

typedef struct rh_mpi_communicator {
  int handle;
  rh_mpi_stream_point last; // its latest group, which the next must follow
  _Atomic bool is_aborted;
  _Atomic int error; // MPI's, or -1 for a lack of memory
} rh_mpi_communicator;

// Creates the work that runs the transfers. The work frees its own memory when it has run.
rh_status rh_mpi_transfers_create(const rh_mpi *mpi, rh_mpi_device *device,
                                  const rh_transfer *transfers, size_t count, rh_mpi_work *work);

#endif
