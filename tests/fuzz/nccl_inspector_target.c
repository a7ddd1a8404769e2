// A log of NCCL's Inspector is refused with its file, or gives sweeps that can be recorded.
#include "fuzz/importing.h"
#include "import/nccl_inspector/sweeps.h"

static void insist_is_whole(const rh_measured_sweep *sweep) {
  const rh_sweep_shape *shape = &sweep->shape;
  insist(shape->collective && sweep->rows.count && sweep->nodes <= shape->ranks &&
             shape->gpus_per_node <= shape->ranks &&
             (uint64_t)sweep->nodes * shape->gpus_per_node >= shape->ranks,
         "%u ranks on %u nodes of %u", shape->ranks, sweep->nodes, shape->gpus_per_node);
  for (size_t i = 0; i < sweep->rows.count; i++) {
    const rh_measured_row *row = &sweep->rows.items[i];
    insist(row->bytes && row->calls && row->out_of_place.time_us >= 1 &&
               isfinite(row->out_of_place.time_us),
           "%g", row->out_of_place.time_us);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_arena arena = {0};
  rh_source source;
  rh_inspector_records records = {0};
  rh_inspected_jobs jobs = {0};
  if (decode(&arena, "a.log", data, size, &source) &&
      is_accepted(rh_inspector_read(&arena, &source, &(rh_reporter){0}, &records), "a.log:"))
    insist_ok(rh_inspector_make_sweeps(&arena, &records, &jobs));
  for (size_t i = 0; i < jobs.count; i++)
    for (size_t j = 0; j < jobs.items[i].tests.sweeps.count; j++)
      insist_is_whole(&jobs.items[i].tests.sweeps.items[j]);
  rh_arena_free(&arena);
  return 0;
}
