#include "importers/nccl_tests.h"

#include "importers/sweep_runs.h"
#include "store/store.h"

bool rh_sweep_has_passed(const rh_measured_sweep *sweep) {
  return !sweep->failure.line && !sweep->has_wrong_values && !rh_wrong_rows_of(sweep).count;
}

static rh_status read_file(rh_import_state *state, const rh_source *source) {
  return rh_sweep_input_add(&state->arena, &state->sweeps, source);
}

static rh_status record_sweeps(rh_sweep_target *target, const rh_nccl_tests *tests) {
  RH_TRY(rh_import_open_store(target->state, target->path));
  rh_status status = rh_store_begin(target->state->store);
  for (size_t i = 0; !rh_failed(status) && i < tests->sweeps.count; i++)
    status = rh_sweep_record(target, &tests->sweeps.items[i]);
  return rh_store_end(target->state->store, status);
}

static rh_status import_file(rh_import_state *state, const rh_sweep_file *file) {
  const rh_nccl_tests *tests = &file->tests;
  rh_sweep_target target = {state, file->path};
  rh_benchmark_detail *detail;
  RH_TRY(RH_NEW(&state->arena, detail, 1));
  if (tests->sweeps.count)
    RH_TRY(record_sweeps(&target, tests));
  *detail = (rh_benchmark_detail){{file->path, .added = target.added, .present = target.present,
                                   .unfinished = tests->gaps.count},
                                  tests};
  for (size_t i = 0; i < tests->sweeps.count; i++) {
    detail->benchmark.rows += tests->sweeps.items[i].rows.count;
    detail->benchmark.failed += !rh_sweep_has_passed(&tests->sweeps.items[i]);
  }
  return RH_PUSH(&state->arena, state->benchmarks, &detail->benchmark);
}

static rh_status import(const rh_import_batch *batch) {
  rh_import_state *state = batch->state;
  for (size_t i = 0; i < state->sweeps.files.count; i++)
    rh_reporter_fail(&state->reporter, import_file(state, &state->sweeps.files.items[i]));
  return RH_OK;
}

const rh_importer rh_nccl_tests_importer = {
    .kind = RH_KIND_OF_SWEEPS,
    .description = "output of nccl-tests",
    .records_runs = true,
    .recognise = rh_nccl_tests_recognise,
    .read = read_file,
    .import = import,
};
