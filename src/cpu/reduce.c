#include "cpu/reduce.h"

typedef struct reduction {
  const rh_loops *loops;
  const rh_reduce_task *task;
} reduction;

static void reduce_part(void *job, uint64_t first, uint64_t count) {
  const reduction *r = job;
  r->loops->reduce(r->task, first, count);
}

void rh_reduce(rh_cpu *cpu, const rh_reduce_task *task) {
  rh_parallel_for(cpu, reduce_part, &(reduction){rh_cpu_loops(cpu), task}, task->count,
                  rh_grain_of((task->input_count + task->output_count) * rh_type_size(task->type)));
}
