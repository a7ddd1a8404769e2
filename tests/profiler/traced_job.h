// A made-up PyTorch job that keeps its own true times, and writes the traces that Kineto would.
// Times are in microseconds. A collective is issued on all its ranks at once.
#ifndef TESTS_PROFILER_TRACED_JOB_H
#define TESTS_PROFILER_TRACED_JOB_H

#include <math.h>

#include "base/text.h"
#include "support/shell.h"

enum {
  MOST_RANKS = 40,
  STREAMS = 32,
  MAIN_STREAM = 7,
  QUEUE_DEPTH = 1024,
};

typedef enum trace_dialect {
  ANNOTATIONS, // 2022: whole microseconds, sizes only in "nccl:" ranges, and no groups
  RECORDS,     // the call's facts are only in its `record_param_comms`
  CURRENT,     // they are on the kernel too, and times count from a base
  EXACT_WAITS, // the same with `cuda_sync` events
} trace_dialect;

typedef struct traced_rank {
  rh_string_builder events;
  double clock_offset; // added to every time that is written
  double now;          // on the host
  double free_at[STREAMS];
  double ends[QUEUE_DEPTH]; // of its latest launches
  uint64_t launches;
  int64_t correlation;
  double step_start;
  bool loses_next_call;
} traced_rank;

typedef struct traced_job {
  trace_dialect dialect;
  uint32_t size;
  double kernel_factor;
  double transfer_factor;
  const char *gpu;
  uint32_t gpus_per_node;
  uint32_t step;
  double start; // of the first launch
  double end;   // of the last kernel
  rh_arena arena;
  traced_rank ranks[MOST_RANKS];
} traced_job;

// Ranks in equal steps. Its name is also its stream's number, from 8 on.
typedef struct process_group {
  uint32_t name;
  uint32_t first, stride, size;
} process_group;

// What `work.wait()` waits for.
typedef struct work {
  process_group group;
  double end;
  int64_t records[MOST_RANKS];
} work;

// It lasts until the next one is begun.
traced_job *begin_job(trace_dialect dialect, uint32_t size);

process_group whole_job(const traced_job *job);

void spend(traced_job *job, uint32_t rank, double time);
void launch(traced_job *job, uint32_t rank, uint32_t stream, const char *name, double time);
void wait_for_stream(traced_job *job, uint32_t rank, uint32_t stream, uint32_t awaited);
void synchronize(traced_job *job, uint32_t rank, uint32_t stream);

// `name` is PyTorch's, and `count` that of the input, in floats.
work issue(traced_job *job, process_group group, const char *name, uint64_t count, double transfer);
void await(traced_job *job, const work *w);

// A batch_isend_irecv on both, which the main streams then wait for.
void exchange(traced_job *job, uint32_t from, uint32_t to, bool goes_both_ways, double transfer);

void end_step(traced_job *job);

// Writes FOLDER/rankN.json for each rank.
void write_traces(traced_job *job, const char *folder);

static inline double true_time(const traced_job *job) {
  return job->end - job->start;
}

// Imports the folder as job.yaml, with the tag `real`, and gives the line of JSON.
json_t *import_traces(const char *folder);

// The `time_us` of job.yaml on the simulator, with these `--set` options.
double simulated_time(const char *settings);

// Whether one of an import's notes holds this text.
bool has_note(const json_t *import, const char *part);

#define assert_near(value, wanted, share)                                                          \
  do {                                                                                             \
    const double near_value = (value), near_wanted = (wanted);                                     \
    require(fabs(near_value - near_wanted) <= (share)*near_wanted, "%s is %.3f, not %.3f", #value, \
            near_value, near_wanted);                                                              \
  } while (0)

#endif
