// The two families of MPI. Their libraries and launchers do not mix, so each has its own module.
#ifndef RH_WORKERS_MPI_FAMILY_H
#define RH_WORKERS_MPI_FAMILY_H

#include "base/arena.h"
#include "real/mpi/dynamic_module.h"
#include "workers/install_paths.h"

typedef enum rh_mpi_family {
  RH_OPEN_MPI,
  RH_MPICH, // and those that share its binary interface, such as Intel's and Cray's
  RH_MPI_FAMILY_COUNT
} rh_mpi_family;

bool rh_mpi_family_is_built(rh_mpi_family family);

// Loads the family's module and joins the job. Call it at most once in a process.
rh_status rh_mpi_family_start(rh_mpi_family family, rh_mpi *mpi);

typedef RH_VECTOR(const char *) rh_command_line;

// Finds a launcher that suits a module of this build, and adds the words with which it starts
// `count` ranks on this host alone, even inside a scheduler's allocation.
rh_status rh_mpi_local_command(rh_arena *arena, uint32_t count, rh_command_line *words,
                               rh_mpi_family *family);

#endif
