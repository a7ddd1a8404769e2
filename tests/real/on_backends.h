// Runs a test on each real backend that needs no GPU.
#ifndef TESTS_REAL_ON_BACKENDS_H
#define TESTS_REAL_ON_BACKENDS_H

#include <unistd.h>

#include "support/shell.h"

#define test_on(backend, test)                                                         \
  {                                                                                    \
#test " on " backend, test, enter_scratch_folder, leave_scratch_folder, (char[]) { \
      backend                                                                          \
    }                                                                                  \
  }

#define test_on_both(test) test_on("lookalike", test), test_on("mpi", test)

// Open MPI leaks, and is held to shared memory so that it needs no network.
#define MPIRUN                                                                            \
  "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 mpirun --allow-run-as-root --oversubscribe " \
  "--bind-to none --timeout 100 --mca pml ob1 --mca btl self,vader "                      \
  "--mca btl_vader_single_copy_mechanism none --mca odls_base_sigkill_timeout 0 "

static inline bool has_mpi(void) {
  return access(BUILD_FOLDER "/rehearse-openmpi.so", F_OK) == 0;
}

static inline void skip_without_mpi(void) {
  if (!has_mpi())
    skip_because("this build has no MPI");
}

// The backend of a `test_on`. It skips the test if the build lacks it.
static inline const char *backend_of(void **state) {
  if (strcmp(*state, "mpi") == 0)
    skip_without_mpi();
  return *state;
}

// A member of the run that was printed at that place.
static inline const char *text_in(reply printed, size_t line, const char *key) {
  const char *text =
      json_string_value(json_object_get(json_array_get(json_lines(printed), line), key));
  require(text, "line %zu has no text '%s':\n%s%s", line, key, printed.out, printed.err);
  return text;
}

#endif
