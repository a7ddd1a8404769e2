// What a job is expected to do. src/run checks a run against it.
#include "runtime/job/job.h"

const rh_expression *rh_element_condition(const rh_expected_buffer *expected) {
  return expected->where && expected->where->reads & RH_BY_INDEX ? expected->where : NULL;
}

rh_status rh_expected_buffer_applies(const rh_expected_buffer *expected, const int64_t *variables,
                                     bool *applies) {
  return rh_evaluate_condition(rh_element_condition(expected) ? NULL : expected->where, variables,
                               applies);
}

// How many elements' `where` is tried on loading. Past them it is left to the run.
enum {
  MOST_ELEMENTS_TRIED = 1 << 22
};

typedef struct coverage {
  uint64_t tried;
  bool may_cover; // some element of some device
} coverage;

static rh_status check_coverage(const rh_expected_buffer *expected, const rh_region *region,
                                int64_t *variables, coverage *c) {
  const rh_expression *where = rh_element_condition(expected);
  for (uint64_t i = 0; !c->may_cover && i < region->count; i++) {
    variables[RH_VARIABLE_INDEX] = (int64_t)(region->offset + i);
    RH_TRY(rh_evaluate_condition(where, variables, &c->may_cover));
    c->may_cover |= ++c->tried == MOST_ELEMENTS_TRIED;
  }
  return RH_OK;
}

// A list of the wrong length is the file's fault, whatever the run does, and so is an expectation
// that covers nothing.
static rh_status check_elements(const rh_job *job, const rh_expected_buffer_spec *spec,
                                const rh_expected_buffer *expected) {
  coverage covered = {0};
  for (uint32_t device = 0; device < job->assignment.devices->count; device++) {
    int64_t variables[RH_VARIABLE_LOOPS];
    bool applies = true;
    rh_job_bind_device(job, device, variables);
    RH_TRY(rh_blame(rh_expected_buffer_applies(expected, variables, &applies), spec->where));
    if (!applies)
      continue;
    rh_region whole;
    rh_region region = {0};
    rh_value_reader reader;
    RH_TRY(rh_buffer_region(expected->slice.buffer, variables, &whole));
    RH_TRY(rh_blame(rh_slice_resolve(&expected->slice, &whole, variables, &region), spec->slice));
    RH_TRY(rh_blame(rh_value_reader_open(&reader,
                                         &(rh_fill){expected->equals, variables, RH_VARIABLE_LOOPS},
                                         &region),
                    rh_values_spec_text(&spec->equals, device)));
    RH_TRY(rh_blame(check_coverage(expected, &region, variables, &covered), spec->where));
  }
  if (covered.may_cover)
    return RH_OK;
  return spec->where
             ? RH_FAIL_AT(
                   spec->where,
                   "this 'where' selects no element on any device, so nothing would be checked")
             : RH_FAIL_AT(spec->slice,
                          "this slice is empty on every device, so nothing would be checked");
}

rh_status rh_job_expect_buffer(rh_job *job, const rh_expected_buffer_spec *spec) {
  RH_TRY(rh_job_check_open(job));
  rh_scope names = rh_job_names(job);
  rh_expected_buffer expected = {.tolerance = -1, .line = spec->line};
  RH_TRY(rh_values_parse(job->arena, names, &job->assignment, &spec->equals, &expected.equals));
  if (!spec->slice || !expected.equals)
    return RH_FAIL_AT(spec->slice, "an expected buffer needs a slice and values");
  RH_TRY(rh_arena_copy_string(job->arena, spec->slice, &expected.text));
  RH_TRY(rh_slice_parse(job, &names, spec->slice, RH_READ, &expected.slice));
  names.variables |= RH_BY_INDEX;
  RH_TRY(rh_expression_parse(job->arena, &names, spec->where, &expected.where));
  if (spec->tolerance)
    RH_TRY(rh_read_amount(&job->constants, spec->tolerance, "the tolerance", &expected.tolerance));
  RH_TRY(check_elements(job, spec, &expected));
  return RH_PUSH(job->arena, job->expected.buffers, expected);
}

void rh_job_expect_outcomes(rh_job *job, uint32_t outcomes) {
  job->expected.outcomes = outcomes;
}

void rh_job_expect_findings(rh_job *job, uint32_t kinds) {
  job->expected.has_findings = true;
  job->expected.findings = kinds;
}

rh_status rh_job_expect_time(rh_job *job, const char *least, const char *most) {
  if (least)
    RH_TRY(rh_read_time(&job->constants, least, &job->expected.least_time));
  if (most)
    RH_TRY(rh_read_time(&job->constants, most, &job->expected.most_time));
  if (least && most && job->expected.least_time > job->expected.most_time)
    return RH_FAIL_AT(least, "min is above max, so no time could pass; swap them");
  return RH_OK;
}
