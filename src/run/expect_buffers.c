#include <inttypes.h>

#include "base/element.h"
#include "run/compare_elements.h"
#include "run/expect.h"
#include "runtime/context/context.h"
#include "runtime/result/finding.h"

// One expected buffer, as it is checked on every device.
typedef struct trial {
  const rh_finished_run *evidence;
  const rh_expected_buffer *expected;
  rh_type type;
  rh_arena arena;
  uint64_t checked;
  uint64_t wrong;
  uint64_t doubtful;
  rh_short_string first_wrong; // or else the first that is doubtful
  double bound;                // on that one
  rh_finding_builder draft;
  bool is_undefined; // so `draft` is of that finding
} trial;

rh_status rh_find_leeway(const rh_finished_run *evidence, uint32_t flattened_id, rh_region *region,
                         rh_allowed_change *leeway) {
  const rh_buffer *buffer = evidence->job->buffers.items[region->use.buffer];
  const rh_cluster *reference = evidence->reference;
  rh_rounding rounding = RH_NO_ROUNDING;
  if (reference && buffer->terms) {
    const rh_cluster_device *device = &reference->devices[flattened_id];
    rh_region stretch = *region;
    stretch.address = device->buffers[buffer->index].address;
    RH_TRY(reference->extension.observer->find_rounding(device->device, &stretch, &rounding));
    region->count = stretch.count;
  }
  *leeway = rh_leeway_of(buffer->type, rounding.terms ? &rounding : NULL, buffer->terms);
  // That the job is right does not show that a real backend carried it out right.
  if (evidence->is_real)
    leeway->truth = NAN;
  return RH_OK;
}

static rh_status try_stretch(trial *t, rh_device_id device, const rh_expectation *ruler,
                             const rh_region *stretch, const void *contents) {
  const uint64_t offset = ruler->equals.offset;
  rh_compare_counts tally;
  RH_TRY(rh_compare_elements(t->evidence->job->context->cpu, ruler, contents,
                             stretch->offset - offset, stretch->count, &tally));
  if (t->wrong == 0 && (tally.wrong || (tally.doubtful && t->doubtful == 0))) {
    t->draft.wrongness = (rh_wrongness){rh_number_real(tally.found), rh_number_real(tally.stated)};
    t->first_wrong = rh_format(
        "%s[%" PRIu64 "] on device %d is %s, expected %s",
        rh_one_line(t->expected->slice.buffer->name).text, offset + tally.first, device.value,
        rh_format_element(t->type, tally.found).text, rh_format_number(tally.stated, 17).text);
    t->bound = ruler->leeway.bound;
  }
  t->checked += tally.checked;
  t->wrong += tally.wrong;
  t->doubtful += tally.doubtful;
  return tally.wrong ? RH_PUSH(&t->arena, t->draft.devices, device) : RH_OK;
}

static rh_status try_elements(trial *t, uint32_t flattened_id, rh_expectation *ruler,
                              rh_region stretch, const void *contents) {
  const rh_device_id device = t->evidence->job->assignment.devices->ids[flattened_id];
  for (const uint64_t end = stretch.offset + stretch.count; stretch.offset < end;
       stretch.offset += stretch.count) {
    stretch.count = end - stretch.offset;
    if (!ruler->is_users_bound)
      RH_TRY(rh_find_leeway(t->evidence, flattened_id, &stretch, &ruler->leeway));
    RH_TRY(try_stretch(t, device, ruler, &stretch, contents));
  }
  return RH_OK;
}

static bool is_lost(const rh_result *result, rh_device_id device) {
  for (size_t i = 0; i < result->findings.count; i++)
    if (result->findings.items[i].kind == RH_FINDING_DEVICE_LOST &&
        rh_device_list_find(result->findings.items[i].devices, device) >= 0)
      return true;
  return false;
}

// Moves the start of a stretch to the first element that the expectation covers.
static rh_status skip_uncovered(const trial *t, int64_t *variables, rh_region *stretch) {
  const rh_expression *where = rh_element_condition(t->expected);
  for (; stretch->count && where; stretch->offset++, stretch->count--) {
    bool applies;
    variables[RH_VARIABLE_INDEX] = (int64_t)stretch->offset;
    RH_TRY(rh_evaluate_condition(where, variables, &applies));
    if (applies)
      break;
  }
  return RH_OK;
}

static rh_status try_definition(trial *t, uint32_t flattened_id, int64_t *variables,
                                rh_region rest) {
  const rh_device_id device = t->evidence->job->assignment.devices->ids[flattened_id];
  const rh_cluster *reference = t->evidence->reference;
  const uint64_t end = rest.offset + rest.count;
  rh_undefined_origin origin;
  for (;; rest.count = end - rest.offset) {
    reference->extension.observer->find_undefined(reference->devices[flattened_id].device, &rest,
                                                  &origin);
    if (rest.count == 0)
      return RH_OK;
    RH_TRY(skip_uncovered(t, variables, &rest));
    if (rest.count)
      break;
  }
  if (!t->is_undefined) {
    t->draft.devices.count = 0;
    t->first_wrong = rh_format("%s[%" PRIu64 ":%" PRIu64 "] on device %d is undefined",
                               rh_one_line(t->expected->slice.buffer->name).text, rest.offset,
                               rest.offset + rest.count, device.value);
    rh_append(&t->draft.message, "the expected %s: %s", t->first_wrong.text,
              rh_format_undefined(&origin).text);
    RH_TRY(RH_PUSH(&t->arena, t->draft.causes,
                   (rh_suspect){t->draft.line, rh_undefined_cause(&origin)}));
  }
  t->is_undefined = true;
  return RH_PUSH(&t->arena, t->draft.devices, device);
}

static rh_status try_device(trial *t, uint32_t flattened_id) {
  const rh_expected_buffer *expected = t->expected;
  int64_t variables[RH_VARIABLE_LOOPS];
  bool applies;
  rh_job_bind_device(t->evidence->job, flattened_id, variables);
  RH_TRY(rh_expected_buffer_applies(expected, variables, &applies));
  if (!applies ||
      is_lost(t->evidence->result, t->evidence->job->assignment.devices->ids[flattened_id]))
    return RH_OK;
  rh_region whole;
  rh_region region;
  const void *contents;
  RH_TRY(rh_buffer_region(expected->slice.buffer, variables, &whole));
  RH_TRY(rh_slice_resolve(&expected->slice, &whole, variables, &region));
  if (t->evidence->reference && expected->slice.buffer->is_tracked)
    RH_TRY(try_definition(t, flattened_id, variables, region));
  if (t->is_undefined || !rh_finished_run_holds(t->evidence, expected->slice.buffer))
    return RH_OK;
  rh_expectation ruler = {t->type,
                          .where = rh_element_condition(expected),
                          {expected->tolerance},
                          expected->tolerance >= 0 && rh_type_precision(t->type)};
  RH_TRY(rh_value_reader_open(&ruler.equals,
                              &(rh_fill){expected->equals, variables, RH_VARIABLE_LOOPS}, &region));
  RH_TRY(t->evidence->view(t->evidence->state, flattened_id, &region, &contents));
  return try_elements(t, flattened_id, &ruler, region, contents);
}

static rh_status report_wrong(trial *t) {
  rh_device_set_sort(&t->draft.devices);
  t->draft.culprits = t->draft.devices;
  t->draft.wrongness.is_partial = t->wrong < t->checked;
  if (t->is_undefined) {
    t->draft.kind = RH_FINDING_UNDEFINED_READ;
    rh_append(&t->draft.message, "\n  undefined on %s", rh_format_devices(&t->draft.devices).text);
    return rh_finding_builder_submit(&t->draft, t->evidence->job->context, t->evidence->result);
  }
  rh_append(&t->draft.message, "%s\n  wrong: %" PRIu64 " of %" PRIu64 " elements, on %s",
            t->first_wrong.text, t->wrong, t->checked, rh_format_devices(&t->draft.devices).text);
  if (rh_type_precision(t->type) && t->expected->tolerance < 0 && t->expected->slice.buffer->terms)
    rh_append(&t->draft.message, "\n  rounding explains %s; 'tolerance' sets another bound",
              t->bound > 0 ? rh_format("a relative error of at most %.2g", t->bound).text
                           : "no error here");
  return rh_finding_builder_submit(&t->draft, t->evidence->job->context, t->evidence->result);
}

static rh_status try_buffer(trial *t) {
  rh_result *result = t->evidence->result;
  const rh_short_string subject = rh_format("buffer %s", t->expected->text);
  const bool is_held = rh_finished_run_holds(t->evidence, t->expected->slice.buffer);
  const uint32_t devices =
      is_held || t->expected->slice.buffer->is_tracked ? result->device_count : 0;
  for (uint32_t d = 0; result->outcome == RH_OUTCOME_COMPLETED && d < devices; d++) {
    const rh_status status = try_device(t, d);
    if (rh_failed(status))
      rh_result_stop(result,
                     RH_PREFIX(status, "line %u, device %d, expected %s: ", t->expected->line,
                               t->evidence->job->assignment.devices->ids[d].value, subject.text));
  }
  // A backend that could hold the values, and was told not to, has not judged what it should.
  if (!is_held && !t->is_undefined)
    return result->clock != RH_CLOCK_SIMULATED
               ? rh_result_add_check(result, subject.text, RH_UNDECIDED,
                                     "its values were not computed")
               : rh_result_add_check(result, subject.text, RH_NOT_CHECKED,
                                     "this backend holds no values for it");
  if (result->outcome != RH_OUTCOME_COMPLETED)
    return rh_result_add_check(result, subject.text, RH_UNDECIDED, "the run did not complete");
  if (t->checked == 0 && !t->is_undefined)
    return rh_result_add_check(result, subject.text, RH_UNDECIDED,
                               "it covers no element of a device that is left");
  if (t->wrong == 0 && t->doubtful && !t->is_undefined)
    return rh_result_add_check(
        result, subject.text, RH_UNDECIDED,
        rh_format("%s, which rounding and a lost rank could both explain; use a wider type, "
                  "values that sum exactly, or a 'tolerance'",
                  t->first_wrong.text)
            .text);
  if (t->wrong == 0 && !t->is_undefined)
    return rh_result_add_check(
        result, subject.text, RH_PASSED,
        rh_format("%" PRIu64 " element%s", t->checked, rh_plural(t->checked)).text);
  RH_TRY(report_wrong(t));
  const bool is_expected = t->evidence->job->expected.findings & 1U << t->draft.kind;
  RH_TRY(rh_result_add_check(
      result, subject.text, is_expected ? RH_PASSED : RH_FAILED,
      is_expected
          ? rh_format("%s, as 'findings' expects", t->is_undefined ? "undefined" : "wrong").text
          : t->first_wrong.text));
  result->checks.items[result->checks.count - 1].wrong_elements = t->wrong;
  return RH_OK;
}

rh_status rh_expect_buffers(const rh_finished_run *evidence) {
  const rh_expectations *all = &evidence->job->expected;
  for (size_t i = 0; i < all->buffers.count; i++) {
    const rh_expected_buffer *expected = &all->buffers.items[i];
    trial t = {evidence, expected, expected->slice.buffer->type,
               .draft = {RH_FINDING_WRONG_VALUE, expected->line, .message.arena = &t.arena}};
    const rh_status status = try_buffer(&t);
    rh_arena_free(&t.arena);
    RH_TRY(status);
    evidence->result->checks.items[evidence->result->checks.count - 1].line = expected->line;
  }
  return RH_OK;
}
