// What one thread of each kernel that writes elements does.
#ifndef RH_REAL_KERNELS_THREADS_H
#define RH_REAL_KERNELS_THREADS_H

#include "real/kernels/evaluate.h"
#include "real/kernels/reduce.h"

RH_DEVICE void repeat_element(const rh_repeat_arguments *task, uint64_t index) {
  store_element(task->out, task->size, index, task->element);
}

// A block has consecutive elements, and neighbouring threads take neighbouring ones of them.
#define RH_DEFINE_THREAD(name)                                                            \
  RH_DEVICE void name##_thread(const rh_##name##_arguments *task, uint32_t block,         \
                               uint32_t threads, uint32_t thread) {                       \
    uint64_t index = (uint64_t)block * threads * RH_THREAD_ELEMENTS + thread;             \
    for (int i = 0; i < RH_THREAD_ELEMENTS && index < task->count; i++, index += threads) \
      name##_element(task, index);                                                        \
  }

RH_DEFINE_THREAD(repeat)
RH_DEFINE_THREAD(evaluate)
RH_DEFINE_THREAD(reduce)

#endif
