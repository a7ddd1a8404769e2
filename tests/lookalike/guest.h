// Runs guest.c under `rehearse exec`.
#ifndef TESTS_LOOKALIKE_GUEST_H
#define TESTS_LOOKALIKE_GUEST_H

#include "support/json_match.h"

#define GUEST "$BUILD/tests/lookalike/lookalike_guest"

// On four GPUs. Its calls are left in calls.yaml.
static inline reply exec_guest(int status, const char *options, const char *behaviour) {
  return shell_expecting(status, "rehearse exec --devices 4 -o calls.yaml %s -- " GUEST " %s",
                         options, behaviour);
}

#endif
