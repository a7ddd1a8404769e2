// Runs the example queries in results/.
#ifndef TESTS_STORE_EXAMPLE_H
#define TESTS_STORE_EXAMPLE_H

#include "support/shell.h"

// What an example query of results/ prints, as CSV.
static inline const char *example(const char *name) {
  return shell_expecting(0, "rehearse query --csv \"$(cat \"$SOURCE\"/results/%s.sql)\"", name).out;
}

#endif
