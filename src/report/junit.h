// Test results as JUnit XML, in the form that Jenkins and GitLab both read.
#ifndef RH_REPORT_JUNIT_H
#define RH_REPORT_JUNIT_H

#include "base/arena.h"

typedef enum rh_junit_verdict {
  RH_JUNIT_PASSED,
  RH_JUNIT_FAILURE,
  RH_JUNIT_ERROR,
  RH_JUNIT_SKIPPED,
  RH_JUNIT_VERDICT_COUNT,
} rh_junit_verdict;

// Its texts may hold any bytes.
typedef struct rh_junit_case {
  const char *file; // neighbours of one file make a suite
  const char *group;
  const char *name;
  double seconds;
  rh_junit_verdict verdict;
  const char *message; // one line, unless it passed
  const char *detail;
} rh_junit_case;

// The text lives in the arena.
rh_status rh_junit_write(rh_arena *arena, const rh_junit_case *cases, size_t count,
                         const char **text);

#endif
