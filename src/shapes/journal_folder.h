// The private folder in which a job's ranks leave their journals.
#ifndef RH_SHAPES_JOURNAL_FOLDER_H
#define RH_SHAPES_JOURNAL_FOLDER_H

#include "rehearse/status.h"
#include "workers/install_paths.h"

rh_status rh_journal_folder_create(rh_path *folder);

// Removes it with all that is in it.
void rh_journal_folder_remove(const rh_path *folder);

#endif
