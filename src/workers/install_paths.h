// Where the program and the files that it loads lie.
#ifndef RH_WORKERS_INSTALL_PATHS_H
#define RH_WORKERS_INSTALL_PATHS_H

#include "base/paths.h"

rh_path rh_program_path(void);
rh_path rh_beside_program(const char *name);
rh_path rh_lookalike_folder(void);
rh_path rh_adapter_folder(void);

#endif
