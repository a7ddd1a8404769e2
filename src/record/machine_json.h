// A machine as the JSON that is stored with a simulated run.
#ifndef RH_RECORD_MACHINE_JSON_H
#define RH_RECORD_MACHINE_JSON_H

#include <jansson.h>

#include "sim/machine/parameters.h"

// The object has no name, and is itself a machine file. The caller releases it.
rh_status rh_machine_json(const rh_machine *machine, json_t **json);

// One parameter, with a time in nanoseconds. NULL if memory has run out.
json_t *rh_figure_json(const rh_machine *machine, const rh_parameter *parameter);

#endif
