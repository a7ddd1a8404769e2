// Finds what orders one rank's streams. A scenario that named every event and tensor would have no
// two layers alike, so it gets only the waits that order something, and the accesses that nothing
// orders.
#ifndef RH_IMPORT_JOURNAL_ORDERING_H
#define RH_IMPORT_JOURNAL_ORDERING_H

#include "import/journal/reader.h"

// Marks the entries that are needless and the accesses that race, and gives each remaining record
// and wait its event or its awaited stream.
rh_status rh_journal_find_order(rh_journal_names *names, rh_arena *scratch, rh_journal *journal);

#endif
