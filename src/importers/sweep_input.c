#include "importers/sweep_input.h"

#include "import/nccl_inspector/sweeps.h"

static void report_notes(const rh_reporter *reporter, const char *path,
                         const rh_sweep_notes *notes) {
  for (size_t i = 0; i < notes->count; i++)
    rh_reporter_notify(reporter, RH_NOTICE_INPUT, "%s:%u: %s", path, notes->items[i].line,
                       notes->items[i].message);
}

static rh_status add_file(rh_arena *arena, rh_sweep_input *input, rh_sweep_file file) {
  report_notes(input->reporter, file.path, &file.tests.notes);
  report_notes(input->reporter, file.path, &file.tests.gaps);
  for (size_t i = 0; i < file.tests.refusals.count; i++) {
    const rh_sweep_note *refusal = &file.tests.refusals.items[i];
    rh_reporter_fail(input->reporter,
                     RH_FAIL_IN_FILE(file.path, refusal->line, 0, "%s", refusal->message));
  }
  return RH_PUSH(arena, input->files, file);
}

rh_status rh_sweep_input_add(rh_arena *arena, rh_sweep_input *input, const rh_source *source) {
  rh_sweep_file file = {source->path, RH_KIND_OF_SWEEPS};
  RH_TRY(rh_nccl_tests_read(arena, source, input->given, &file.tests));
  return add_file(arena, input, file);
}

rh_status rh_sweep_input_join(rh_arena *arena, rh_sweep_input *input) {
  rh_inspected_jobs jobs = {0};
  RH_TRY(rh_inspector_make_sweeps(arena, &input->inspected, &jobs));
  if (input->inspected.comms.count && !jobs.count)
    rh_reporter_fail(input->reporter, RH_FAIL(RH_INVALID_ARGUMENT,
                                              "NCCL Inspector's logs have no timed collective"));
  for (size_t i = 0; i < jobs.count; i++)
    RH_TRY(add_file(
        arena, input,
        (rh_sweep_file){jobs.items[i].path, RH_KIND_OF_INSPECTED_SWEEPS, jobs.items[i].tests}));
  return RH_OK;
}

typedef enum flag {
  COLLECTIVE,
  DEVICES,
  GPUS_PER_NODE,
  GPUS_PER_THREAD,
  FLAG_COUNT
} flag;

static const char *const flag_names[FLAG_COUNT] = {"collective", "devices", "gpus-per-node",
                                                   "gpus-per-thread"};

static uint32_t value_of(rh_sweep_shape shape, flag f) {
  const uint32_t values[FLAG_COUNT] = {shape.collective, shape.ranks, shape.gpus_per_node,
                                       shape.gpus_per_thread};
  return values[f];
}

static rh_short_string format_value(rh_sweep_shape shape, flag f) {
  return f == COLLECTIVE ? rh_format("%s", rh_benchmarks[shape.collective].name)
                         : rh_format("%u", value_of(shape, f));
}

// A job can be smaller than a node, and a node's part of it smaller than a thread's.
static bool fits(rh_sweep_shape shape, rh_sweep_shape given, flag f) {
  const uint32_t most = f >= GPUS_PER_NODE ? value_of(shape, f - 1) : UINT32_MAX;
  return !value_of(shape, f) || value_of(shape, f) == RH_MIN_OF(value_of(given, f), most);
}

static bool fits_some(const rh_sweep_input *input, flag f) {
  for (size_t i = 0; i < input->files.count; i++) {
    const rh_nccl_tests *tests = &input->files.items[i].tests;
    if (tests->refusals.count)
      return true;
    for (size_t j = 0; j < tests->sweeps.count; j++)
      if (fits(tests->sweeps.items[j].shape, input->given, f))
        return true;
  }
  return false;
}

static rh_status check_flag(const rh_sweep_input *input, flag f, bool has_other_use) {
  const bool has_use = has_other_use || fits_some(input, f);
  for (size_t i = 0; i < input->files.count; i++) {
    const rh_sweep_file *file = &input->files.items[i];
    for (size_t j = 0; j < file->tests.sweeps.count; j++) {
      const rh_measured_sweep *sweep = &file->tests.sweeps.items[j];
      if (fits(sweep->shape, input->given, f))
        continue;
      const rh_short_string fault =
          rh_format("--%s %s does not fit: it shows %s", flag_names[f],
                    format_value(input->given, f).text, format_value(sweep->shape, f).text);
      if (!has_use)
        return RH_FAIL_IN_FILE(file->path, sweep->line, 0, "%s", fault.text);
      rh_reporter_notify(input->reporter, RH_NOTICE_INPUT, "%s:%u: %s, which is used", file->path,
                         sweep->line, fault.text);
    }
  }
  return has_use ? RH_OK
                 : RH_FAIL(RH_INVALID_ARGUMENT,
                           "--%s has no effect: it describes output of nccl-tests%s, and none is "
                           "among the inputs",
                           flag_names[f], f == GPUS_PER_NODE ? " or profiler traces" : "");
}

rh_status rh_sweep_input_check_flags(const rh_sweep_input *input, bool has_traces) {
  for (flag f = 0; f < FLAG_COUNT; f++)
    if (value_of(input->given, f))
      RH_TRY(check_flag(input, f, has_traces && f == GPUS_PER_NODE));
  return RH_OK;
}
