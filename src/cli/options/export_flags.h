// Collects what --junit and --trace need while a command runs, and writes their files at its end.
#ifndef RH_CLI_OPTIONS_EXPORT_FLAGS_H
#define RH_CLI_OPTIONS_EXPORT_FLAGS_H

#include <jansson.h>

#include "base/text.h"
#include "cli/options/command.h"
#include "report/junit.h"

// Entries for a command's table of options.
// clang-format off
#define RH_JUNIT_OPTION {RH_OPT_JUNIT, "OUT.xml", "write the results as JUnit XML, for Jenkins or GitLab"}
#define RH_TRACE_OPTION {RH_OPT_TRACE, "OUT.json", "write the timeline as a Chrome trace, for Perfetto"}
// clang-format on

typedef struct rh_exports {
  rh_invocation *cli;
  const char *junit; // a path, or NULL
  const char *trace;
  rh_words runs;
  RH_VECTOR(rh_junit_case) cases;
  rh_junit_case current;
  rh_nanoseconds start; // of the current case
  size_t failures_seen; // of the invocation's
} rh_exports;

// Refuses now a path that cannot be written, or would destroy something. `inputs` may be NULL.
rh_status rh_exports_open(rh_exports *exports, rh_invocation *cli, const rh_words *inputs);

// Begins a test case. A failure that is reported from now on is an error under this name.
rh_status rh_exports_begin_case(rh_exports *exports, const char *file, const char *group,
                                const char *name);

// Ends the test case with its exit status, and what `print_subject` prints about
// `subject`.
rh_status rh_exports_end_case(rh_exports *exports, rh_exit exit, const char *message,
                              rh_status (*print_subject)(const void *subject), const void *subject);

// Adds a skipped case for each of the ended case's checks that the backend does not judge.
rh_status rh_exports_skip_unchecked(rh_exports *exports, const json_t *checks);

rh_status rh_exports_skip_case(rh_exports *exports, const char *reason);

// Adds a recorded run to the Chrome trace.
rh_status rh_exports_add_run(rh_exports *exports, const char *id);

// Reports `status`, the command's own, and writes the files.
void rh_exports_close(rh_exports *exports, rh_status status);

#endif
