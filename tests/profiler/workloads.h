// Jobs as PyTorch runs them, for the suites of the profiler's importer.
#ifndef TESTS_PROFILER_WORKLOADS_H
#define TESTS_PROFILER_WORKLOADS_H

#include "profiler/traced_job.h"

enum {
  MEBI = 1 << 20
};

static inline void launch_everywhere(traced_job *job, const char *name, double time) {
  for (uint32_t rank = 0; rank < job->size; rank++) {
    spend(job, rank, 30);
    launch(job, rank, MAIN_STREAM, name, time);
  }
}

static inline void synchronize_everywhere(traced_job *job) {
  for (uint32_t rank = 0; rank < job->size; rank++)
    synchronize(job, rank, MAIN_STREAM);
}

static inline void all_reduce_and_wait(traced_job *job, process_group group, uint64_t count,
                                       double transfer) {
  const work w = issue(job, group, "allreduce", count, transfer);
  await(job, &w);
}

// Each layer's kernel takes 1 ms, and on the slow rank 1.5 ms. Its all-reduce takes 400 us.
static inline void run_layers(traced_job *job, uint32_t layers, uint32_t slow_rank) {
  for (uint32_t layer = 0; layer < layers; layer++) {
    for (uint32_t rank = 0; rank < job->size; rank++) {
      spend(job, rank, 50);
      launch(job, rank, MAIN_STREAM, "void at::native::gemm<float, 4>(float*, int)",
             rank == slow_rank ? 1500 : 1000);
    }
    all_reduce_and_wait(job, whole_job(job), MEBI, 400);
  }
  launch_everywhere(job, "loss", 20);
  synchronize_everywhere(job);
  end_step(job);
}

static inline double number_in(const json_t *object, const char *key) {
  require(json_is_number(json_object_get(object, key)), "there is no number '%s'", key);
  return json_number_value(json_object_get(object, key));
}

#endif
