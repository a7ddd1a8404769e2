// Output of nccl-tests is refused with its file, or gives sweeps that can be recorded.
#include "fuzz/importing.h"
#include "import/nccl_tests/nccl_tests.h"

static void insist_is_time(double time_us, const rh_measured_row *row) {
  insist(isnan(time_us) || !row->bytes || isfinite((double)row->bytes / time_us), "%g", time_us);
  insist(!(time_us < 0), "%g", time_us);
}

static void insist_is_whole(const rh_measured_sweep *sweep) {
  const rh_sweep_shape *shape = &sweep->shape;
  const rh_benchmark_traits *traits = &rh_benchmarks[shape->collective];
  insist(!sweep->failure.line || *sweep->failure.error, "line %u", sweep->failure.line);
  insist(!sweep->unfinished.bytes || sweep->unfinished.type < RH_TYPE_COUNT, "no type");
  if (!sweep->rows.count && sweep->failure.line)
    return;
  insist(shape->collective && sweep->rows.count && *sweep->backend, "line %u", sweep->line);
  insist(1 <= shape->gpus_per_thread && shape->gpus_per_thread <= shape->gpus_per_node &&
             shape->gpus_per_node <= shape->ranks && shape->ranks <= RH_MAX_DEVICES,
         "%u, %u, %u", shape->gpus_per_thread, shape->gpus_per_node, shape->ranks);
  insist(sweep->nodes <= shape->ranks &&
             (uint64_t)sweep->nodes * shape->gpus_per_node >= shape->ranks,
         "%u nodes", sweep->nodes);
  for (size_t i = 0; i < sweep->rows.count; i++) {
    const rh_measured_row *row = &sweep->rows.items[i];
    insist(row->type < RH_TYPE_COUNT && (row->op != NULL) == traits->reduces &&
               (row->root >= 0) == traits->has_root,
           "line %u", row->line);
    insist(!isnan(row->out_of_place.time_us) || !isnan(row->in_place.time_us), "no time");
    insist_is_time(row->out_of_place.time_us, row);
    insist_is_time(row->in_place.time_us, row);
  }
}

static void insist_reads(rh_arena *arena, const rh_source *source, rh_sweep_shape given) {
  rh_nccl_tests tests;
  if (!is_accepted(rh_nccl_tests_read(arena, source, given, &tests), "run.log:"))
    return;
  insist(tests.sweeps.count || tests.refusals.count, "nothing was said");
  for (size_t i = 0; i < tests.sweeps.count; i++)
    insist_is_whole(&tests.sweeps.items[i]);
  for (size_t i = 0; i < tests.refusals.count; i++)
    insist(strstr(tests.refusals.items[i].message, "give --") ||
               strstr(tests.refusals.items[i].message, "limit"),
           "%s", tests.refusals.items[i].message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_arena arena = {0};
  rh_source source;
  // Inputs of an odd size come with all flags.
  const rh_sweep_shape given[] = {{0}, {RH_BENCH_ALL_GATHER, 4, 2, 1}};
  if (decode(&arena, "run.log", data, size, &source) && rh_nccl_tests_recognise(&source))
    insist_reads(&arena, &source, given[size % 2]);
  rh_arena_free(&arena);
  return 0;
}
