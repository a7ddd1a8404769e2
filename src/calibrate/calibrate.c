#include "calibrate/calibrate.h"

#include <stdlib.h>

#include "calibrate/inputs.h"
#include "sim/machine/machine_writer.h"

#define NAME_ENDING ", calibrated"

// Median errors above these make a fit poor: that of all rows, and that of any one sweep or job.
#define POOR_ERROR 0.25
#define POOR_ERROR_OF_PART 0.5

// With fewer rows, one outlier would decide their median.
#define FEWEST_HELD_BACK 5

// The final machine has seen every row, so another is fitted without some to judge the method.
static rh_status cross_check(rh_arena *arena, const rh_machine *base, const rh_machine *start,
                             const rh_measurements *rows, rh_machine_fit *fit) {
  rh_measurements kept = {0};
  rh_measurements held_back = {0};
  rh_machine trial;
  RH_TRY(rh_split_for_validation(arena, rows, &kept, &held_back));
  RH_TRY(rh_calibrate(start, &kept, &trial));
  RH_TRY(rh_errors_of(base, &held_back, 0, &fit->before));
  return rh_errors_of(&trial, &held_back, 0, &fit->after);
}

// The fit gives little weight to outliers, so it can miss a whole sweep and keep a good median.
static rh_status judge(const rh_reporter *reporter, const rh_calibration_inputs *inputs,
                       rh_machine_fit *fit) {
  rh_errors errors;
  RH_TRY(rh_errors_of(&fit->machine, &inputs->rows, 0, &errors));
  fit->is_poor = errors.median > POOR_ERROR ||
                 (fit->after.rows >= FEWEST_HELD_BACK && fit->after.median > POOR_ERROR);
  for (size_t i = 0; i < inputs->parts.count; i++) {
    const rh_calibration_part *part = &inputs->parts.items[i];
    const rh_measurements rows = {inputs->rows.items + part->first, part->count};
    RH_TRY(rh_errors_of(&fit->machine, &rows, 0, &errors));
    fit->is_poor |= errors.median > POOR_ERROR_OF_PART;
    if (errors.median > POOR_ERROR)
      rh_reporter_notify(reporter, RH_NOTICE_INPUT,
                         "%s: the best fit misses these times by a median of %.0f%%", part->place,
                         100 * errors.median);
  }
  return RH_OK;
}

static rh_status read_and_fit(rh_import_state *state, const rh_machine *base, rh_machine_fit *fit) {
  rh_calibration_inputs inputs = {0};
  RH_TRY(rh_calibration_inputs_read(state, &inputs));
  if (state->reporter.failures || !inputs.rows.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s, so %s was not written",
                   state->reporter.failures ? "not every file could be used"
                                            : "there is no row to fit",
                   state->options->output);
  // NCCL's tuning model changed between 2.20 and 2.28. This is only where the search starts.
  rh_machine start = *base;
  if (inputs.nccl_version)
    start.has_old_tuning = strtol(inputs.nccl_version + strlen("2."), NULL, 10) < 23;
  *fit = (rh_machine_fit){.row_count = inputs.rows.count, .part_count = inputs.parts.count};
  rh_reporter_notify(&state->reporter, RH_NOTICE_PROGRESS, "fitting %zu rows", inputs.rows.count);
  RH_TRY(rh_calibrate(&start, &inputs.rows, &fit->machine));
  RH_TRY(cross_check(&state->arena, base, &start, &inputs.rows, fit));
  return judge(&state->reporter, &inputs, fit);
}

rh_status rh_calibrate_files(rh_store *store, const rh_calibrate_options *options,
                             rh_machine_fit *fit) {
  rh_import_state state = {.options =
                               &(rh_import_options){options->paths, .output = options->output},
                           .store = store,
                           .reporter = {options->listener},
                           .sweeps = {&state.reporter, options->given}};
  const rh_status status = read_and_fit(&state, options->base, fit);
  rh_arena_free(&state.arena);
  return rh_reporter_finish(&state.reporter, status);
}

rh_short_string rh_format_fit_errors(const rh_machine_fit *fit) {
  if (!fit->after.rows)
    return rh_format("There were too few rows to hold any back.");
  return rh_format(
      "Median error on %zu row%s held back from a trial fit: %.1f%% before, %.1f%% after.",
      fit->after.rows, rh_plural(fit->after.rows), 100 * fit->before.median,
      100 * fit->after.median);
}

rh_status rh_machine_fit_write(rh_arena *arena, const rh_calibrate_options *options,
                               const rh_machine_fit *fit, const char **file) {
  rh_string_builder text = {.arena = arena};
  const char *heading;
  rh_append(&text, "Fitted by `rehearse calibrate` to %zu row%s of:\n", fit->row_count,
            rh_plural(fit->row_count));
  for (size_t i = 0; i < options->paths.count; i++)
    rh_append(&text, "  %s\n", options->paths.items[i]);
  rh_append(&text, "%s\nA figure with no comment is the base machine's.",
            rh_format_fit_errors(fit).text);
  RH_TRY(rh_string_finish(&text, &heading));
  const char *base_name = options->base->name;
  const rh_short_string name =
      rh_format("%s%s", base_name, strstr(base_name, NAME_ENDING) ? "" : NAME_ENDING);
  rh_machine named = fit->machine;
  named.name = name.text;
  return rh_machine_write(arena, &named, options->base, heading, file);
}
