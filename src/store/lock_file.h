// Locks a database by a file beside it, on a file system that has no locks of its own: Lustre
// without `flock`, or NFS without its lock daemon. SQLite's `unix-dotfile` would do that too, but
// before 3.47 it does not roll back what a killed writer left, and its lock outlives a holder.
#ifndef RH_STORE_LOCK_FILE_H
#define RH_STORE_LOCK_FILE_H

#include <sqlite3.h>

#include "base/text.h"

#define RH_LOCK_FILE_ENDING ".lock"

// Call it before the connection's first statement. It changes nothing where locks work, and returns
// a result code of SQLite's.
int rh_lock_file_attach(sqlite3 *db);

// Says who holds the connection's lock file, as in "process 12 on node3", or is empty.
rh_short_string rh_lock_file_holder(sqlite3 *db);

#endif
