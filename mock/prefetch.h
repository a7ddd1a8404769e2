// Prefetches the memory of the work that ends next. A run of many devices visits each one's memory
// once a step, so nearly every visit would otherwise miss the processor's cache.
#ifndef RH_MOCK_PREFETCH_H
#define RH_MOCK_PREFETCH_H

#include "mock/engine/engine.h"

// Call it with the task that was just taken from the event queue. It changes nothing.
void rh_prefetch_tasks(const rh_engine *engine, const rh_task *task);

#endif
