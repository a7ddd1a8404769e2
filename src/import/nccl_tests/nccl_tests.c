#include "import/nccl_tests/nccl_tests.h"

#include <string.h>

#include "base/units.h"
#include "import/nccl_tests/failure_line.h"
#include "import/nccl_tests/table_row.h"

static bool is_json(const rh_source *source) {
  const char *start = rh_find_json_object(source->text);
  return start && (strstr(start, "\"alg_bw\"") || strstr(start, "\"minimum_bytes\""));
}

bool rh_nccl_tests_recognise(const rh_source *source) {
  if (is_json(source) || rh_rccl_report_recognise(source))
    return true;
  rh_line line = {0};
  const bool may_have_failure = strstr(source->text, ": Test ");
  rh_failure_line failure;
  for (const char *text = source->text; rh_line_next(&line, &text);)
    if (rh_table_row_find(&line) != SIZE_MAX || *rh_line_setting(&line, "minBytes") ||
        (may_have_failure && rh_failure_line_find(&line, &failure) && failure.is_of_nccl_tests))
      return true;
  return false;
}

// A note is left out if an earlier sweep of the file has the same.
static rh_status add_note(rh_arena *arena, rh_sweep_notes *notes, uint32_t line,
                          const char *message) {
  for (size_t i = notes->count; i-- > 0 && i + 16 > notes->count;)
    if (strcmp(notes->items[i].message, message) == 0)
      return RH_OK;
  RH_TRY(rh_arena_copy_string(arena, message, &message));
  return RH_PUSH(arena, *notes, (rh_sweep_note){line, message});
}

static bool same_text(const char *a, const char *b) {
  return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_complete_and_correct(const rh_measured_sweep *sweep) {
  return !sweep->has_wrong_values && !sweep->failure.line && !sweep->stops_early;
}

// A script that starts the program once for each size has still made one sweep.
static bool continues(const rh_measured_sweep *a, const rh_measured_sweep *b) {
  return memcmp(&a->shape, &b->shape, sizeof a->shape) == 0 && a->nodes == b->nodes &&
         rh_sweep_method_is_plain(a->method) && rh_sweep_method_is_plain(b->method) &&
         a->clock == b->clock && a->iterations == b->iterations && is_complete_and_correct(a) &&
         is_complete_and_correct(b) && same_text(a->other_gpu, b->other_gpu) &&
         same_text(a->backend, b->backend) && same_text(a->gpu, b->gpu) &&
         same_text(a->nccl_version, b->nccl_version) && same_text(a->algorithm, b->algorithm) &&
         same_text(a->protocol, b->protocol) &&
         a->rows.items[a->rows.count - 1].bytes <= b->rows.items[0].bytes;
}

static rh_status add_sweep(rh_arena *arena, const rh_measured_sweep *sweep, rh_nccl_tests *tests) {
  const size_t count = tests->sweeps.count;
  if (count == 0 || !continues(&tests->sweeps.items[count - 1], sweep))
    return RH_PUSH(arena, tests->sweeps, *sweep);
  rh_measured_sweep *last = &tests->sweeps.items[count - 1];
  for (size_t i = 0; i < sweep->rows.count; i++)
    RH_TRY(RH_PUSH(arena, last->rows, sweep->rows.items[i]));
  return RH_OK;
}

void rh_sweep_add_failure_text(rh_string_builder *text, const rh_measured_sweep *sweep) {
  const rh_sweep_failure *failure = &sweep->failure;
  rh_append(text, "%s", failure->outcome == RH_OUTCOME_TIMEOUT ? "timed out" : "failed");
  if (sweep->unfinished.bytes)
    rh_append(text, " at %s", rh_format_size((double)sweep->unfinished.bytes).text);
  else
    rh_append(text, " %s row", sweep->rows.count ? "after its last" : "before its first");
  rh_append(text, "%s%s: %s", failure->host ? " on " : "", failure->host ? failure->host : "",
            failure->error);
}

// Takes ownership of `why`. A refused sweep's error is still reported.
static rh_status refuse(rh_arena *arena, const rh_measured_sweep *sweep, rh_status why,
                        rh_nccl_tests *tests) {
  rh_string_builder text = {.arena = arena};
  const char *message;
  rh_append(&text, "%s", rh_status_message(why));
  rh_status_free(why);
  if (sweep->failure.line) {
    rh_append(&text, "; the sweep ");
    rh_sweep_add_failure_text(&text, sweep);
  }
  RH_TRY(rh_string_finish(&text, &message));
  return add_note(arena, &tests->refusals, sweep->line, message);
}

static rh_status note_lost_rows(rh_arena *arena, const rh_raw_sweep *raw, rh_nccl_tests *tests) {
  const rh_measured_sweep *sweep = &raw->sweep;
  if (raw->lost_rows)
    RH_TRY(add_note(
        arena, &tests->notes, raw->first_lost_line,
        rh_format("passed over %u row%s whose size, type or time cannot be read, from line %u",
                  raw->lost_rows, rh_plural(raw->lost_rows), raw->first_lost_line)
            .text));
  if (!sweep->stops_early || sweep->failure.line)
    return RH_OK;
  return add_note(arena, &tests->gaps, sweep->line,
                  rh_format("the sweep from line %u stops before %s, with no footer and no error: "
                            "it hung, was killed or is still running",
                            sweep->line,
                            sweep->rows.count ? rh_format_size((double)sweep->unfinished.bytes).text
                                              : "its first row")
                      .text);
}

static rh_status add_raw_sweep(rh_arena *arena, const char *path, rh_sweep_shape given,
                               rh_raw_sweep *raw, rh_nccl_tests *tests) {
  const rh_measured_sweep *sweep = &raw->sweep;
  rh_string_builder notes = {.arena = arena};
  const char *note;
  const rh_status settled = rh_raw_sweep_infer_shape(raw, path, given, &notes);
  if (settled.code == RH_INVALID_ARGUMENT) {
    RH_TRY(refuse(arena, sweep, settled, tests));
    return note_lost_rows(arena, raw, tests);
  }
  RH_TRY(settled);
  rh_raw_sweep_find_end(raw);
  RH_TRY(note_lost_rows(arena, raw, tests));
  if (!sweep->rows.count && !sweep->failure.line)
    return RH_OK;
  RH_TRY(rh_string_finish(&notes, &note));
  if (notes.length)
    RH_TRY(add_note(arena, &tests->notes, sweep->line, note));
  return add_sweep(arena, sweep, tests);
}

rh_status rh_nccl_tests_read(rh_arena *arena, const rh_source *source, rh_sweep_shape given,
                             rh_nccl_tests *tests) {
  rh_raw_sweeps raws = {0};
  *tests = (rh_nccl_tests){0};
  RH_TRY(is_json(source)                    ? rh_raw_sweeps_from_json(arena, source, &raws)
         : rh_rccl_report_recognise(source) ? rh_raw_sweeps_from_rccl_report(arena, source, &raws)
                                            : rh_raw_sweeps_from_text(arena, source, &raws));
  for (size_t i = 0; i < raws.count; i++)
    if (raws.items[i].has_unmeasured_rows && raws.items[i].sweep.clock == RH_CLOCK_GPU)
      return RH_FAIL_IN_FILE(
          source->path, raws.items[i].sweep.line, 0,
          "'rehearse bench' printed these rows, and did not time them on a GPU for "
          "each rank; keep the table's comment lines, which name its clock");
  for (size_t i = 0; i < raws.count; i++)
    RH_TRY(add_raw_sweep(arena, source->path, given, &raws.items[i], tests));
  if (tests->sweeps.count || tests->refusals.count)
    return RH_OK;
  for (size_t i = 0; i < raws.count; i++)
    if (raws.items[i].lost_rows)
      return RH_FAIL_IN_FILE(source->path, raws.items[i].first_lost_line, 0,
                             "no row has a size, a type and a time that can be read");
  return RH_FAIL(RH_INVALID_ARGUMENT,
                 "%s: there is no row of nccl-tests in it, with a size, a count, a type and times",
                 source->path);
}
