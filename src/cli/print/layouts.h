// What `plan` prints for people.
#ifndef RH_CLI_PRINT_LAYOUTS_H
#define RH_CLI_PRINT_LAYOUTS_H

#include "cli/print/output.h"

// `rows` are those of rh_record_layout, the best first. That one is also shown in detail.
rh_status rh_print_layouts(const json_t *rows, const char *machine_name, const json_t *machine,
                           size_t valid_layouts);

#endif
