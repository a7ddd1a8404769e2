// Which of NCCL's environment variables may be stored. Databases are passed around, and the others
// can hold addresses, the names of nodes and interfaces, paths or secrets.
#ifndef RH_BASE_TUNING_SETTINGS_H
#define RH_BASE_TUNING_SETTINGS_H

#include <stdbool.h>

// Whether NCCL tunes itself by this variable, and the value is a number or made of its keywords.
bool rh_is_tuning_setting(const char *name, const char *value);

#endif
