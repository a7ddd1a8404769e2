#include "cli/options/run_matrix.h"

#include <assert.h>

#include "cli/options/advice.h"
#include "cli/options/input_paths.h"
#include "cli/options/parameter_sweep.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "scenario/scenario.h"

static double runs_of_member(const rh_sweep *sweep) {
  return (double)sweep->setup.backends.count * (double)sweep->setup.repeat;
}

static rh_status name_case(rh_arena *arena, const rh_member *member, const char *backend,
                           const char **name) {
  const rh_combination *combination = &member->combination;
  rh_string_builder text = {.arena = arena};
  const char *joint = " (";
  rh_append(&text, "%s", member->scenario->name);
  for (size_t i = 0; i < combination->settings.count; i++, joint = " ")
    rh_append(&text, "%s%s=%s", joint, combination->settings.items[i].name,
              combination->settings.items[i].value);
  if (*combination->label || combination->settings.count)
    rh_append(&text, "%s%s)", *combination->label ? joint : "", combination->label);
  if (backend)
    rh_append(&text, " on %s", backend);
  return rh_string_finish(&text, name);
}

rh_status rh_run_matrix_begin(rh_run_matrix *matrix, const rh_member *member, const char *verb,
                              const char *backend) {
  const size_t files = matrix->sweep.paths.count;
  const double total = member->count * runs_of_member(&matrix->sweep);
  rh_arena arena = {0};
  const char *name = "";
  rh_status status = name_case(&arena, member, backend, &name);
  if (!rh_failed(status))
    status = rh_exports_begin_case(&matrix->exports, member->scenario->document.path,
                                   member->scenario->name, name);
  rh_progress_show(
      "%s%s%s %s", files > 1 ? rh_format("file %zu/%zu, ", member->file + 1, files).text : "",
      total > 1 ? rh_format("%.0f/%.0f: ", matrix->done + 1, total).text : "", verb, name);
  rh_arena_free(&arena);
  return status;
}

rh_status rh_label_run(json_t *run, const rh_member *member) {
  const char *label = member->combination.label;
  return *label ? rh_json_set(run, "member", rh_json_string(label)) : RH_OK;
}

static rh_status begin_member(rh_run_matrix *matrix, const rh_member *member) {
  const char *path = matrix->sweep.paths.items[member->file];
  matrix->done = member->position * runs_of_member(&matrix->sweep);
  return member->scenario ? rh_run_matrix_begin(matrix, member, "loading", NULL)
                          : rh_exports_begin_case(&matrix->exports, path, "rehearse", path);
}

static rh_status refuse_member(rh_run_matrix *matrix, const rh_member *member,
                               const rh_sweep_event *event) {
  if (member->count == 1 || rh_status_reason(event->status) != RH_REASON_REQUIREMENT) {
    rh_invocation_report(matrix->cli, event->status);
    return RH_OK;
  }
  const rh_status status = rh_exports_skip_case(&matrix->exports, rh_status_message(event->status));
  if (!event->is_other_tasks)
    rh_print_error("rehearse: skipped: %s\n", rh_status_message(event->status));
  rh_status_free(event->status);
  matrix->skipped++;
  return status;
}

static void count_skipped(rh_run_matrix *matrix, const rh_member *last) {
  if ((double)matrix->skipped == last->count)
    rh_invocation_report(matrix->cli, RH_FAIL(RH_INVALID_ARGUMENT,
                                              "%s: none of the %zu combinations meets 'require'",
                                              last->scenario->document.path, matrix->skipped));
  else if (matrix->skipped)
    rh_print_error("rehearse: %s: skipped %zu of %.0f combinations, by 'require'\n",
                   last->scenario->name, matrix->skipped, last->count);
  matrix->skipped = 0;
}

rh_status rh_run_matrix_tell(void *matrix, const rh_member *member, const rh_sweep_event *event) {
  if (event->kind == RH_MEMBER_LOADING)
    return begin_member(matrix, member);
  if (event->kind == RH_MEMBER_REFUSED)
    return refuse_member(matrix, member, event);
  assert(event->kind == RH_MEMBER_ENDED);
  if (member->is_last_of_file && !rh_failed(event->status))
    count_skipped(matrix, member);
  return event->status;
}

rh_status rh_run_matrix_read(rh_invocation *cli, const rh_mpi *launcher, rh_sweep *sweep) {
  sweep->advise = rh_advise_result;
  sweep->on_progress = rh_progress_set_share;
  RH_TRY(rh_run_setup_read_options(cli, launcher, &sweep->setup));
  return sweep->paths.count ? rh_parameter_sweep_read(cli, &sweep->paths, &sweep->axes) : RH_OK;
}

static rh_status read_and_work(rh_run_matrix *matrix, const rh_mpi *launcher,
                               rh_status (*work)(rh_run_matrix *matrix)) {
  rh_sweep *sweep = &matrix->sweep;
  RH_TRY(rh_run_matrix_read(matrix->cli, launcher, sweep));
  RH_TRY(rh_shrink_flag_read(matrix->cli, &sweep->setup, &sweep->paths, &matrix->shrink));
  RH_TRY(work(matrix));
  rh_shrink_flag_close(&matrix->shrink);
  return RH_OK;
}

rh_status rh_run_matrix_work(rh_invocation *cli, const rh_mpi *launcher,
                             rh_status (*work)(rh_run_matrix *matrix)) {
  rh_run_matrix matrix = {cli};
  const rh_status found = rh_find_scenarios(cli, rh_invocation_listener(cli), &matrix.sweep.paths);
  const rh_status opened = rh_exports_open(&matrix.exports, cli, &matrix.sweep.paths);
  if (rh_failed(opened))
    rh_invocation_report(cli, found);
  else
    rh_exports_close(&matrix.exports,
                     rh_failed(found) ? found : read_and_work(&matrix, launcher, work));
  return opened;
}
