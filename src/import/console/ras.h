// What the two forms of an `ncclras` report share.
#ifndef RH_IMPORT_CONSOLE_RAS_H
#define RH_IMPORT_CONSOLE_RAS_H

#include "trace/evidence.h"

#define RH_RAS_SILENT "does not answer"
#define RH_RAS_DEAD "is considered dead"

// Names a communicator by its hash, which one form pads with zeros and the other starts with "0x".
rh_short_string rh_ras_group(const char *hash);

// Gives the fact the global rank of its host, process and device. That is the position in the first
// communicator of all GPUs, which `ranks` remembers.
rh_status rh_ras_place(rh_arena *arena, rh_map *ranks, const char *device, rh_fact *fact);

// Makes the fact a failure with NCCL's words for a result. `text` holds its text.
void rh_ras_set_error(rh_fact *fact, const char *error, rh_short_string *text);

// Makes the fact a warning of a status such as "ABORT". `text` holds its text.
void rh_ras_set_status(rh_fact *fact, const char *status, rh_short_string *text);

#endif
