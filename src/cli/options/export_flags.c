#include "cli/options/export_flags.h"

#include "base/atomic_write.h"
#include "base/units.h"
#include "cli/options/input_paths.h"
#include "cli/options/output_paths.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "cli/print/verdict.h"
#include "report/chrome_trace.h"

static rh_status check_path(rh_invocation *cli, rh_option_id option, const rh_words *inputs,
                            const char **path) {
  *path = rh_option_value(cli, option);
  RH_TRY(rh_check_output(cli, option, inputs ? inputs->items : NULL, inputs ? inputs->count : 0));
  // This happens with `run --junit *.yaml`, or where the path is the machine file that a scenario
  // names.
  return *path && rh_is_users_document(*path)
             ? RH_FAIL(RH_INVALID_ARGUMENT,
                       "--%s %s: that would overwrite a scenario or a machine; name another file",
                       rh_option_name(option), *path)
             : RH_OK;
}

static rh_status add_case(rh_exports *exports, rh_junit_verdict verdict, const char *message,
                          const char *detail) {
  rh_arena *arena = &exports->cli->arena;
  const rh_nanoseconds now = rh_monotonic_time();
  rh_junit_case ended = exports->current;
  ended.verdict = verdict;
  ended.seconds = (double)(now - exports->start) / RH_SECOND;
  ended.message = rh_arena_copy_text(arena, message, strcspn(message, "\n"));
  ended.detail = detail;
  exports->start = now;
  RH_TRY(rh_allocated(ended.message));
  return RH_PUSH(arena, exports->cases, ended);
}

static rh_status add_errors(rh_exports *exports) {
  while (exports->failures_seen < exports->cli->failures.count) {
    const char *message = exports->cli->failures.items[exports->failures_seen++];
    RH_TRY(add_case(exports, RH_JUNIT_ERROR, message, message));
  }
  return RH_OK;
}

rh_status rh_exports_open(rh_exports *exports, rh_invocation *cli, const rh_words *inputs) {
  *exports = (rh_exports){cli, .current = {"rehearse", "rehearse", "the command"},
                          .start = rh_monotonic_time()};
  RH_TRY(check_path(cli, RH_OPT_JUNIT, inputs, &exports->junit));
  return check_path(cli, RH_OPT_TRACE, inputs, &exports->trace);
}

rh_status rh_exports_begin_case(rh_exports *exports, const char *file, const char *group,
                                const char *name) {
  rh_arena *arena = &exports->cli->arena;
  if (!exports->junit)
    return RH_OK;
  rh_junit_case begun = {0};
  RH_TRY(add_errors(exports));
  RH_TRY(rh_arena_copy_string(arena, file, &begun.file));
  RH_TRY(rh_arena_copy_string(arena, group, &begun.group));
  RH_TRY(rh_arena_copy_string(arena, name, &begun.name));
  exports->current = begun;
  exports->start = rh_monotonic_time();
  return RH_OK;
}

rh_status rh_exports_end_case(rh_exports *exports, rh_exit exit, const char *message,
                              rh_status (*print_subject)(const void *subject),
                              const void *subject) {
  static const rh_junit_verdict verdicts[] = {[RH_EXIT_AS_EXPECTED] = RH_JUNIT_PASSED,
                                              [RH_EXIT_UNEXPECTED] = RH_JUNIT_FAILURE,
                                              [RH_EXIT_BAD_INPUT] = RH_JUNIT_ERROR,
                                              [RH_EXIT_INCONCLUSIVE] = RH_JUNIT_SKIPPED,
                                              [RH_EXIT_FAILED] = RH_JUNIT_ERROR};
  if (!exports->junit)
    return RH_OK;
  rh_string_builder text = {.arena = &exports->cli->arena};
  const char *detail;
  rh_output_capture(&text);
  const rh_status status = print_subject(subject);
  rh_output_capture(NULL);
  RH_TRY(status);
  RH_TRY(rh_string_finish(&text, &detail));
  return add_case(exports, verdicts[exit], message, detail);
}

rh_status rh_exports_skip_unchecked(rh_exports *exports, const json_t *checks) {
  const rh_junit_case whole = exports->current;
  for (size_t i = 0; exports->junit && i < json_array_size(checks); i++) {
    const json_t *check = json_array_get(checks, i);
    if (rh_verdict_of_row(check) != RH_NOT_CHECKED)
      continue;
    rh_string_builder name = {.arena = &exports->cli->arena};
    const char *detail;
    rh_append(&name, "%s: %s", whole.name, rh_row_text(check, "subject"));
    RH_TRY(rh_string_finish(&name, &exports->current.name));
    RH_TRY(rh_arena_copy_string(name.arena, rh_row_text(check, "detail"), &detail));
    RH_TRY(add_case(exports, RH_JUNIT_SKIPPED, detail, detail));
  }
  exports->current = whole;
  return RH_OK;
}

rh_status rh_exports_skip_case(rh_exports *exports, const char *reason) {
  if (!exports->junit)
    return RH_OK;
  RH_TRY(rh_arena_copy_string(&exports->cli->arena, reason, &reason));
  return add_case(exports, RH_JUNIT_SKIPPED, reason, reason);
}

rh_status rh_exports_add_run(rh_exports *exports, const char *id) {
  if (!exports->trace)
    return RH_OK;
  RH_TRY(rh_arena_copy_string(&exports->cli->arena, id, &id));
  return RH_PUSH(&exports->cli->arena, exports->runs, id);
}

static rh_status write_trace(const rh_exports *exports) {
  const char *text;
  if (!exports->runs.count) {
    rh_print_error("rehearse: nothing ran, so %s was not written\n", exports->trace);
    return RH_OK;
  }
  rh_progress_show("writing %s", exports->trace);
  RH_TRY(rh_chrome_trace(&exports->cli->store, exports->runs.items, exports->runs.count,
                         &exports->cli->arena, &text));
  rh_progress_hide();
  return rh_replace_file(exports->trace, text);
}

static rh_status write_junit(rh_exports *exports) {
  const char *text;
  RH_TRY(add_errors(exports));
  RH_TRY(rh_junit_write(&exports->cli->arena, exports->cases.items, exports->cases.count, &text));
  rh_progress_hide();
  return rh_replace_file(exports->junit, text);
}

// The JUnit file comes last, so that it has whatever decides the exit status.
void rh_exports_close(rh_exports *exports, rh_status status) {
  rh_invocation *cli = exports->cli;
  rh_invocation_report(cli, status);
  rh_invocation_report(cli, rh_exports_begin_case(exports, "rehearse", "rehearse", "the output"));
  rh_invocation_report(cli, rh_output_flush());
  if (exports->trace)
    rh_invocation_report(cli, write_trace(exports));
  if (exports->junit)
    rh_invocation_report(cli, write_junit(exports));
}
