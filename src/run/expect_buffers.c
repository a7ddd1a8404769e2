// Checks the values of the expected buffers.
#include <inttypes.h>

#include "base/element.h"
#include "run/compare_elements.h"
#include "run/expect.h"
#include "runtime/context/context.h"
#include "runtime/result/finding.h"

// One expected buffer, as it is checked on every device.
typedef struct buffer_check {
  const rh_finished_run *run;
  const rh_expected_buffer *expected;
  rh_type type;
  rh_arena arena;
  uint64_t checked;
  uint64_t wrong;
  uint64_t doubtful;
  rh_short_string first_wrong; // or else the first that is doubtful
  double bound;                // the relative bound of that element
  rh_finding_builder finding;
  bool is_undefined; // it has undefined elements, and `finding` reports those
} buffer_check;

rh_status rh_find_error_bound(const rh_finished_run *run, uint32_t flattened_id, rh_region *region,
                              rh_error_bound *error_bound) {
  const rh_buffer *buffer = run->job->buffers.items[region->use.buffer];
  const rh_cluster *reference = run->reference;
  rh_rounding rounding = RH_NO_ROUNDING;
  if (reference && buffer->terms) {
    const rh_cluster_device *device = &reference->devices[flattened_id];
    rh_region range = *region;
    range.address = device->buffers[buffer->index].address;
    RH_TRY(reference->extension.observer->find_rounding(device->device, &range, &rounding));
    region->count = range.count;
  }
  *error_bound = rh_error_bound_of(buffer->type, rounding.terms ? &rounding : NULL, buffer->terms);
  // That the job is right does not show that a real backend carried it out right.
  if (run->is_real)
    error_bound->truth = NAN;
  return RH_OK;
}

static rh_status check_range(buffer_check *check, rh_device_id device,
                             const rh_expectation *expectation, const rh_region *range,
                             const void *contents) {
  const uint64_t offset = expectation->equals.offset;
  rh_compare_counts counts;
  RH_TRY(rh_compare_elements(check->run->job->context->cpu, expectation, contents,
                             range->offset - offset, range->count, &counts));
  if (check->wrong == 0 && (counts.wrong || (counts.doubtful && check->doubtful == 0))) {
    check->finding.wrongness =
        (rh_wrongness){rh_number_real(counts.found), rh_number_real(counts.stated)};
    check->first_wrong =
        rh_format("%s[%" PRIu64 "] on device %d is %s, expected %s",
                  rh_one_line(check->expected->slice.buffer->name).text, offset + counts.first,
                  device.value, rh_format_element(check->type, counts.found).text,
                  rh_format_number(counts.stated, 17).text);
    check->bound = expectation->error_bound.bound;
  }
  check->checked += counts.checked;
  check->wrong += counts.wrong;
  check->doubtful += counts.doubtful;
  return counts.wrong ? RH_PUSH(&check->arena, check->finding.devices, device) : RH_OK;
}

static rh_status check_elements(buffer_check *check, uint32_t flattened_id,
                                rh_expectation *expectation, rh_region range,
                                const void *contents) {
  const rh_device_id device = check->run->job->assignment.devices->ids[flattened_id];
  for (const uint64_t end = range.offset + range.count; range.offset < end;
       range.offset += range.count) {
    range.count = end - range.offset;
    if (!expectation->is_users_bound)
      RH_TRY(rh_find_error_bound(check->run, flattened_id, &range, &expectation->error_bound));
    RH_TRY(check_range(check, device, expectation, &range, contents));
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

// Moves the start of a range to the first element that the expectation covers.
static rh_status skip_uncovered(const buffer_check *check, int64_t *variables, rh_region *range) {
  const rh_expression *where = rh_element_condition(check->expected);
  for (; range->count && where; range->offset++, range->count--) {
    bool applies;
    variables[RH_VARIABLE_INDEX] = (int64_t)range->offset;
    RH_TRY(rh_evaluate_condition(where, variables, &applies));
    if (applies)
      break;
  }
  return RH_OK;
}

static rh_status check_defined(buffer_check *check, uint32_t flattened_id, int64_t *variables,
                               rh_region rest) {
  const rh_device_id device = check->run->job->assignment.devices->ids[flattened_id];
  const rh_cluster *reference = check->run->reference;
  const uint32_t index = reference->fold ? reference->fold->class_of[flattened_id] : flattened_id;
  const uint64_t end = rest.offset + rest.count;
  rh_undefined_origin origin;
  for (;; rest.count = end - rest.offset) {
    reference->extension.observer->find_undefined(reference->devices[index].device, &rest, &origin);
    if (rest.count == 0)
      return RH_OK;
    RH_TRY(skip_uncovered(check, variables, &rest));
    if (rest.count)
      break;
  }
  if (!check->is_undefined) {
    check->finding.devices.count = 0;
    check->first_wrong = rh_format("%s[%" PRIu64 ":%" PRIu64 "] on device %d is undefined",
                                   rh_one_line(check->expected->slice.buffer->name).text,
                                   rest.offset, rest.offset + rest.count, device.value);
    rh_append(&check->finding.message, "the expected %s: %s", check->first_wrong.text,
              rh_format_undefined(&origin).text);
    rh_finding_builder_mention(&check->finding, origin.thunk);
    RH_TRY(RH_PUSH(&check->arena, check->finding.causes,
                   (rh_suspect){check->finding.line, rh_undefined_cause(&origin)}));
  }
  check->is_undefined = true;
  return RH_PUSH(&check->arena, check->finding.devices, device);
}

static rh_status check_device(buffer_check *check, uint32_t flattened_id) {
  const rh_expected_buffer *expected = check->expected;
  int64_t variables[RH_VARIABLE_LOOPS];
  bool applies;
  rh_job_bind_device(check->run->job, flattened_id, variables);
  RH_TRY(rh_expected_buffer_applies(expected, variables, &applies));
  if (!applies ||
      is_lost(check->run->result, check->run->job->assignment.devices->ids[flattened_id]))
    return RH_OK;
  rh_region whole;
  rh_region region;
  const void *contents;
  RH_TRY(rh_buffer_region(expected->slice.buffer, variables, &whole));
  RH_TRY(rh_slice_resolve(&expected->slice, &whole, variables, &region));
  if (check->run->reference && expected->slice.buffer->is_tracked)
    RH_TRY(check_defined(check, flattened_id, variables, region));
  if (check->is_undefined || !rh_finished_run_holds(check->run, expected->slice.buffer))
    return RH_OK;
  rh_expectation expectation = {check->type,
                                .where = rh_element_condition(expected),
                                {expected->tolerance},
                                expected->tolerance >= 0 && rh_type_precision(check->type)};
  RH_TRY(rh_value_reader_open(&expectation.equals,
                              &(rh_fill){expected->equals, variables, RH_VARIABLE_LOOPS}, &region));
  RH_TRY(check->run->view(check->run->state, flattened_id, &region, &contents));
  return check_elements(check, flattened_id, &expectation, region, contents);
}

static rh_status report_wrong(buffer_check *check) {
  rh_device_set_sort(&check->finding.devices);
  check->finding.culprits = check->finding.devices;
  check->finding.wrongness.is_partial = check->wrong < check->checked;
  if (check->is_undefined) {
    check->finding.kind = RH_FINDING_UNDEFINED_READ;
    rh_append(&check->finding.message, "\n  undefined on %s",
              rh_format_devices(&check->finding.devices).text);
    return rh_finding_builder_submit(&check->finding, check->run->job->context, check->run->result);
  }
  rh_append(&check->finding.message, "%s\n  wrong: %" PRIu64 " of %" PRIu64 " elements, on %s",
            check->first_wrong.text, check->wrong, check->checked,
            rh_format_devices(&check->finding.devices).text);
  if (rh_type_precision(check->type) && check->expected->tolerance < 0 &&
      check->expected->slice.buffer->terms)
    rh_append(&check->finding.message, "\n  rounding explains %s; 'tolerance' sets another bound",
              check->bound > 0 ? rh_format("a relative error of at most %.2g", check->bound).text
                               : "no error here");
  return rh_finding_builder_submit(&check->finding, check->run->job->context, check->run->result);
}

static rh_status check_buffer(buffer_check *check) {
  rh_result *result = check->run->result;
  const rh_short_string subject = rh_format("buffer %s", check->expected->text);
  const bool is_held = rh_finished_run_holds(check->run, check->expected->slice.buffer);
  const uint32_t devices =
      is_held || check->expected->slice.buffer->is_tracked ? result->device_count : 0;
  for (uint32_t d = 0; result->outcome == RH_OUTCOME_COMPLETED && d < devices; d++) {
    const rh_status status = rh_status_at_line(check_device(check, d), check->expected->line);
    if (rh_failed(status))
      rh_result_stop(result,
                     RH_PREFIX(status, "line %u, device %d, expected %s: ", check->expected->line,
                               check->run->job->assignment.devices->ids[d].value, subject.text));
  }
  // A backend that could hold the values, and was told not to, has not judged what it should.
  if (!is_held && !check->is_undefined)
    return result->clock != RH_CLOCK_SIMULATED
               ? rh_result_add_check(result, subject.text, RH_UNDECIDED,
                                     "its values were not computed")
               : rh_result_add_check(result, subject.text, RH_NOT_CHECKED,
                                     "this backend holds no values for it");
  if (result->outcome != RH_OUTCOME_COMPLETED)
    return rh_result_add_check(result, subject.text, RH_UNDECIDED, "the run did not complete");
  if (check->checked == 0 && !check->is_undefined)
    return rh_result_add_check(result, subject.text, RH_UNDECIDED,
                               "it covers no element of a device that is left");
  if (check->wrong == 0 && check->doubtful && !check->is_undefined)
    return rh_result_add_check(
        result, subject.text, RH_UNDECIDED,
        rh_format("%s, which rounding and a lost rank could both explain; use a wider type, "
                  "values that sum exactly, or a 'tolerance'",
                  check->first_wrong.text)
            .text);
  if (check->wrong == 0 && !check->is_undefined)
    return rh_result_add_check(
        result, subject.text, RH_PASSED,
        rh_format("%" PRIu64 " element%s", check->checked, rh_plural(check->checked)).text);
  RH_TRY(report_wrong(check));
  const bool is_expected = check->run->job->expected.findings & 1U << check->finding.kind;
  RH_TRY(rh_result_add_check(
      result, subject.text, is_expected ? RH_PASSED : RH_FAILED,
      is_expected
          ? rh_format("%s, as 'findings' expects", check->is_undefined ? "undefined" : "wrong").text
          : check->first_wrong.text));
  result->checks.items[result->checks.count - 1].wrong_elements = check->wrong;
  return RH_OK;
}

rh_status rh_expect_buffers(const rh_finished_run *run) {
  const rh_expectations *all = &run->job->expected;
  for (size_t i = 0; i < all->buffers.count; i++) {
    const rh_expected_buffer *expected = &all->buffers.items[i];
    buffer_check check = {
        run, expected, expected->slice.buffer->type,
        .finding = {RH_FINDING_WRONG_VALUE, expected->line, .message.arena = &check.arena}};
    const rh_status status = check_buffer(&check);
    rh_arena_free(&check.arena);
    RH_TRY(status);
    rh_check *added = &run->result->checks.items[run->result->checks.count - 1];
    added->line = expected->line;
    added->buffer = expected->slice.buffer->name;
  }
  return RH_OK;
}
