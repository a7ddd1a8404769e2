// A machine as the text of a file.
#ifndef RH_SIM_MACHINE_MACHINE_WRITER_H
#define RH_SIM_MACHINE_MACHINE_WRITER_H

#include "sim/machine/machine.h"

// Adds every figure and list as YAML, but no name. Where `base` differs, a comment says so.
void rh_machine_add_text(rh_string_builder *text, const rh_machine *machine,
                         const rh_machine *base);

// All its figures, as one JSON object. They are in the units of a machine file, so that it is one.
rh_status rh_machine_describe(rh_context *context, const rh_machine *machine, const char **json);

#endif
