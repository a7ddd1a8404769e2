// Checks that a database is this program's, and migrates it to the latest schema.
#ifndef RH_STORE_SCHEMA_VERSION_H
#define RH_STORE_SCHEMA_VERSION_H

#include "store/store.h"

int rh_latest_version(void);

// Refuses what the file's first bytes show to be foreign or later. It comes before any statement,
// since SQLite would first recover the file from the journal or log that its owner left.
rh_status rh_version_check_header(const rh_store *store);

// Gives 0 for an empty database. Refuses one that is foreign, later or cut short.
rh_status rh_version_read(const rh_store *store, int *version);

// Call it inside a transaction.
rh_status rh_version_migrate(const rh_store *store);

#endif
