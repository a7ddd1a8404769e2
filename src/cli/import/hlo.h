// HLO text as a kind of `import`. Each file is a job, but those of an --xla_dump_to folder are one.
#ifndef RH_CLI_IMPORT_HLO_H
#define RH_CLI_IMPORT_HLO_H

#include "cli/import/job.h"

// It also claims the other files that XLA dumps, so that they are passed over in silence.
bool rh_import_hlo_recognise(const rh_source *source);

rh_status rh_import_hlo(const rh_claims *claims);

#endif
