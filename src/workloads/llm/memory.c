#include "workloads/llm/memory.h"

#include "expression/expression.h"
#include "workloads/llm/buffers.h"
#include "workloads/llm/parameters.h"

const char *const rh_llm_memory_part_names[] = {"weights", "gradients", "optimizer", "activations",
                                                "logits",  "workspace", "runtime"};

static rh_status add_buffer(rh_arena *arena, const rh_constants *constants,
                            const rh_llm_buffer *buffer, const rh_llm_step *step,
                            rh_llm_memory *ranks) {
  // The sum of all buffers must not overflow either.
  const rh_integer_range span = {"a buffer's count", 0, (int64_t)1 << 56};
  const rh_expression *expression;
  rh_type type;
  RH_TRY(rh_type_parse(buffer->type, &type));
  RH_TRY(rh_expression_parse(arena, &(rh_scope){constants, .variables = RH_BY_DEVICE},
                             buffer->count, &expression));
  for (uint32_t rank = 0; rank < step->layout.pp; rank++) {
    const int64_t variables[RH_VARIABLE_LOOPS] = {
        [RH_VARIABLE_DEVICE] = (int64_t)rank * (step->workload.devices / step->layout.pp)};
    int64_t count;
    RH_TRY(rh_evaluate_whole(expression, variables, span, &count));
    ranks[rank].parts[buffer->part] += (uint64_t)count * rh_type_size(type);
    ranks[rank].total += (uint64_t)count * rh_type_size(type);
    ranks[rank].pipeline_rank = rank;
  }
  return RH_OK;
}

static rh_status find_peak(rh_tree *tree, const rh_llm_step *step, rh_llm_memory *memory) {
  const rh_llm_generator g = rh_llm_generator_begin(tree, step);
  const rh_part *parameters = rh_llm_put_parameters(&g);
  const rh_llm_buffers buffers = rh_llm_buffers_of(&g);
  if (tree->failed)
    return RH_OUT_OF_MEMORY;
  rh_constants constants = {0};
  for (const rh_part *parameter = parameters->first; parameter; parameter = parameter->next) {
    rh_number value;
    RH_TRY(rh_read_number(&constants, parameter->text, &value));
    RH_TRY(rh_constants_add(&constants, &tree->arena, parameter->key, value));
  }
  for (const rh_part *named = g.definitions->first; named; named = named->next)
    RH_TRY(rh_constants_define(&constants, &tree->arena, named->key, named->text));
  rh_llm_memory *ranks;
  RH_TRY(RH_NEW(&tree->arena, ranks, step->layout.pp));
  for (size_t i = 0; i < buffers.count; i++)
    RH_TRY(add_buffer(&tree->arena, &constants, &buffers.items[i], step, ranks));
  *memory = ranks[0];
  for (uint32_t rank = 1; rank < step->layout.pp; rank++)
    if (ranks[rank].total > memory->total)
      *memory = ranks[rank];
  int64_t total;
  RH_TRY(rh_constants_add(&constants, &tree->arena, "buffers",
                          (rh_number){RH_NUMBER_INTEGER, .integer = (int64_t)memory->total}));
  RH_TRY(rh_read_whole(&constants, RH_LLM_MEMORY, (rh_integer_range){"the memory", 0, INT64_MAX},
                       &total));
  memory->parts[RH_LLM_RUNTIME] = (uint64_t)total - memory->total;
  memory->total = (uint64_t)total;
  return RH_OK;
}

rh_status rh_llm_peak_memory(const rh_llm_step *step, rh_llm_memory *memory) {
  rh_tree tree = {0};
  const rh_status status = find_peak(&tree, step, memory);
  rh_arena_free(&tree.arena);
  return status;
}
