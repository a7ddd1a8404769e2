// The buffers of a step's scenario, which add up to all that a device's tensors take at their peak.
#ifndef RH_WORKLOADS_LLM_BUFFERS_H
#define RH_WORKLOADS_LLM_BUFFERS_H

#include "workloads/llm/generator.h"
#include "workloads/llm/memory.h"

// A device's memory. The rest is in no buffer, so that a small model runs on a small computer.
#define RH_LLM_MEMORY "floor(buffers * (1 + fragmentation)) + runtime_bytes"

typedef struct rh_llm_buffer {
  rh_llm_memory_part part;
  const char *name;
  const char *type;
  const char *count;
} rh_llm_buffer;

typedef struct rh_llm_buffers {
  rh_llm_buffer items[32];
  size_t count;
} rh_llm_buffers;

rh_llm_buffers rh_llm_buffers_of(const rh_llm_generator *g);

#endif
