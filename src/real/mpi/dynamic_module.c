#include "real/mpi/dynamic_module.h"

#include <dlfcn.h>

#include "base/text.h"

rh_status rh_mpi_load(const char *path, rh_mpi *mpi) {
  // Open MPI's own plug-ins look for its symbols in the global scope.
  void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  *mpi = (rh_mpi){.table = module ? dlsym(module, "rh_mpi_module") : NULL};
  return mpi->table ? RH_OK : RH_FAIL(RH_UNAVAILABLE, "MPI cannot be loaded: %s", dlerror());
}

rh_status rh_mpi_start(rh_mpi *mpi) {
  rh_mpi_place place = {0};
  RH_TRY(rh_mpi_check(mpi, mpi->table->start(&place)));
  *mpi = (rh_mpi){mpi->table,
                  place.rank,
                  place.size,
                  place.rank_on_node,
                  place.size_on_node == place.size,
                  place.allows_threads};
  return RH_OK;
}

rh_status rh_mpi_check(const rh_mpi *mpi, int error) {
  if (!error)
    return RH_OK;
  rh_short_string cause;
  mpi->table->describe_error(error, cause.text, sizeof cause.text);
  return RH_FAIL(RH_UNAVAILABLE, "MPI: %s", cause.text);
}
