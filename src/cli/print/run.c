#include "cli/print/run.h"

#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "cli/print/verdict.h"
#include "store/extrapolation.h"
#include "store/profile.h"

rh_short_string rh_format_parameters(const json_t *parameters) {
  rh_short_string text = {""};
  json_t *copy = json_deep_copy(parameters);
  for (void *at = json_object_iter(copy); at; at = json_object_iter_next(copy, at)) {
    rh_short_string digits;
    text = rh_format("%s%s%s=%s", text.text, *text.text ? " " : "", json_object_iter_key(at),
                     rh_json_text(json_object_iter_value(at), &digits));
  }
  json_decref(copy);
  return text;
}

// Past either, a line names only the parameters that were set.
enum {
  MOST_NAMED_PARAMETERS = 6,
  LONGEST_PARAMETERS = 150,
};

rh_short_string rh_format_run_parameters(const json_t *run) {
  const json_t *derived = json_object_get(run, "derived_parameters");
  const json_t *set = json_object_get(run, "set_parameters");
  const json_t *all = json_object_get(run, "parameters");
  json_t *named = json_deep_copy(all);
  for (size_t i = 0; i < json_array_size(derived); i++)
    json_object_del(named, json_string_value(json_array_get(derived, i)));
  if (json_array_size(set) ? json_object_size(named) > MOST_NAMED_PARAMETERS
                           : strlen(rh_format_parameters(named).text) > LONGEST_PARAMETERS) {
    json_object_clear(named);
    for (size_t i = 0; i < json_array_size(set); i++) {
      const char *name = json_string_value(json_array_get(set, i));
      json_object_set(named, name, json_object_get(all, name));
    }
  }
  const rh_short_string text = rh_format_parameters(named);
  json_decref(named);
  return text;
}

void rh_print_options(const json_t *run, rh_printer *print) {
  json_t *options = json_object_get(run, "options");
  for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
    const json_t *value = json_object_iter_value(at);
    rh_short_string digits;
    print(", %s%s%s", json_object_iter_key(at), json_is_true(value) ? "" : " ",
          json_is_true(value)     ? ""
          : json_is_object(value) ? rh_format_parameters(value).text
                                  : rh_json_text(value, &digits));
  }
}

void rh_print_title(rh_style style, const char *verdict, const json_t *run) {
  const rh_short_string parameters = rh_format_run_parameters(run);
  rh_print_styled(style, verdict);
  const char *member = rh_row_text(run, "member");
  rh_print("  %s", rh_row_text(run, "scenario"));
  if (*parameters.text || member)
    rh_print(" (%s%s%s)", parameters.text, *parameters.text && member ? " " : "",
             member ? member : "");
}

// The first expectation that has the run's own verdict.
static const json_t *first_unmet(const json_t *run) {
  const json_t *expectations = json_object_get(run, "expectations");
  const rh_verdict conclusion = rh_conclusion_of(run);
  for (size_t i = 0; conclusion != RH_PASSED && i < json_array_size(expectations); i++)
    if (rh_verdict_of_row(json_array_get(expectations, i)) == conclusion)
      return json_array_get(expectations, i);
  return NULL;
}

// A finding says more than the outcome that it led to, but one that was expected is no cause.
rh_short_string rh_format_cause(const json_t *run) {
  const json_t *finding = json_array_get(json_object_get(run, "findings"), 0);
  const json_t *failed = first_unmet(run);
  const char *subject = failed ? rh_row_text(failed, "subject") : "outcome";
  if (rh_row_text(run, "message"))
    return rh_format("%s: %s", rh_row_text(run, "outcome"), rh_row_text(run, "message"));
  if (finding && (strcmp(subject, "outcome") == 0 || strcmp(subject, "findings") == 0))
    return rh_format("%s: %s", rh_row_text(finding, "kind"), rh_row_text(finding, "message"));
  return rh_format("%s: %s", subject,
                   failed ? rh_row_text(failed, "detail") : rh_row_text(run, "outcome"));
}

rh_short_string rh_format_run_time(const json_t *run) {
  return rh_format("%s (%s clock)", rh_format_time(1000 * rh_row_number(run, "time_us")).text,
                   rh_row_text(run, "clock"));
}

rh_short_string rh_format_run_range(const json_t *run) {
  const rh_short_string low = rh_format_time(1000 * rh_row_number(run, "time_low_us"));
  const rh_short_string high = rh_format_time(1000 * rh_row_number(run, "time_high_us"));
  return strcmp(low.text, high.text) == 0 ? (rh_short_string){""}
                                          : rh_format(", likely %s to %s", low.text, high.text);
}

void rh_print_findings(const json_t *run, const char *prefix) {
  const char *path = rh_row_text(run, rh_row_text(run, "path") ? "path" : "scenario");
  const json_t *findings = json_object_get(run, "findings");
  if (rh_row_text(run, "message")) {
    rh_print("%s: %s%s: ", path, prefix, rh_row_text(run, "outcome"));
    rh_print_message(rh_print, rh_row_text(run, "message"));
  }
  for (size_t i = 0; i < json_array_size(findings); i++) {
    const json_t *finding = json_array_get(findings, i);
    const json_t *line = json_object_get(finding, "line");
    rh_print("%s%s: %s%s: ", path,
             json_is_integer(line) ? rh_format(":%lld", json_integer_value(line)).text : "", prefix,
             rh_row_text(finding, "kind"));
    rh_print_message(rh_print, rh_row_text(finding, "message"));
  }
}

// Expectations that were left unchecked for one reason share a line.
void rh_print_expectations(const json_t *run, bool shows_passed) {
  const json_t *expectations = json_object_get(run, "expectations");
  bool continues = false;
  for (size_t i = 0; i < json_array_size(expectations); i++) {
    const json_t *expectation = json_array_get(expectations, i);
    const json_t *next = json_array_get(expectations, i + 1);
    const char *verdict = rh_row_text(expectation, "verdict");
    if (!shows_passed && strcmp(verdict, "passed") == 0)
      continue;
    rh_print("%s%s", continues ? ", " : rh_format("  %s: ", verdict).text,
             rh_row_text(expectation, "subject"));
    continues =
        rh_verdict_of_row(expectation) >= RH_NOT_CHECKED &&
        json_equal(json_object_get(expectation, "verdict"), json_object_get(next, "verdict")) &&
        json_equal(json_object_get(expectation, "detail"), json_object_get(next, "detail"));
    if (!continues)
      rh_print(": %s\n", rh_row_text(expectation, "detail"));
  }
}

static rh_short_string format_scale(rh_scale scale) {
  const rh_short_string nodes =
      rh_format(" on %lld node%s", (long long)scale.nodes, rh_plural((uint64_t)scale.nodes));
  return rh_format("%lld device%s%s", (long long)scale.devices, rh_plural((uint64_t)scale.devices),
                   scale.nodes ? nodes.text : "");
}

void rh_print_scale(const json_t *machine, int64_t devices, rh_printer *print, const char *prefix) {
  if (rh_is_beyond_measured_scale(machine, devices))
    print("%s beyond the measured scale: this predicts %s from figures fitted on at most %s; "
          "'rehearse calibrate' fits them to larger runs\n",
          prefix, format_scale(rh_simulated_scale(machine, devices)).text,
          format_scale(rh_measured_scale(machine)).text);
}

static void print_measurement(const json_t *measurement) {
  const json_t *in_place = json_object_get(measurement, "in_place_us");
  const json_t *wrong = json_object_get(measurement, "wrong");
  if (!json_is_number(json_object_get(measurement, "busbw")))
    return;
  rh_print("  one call of a sweep: algbw %.2f GB/s, busbw %.2f GB/s",
           rh_row_number(measurement, "algbw"), rh_row_number(measurement, "busbw"));
  if (json_is_number(in_place))
    rh_print("; in place %s", rh_format_time(1000 * json_number_value(in_place)).text);
  if (json_is_integer(wrong))
    rh_print("; %lld wrong", json_integer_value(wrong));
  rh_print("\n");
}

// A pass on a backend that cannot judge all that was asked says what it stands for.
static rh_short_string format_judged(const json_t *run) {
  const json_t *expectations = json_object_get(run, "expectations");
  rh_short_string judged = {""};
  bool is_partial = false, skips_buffers = false, judges_buffers = false;
  for (size_t i = 0; i < json_array_size(expectations); i++) {
    const json_t *expectation = json_array_get(expectations, i);
    const bool is_of_buffer = rh_row_text(expectation, "buffer");
    const char *kind = is_of_buffer ? "buffers" : rh_row_text(expectation, "subject");
    is_partial |= rh_verdict_of_row(expectation) == RH_NOT_CHECKED;
    skips_buffers |= is_of_buffer && rh_verdict_of_row(expectation) == RH_NOT_CHECKED;
    judges_buffers |= is_of_buffer && rh_verdict_of_row(expectation) == RH_PASSED;
    if (rh_verdict_of_row(expectation) == RH_PASSED && !strstr(judged.text, kind))
      rh_join(&judged, " + ", kind);
  }
  return is_partial && rh_conclusion_of(run) == RH_PASSED
             ? rh_format(", judged: %s%s", skips_buffers && judges_buffers ? "some " : "",
                         judged.text)
             : (rh_short_string){""};
}

void rh_print_run(const json_t *run, bool shows_passed) {
  const char *outcome = rh_row_text(run, "outcome");
  const rh_verdict verdict = rh_conclusion_of(run);
  // Nothing was expected of a job that was only watched, so it has not passed anything.
  if (rh_is_profiled(run))
    rh_print_title(RH_HEADING, "REAL", run);
  else
    rh_print_title(rh_verdict_style(verdict), rh_verdict_word(verdict), run);
  rh_print(" on %s: %s%s%s%s%s, run %.*s\n", rh_row_text(run, "backend"), outcome,
           strcmp(outcome, "completed") ? "" : " in ",
           strcmp(outcome, "completed") ? "" : rh_format_run_time(run).text,
           rh_format_run_range(run).text, format_judged(run).text, RH_SHORT_ID,
           rh_row_text(run, "run"));
  rh_print_findings(run, "");
  print_measurement(json_object_get(run, "measurement"));
  rh_print_expectations(run, shows_passed);
  rh_print_scale(json_object_get(run, "machine"), rh_row_integer(run, "devices"), rh_print, " ");
  if (rh_row_text(run, "ops_sample"))
    rh_print("  recorded: totals of all %lld ops, and a sample: %s; --record all keeps every row\n",
             rh_row_integer(run, "op_count"), rh_row_text(run, "ops_sample"));
}

void rh_print_diagnosis(const json_t *run) {
  const json_t *finding = json_array_get(json_object_get(run, "findings"), 0);
  rh_short_string verdict = rh_format("%s", rh_row_text(run, "outcome"));
  for (char *at = verdict.text; *at; at++)
    *at = (char)toupper((unsigned char)*at);
  rh_print_styled(rh_verdict_style(rh_conclusion_of(run)), verdict.text);
  rh_print("  ");
  if (rh_row_text(run, "message"))
    rh_print_message(rh_print, rh_row_text(run, "message"));
  if (finding && rh_row_text(run, "message"))
    rh_print("  as far as it goes: ");
  if (finding)
    rh_print_message(rh_print, rh_row_text(finding, "message"));
}

void rh_print_search(const json_t *run, bool shows_passed) {
  const json_int_t schedules = rh_row_integer(run, "schedules");
  const rh_verdict verdict = rh_conclusion_of(run);
  const bool is_open = rh_row_is(run, "verdict", "inconclusive");
  if (rh_row_is(run, "verdict", "warning")) {
    rh_print_title(RH_DOUBTFUL, "WARN", run);
    rh_print(": fails only under a harsher assumption, run %.*s\n", RH_SHORT_ID,
             rh_row_text(run, "run"));
    rh_print_findings(run, "warning: ");
    return;
  }
  rh_print_title(rh_verdict_style(verdict), rh_verdict_word(verdict), run);
  rh_print(": %s after %lld schedule%s, run %.*s\n", rh_row_text(run, "verdict"), schedules,
           rh_plural((uint64_t)schedules), RH_SHORT_ID, rh_row_text(run, "run"));
  if (!is_open) {
    rh_print_findings(run, "");
    rh_print_expectations(run, shows_passed);
  }
  if (rh_row_text(run, "caveat"))
    rh_print("  %s\n", rh_row_text(run, "caveat"));
}
