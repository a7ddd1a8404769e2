// The lines with which nccl-tests, its launchers and the shell say that it failed.
#ifndef RH_IMPORT_NCCL_TESTS_FAILURE_LINE_H
#define RH_IMPORT_NCCL_TESTS_FAILURE_LINE_H

#include "import/nccl_tests/nccl_tests.h"
#include "import/nccl_tests/tokens.h"

typedef struct rh_failure_line {
  size_t start;      // the word at which the error begins
  size_t host;       // the word that names the host, or SIZE_MAX
  unsigned priority; // the line with the lowest says most about the cause
  bool is_timeout;
  bool is_of_nccl_tests; // and not of a launcher, which would say the same of any program
  bool is_exit;          // it says only that a process ended badly, as it does after wrong values
} rh_failure_line;

bool rh_failure_line_find(const rh_line *line, rh_failure_line *found);

// Fills in the failure's line, outcome, host and error.
rh_status rh_failure_line_read(rh_arena *arena, const rh_line *line, const rh_failure_line *found,
                               rh_sweep_failure *failure);

#endif
