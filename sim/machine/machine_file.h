// Opens a machine's file, which is YAML, or XML if the context can convert that.
#ifndef RH_SIM_MACHINE_MACHINE_FILE_H
#define RH_SIM_MACHINE_MACHINE_FILE_H

#include "rehearse/sim.h"
#include "yaml/document.h"

// The caller frees the document's arena, even after a failure.
rh_status rh_machine_file_read(const rh_context *context, const char *path, rh_document *document);

#endif
