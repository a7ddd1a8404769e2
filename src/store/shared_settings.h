// Earlier releases stored every NCCL_* variable with a run. Only the tuning settings are passed on.
#ifndef RH_STORE_SHARED_SETTINGS_H
#define RH_STORE_SHARED_SETTINGS_H

#include <jansson.h>

#include "store/statement.h"

// Drops the others from a run's `versions`, which may be NULL.
void rh_keep_tuning_settings(json_t *versions);

// Binds the text of a run's `versions` without them, at this index.
rh_status rh_bind_shared_versions(rh_statement *statement, int index, sqlite3_value *versions);

#endif
