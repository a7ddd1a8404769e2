#include "cli/sweep_input.h"

#include "cli/output.h"

rh_status rh_sweep_shape_read(const rh_invocation *call, rh_sweep_shape *given) {
  const char *collective = rh_option_value(call, "collective");
  *given = (rh_sweep_shape){0};
  if (collective)
    RH_TRY(rh_benchmark_parse(collective, &given->collective));
  RH_TRY(rh_option_between(call, "devices", 1, RH_MAX_DEVICES, &given->ranks));
  RH_TRY(rh_option_between(call, "gpus-per-node", 1, RH_MAX_DEVICES, &given->gpus_per_node));
  return rh_option_between(call, "gpus-per-thread", 1, RH_MAX_DEVICES, &given->gpus_per_thread);
}

// Names the flag that a sweep contradicts, if any.
static rh_phrase contradiction(rh_sweep_shape shape, rh_sweep_shape given, bool counts_layout) {
  if (given.collective && given.collective != shape.collective)
    return rh_phrase_of("--collective %s does not fit: it shows %s",
                        rh_benchmarks[given.collective].name, rh_benchmarks[shape.collective].name);
  if (given.ranks && given.ranks != shape.ranks)
    return rh_phrase_of("--devices %u does not fit: it shows %u", given.ranks, shape.ranks);
  if (counts_layout && given.gpus_per_node &&
      RH_LESSER(given.gpus_per_node, shape.ranks) != shape.gpus_per_node)
    return rh_phrase_of("--gpus-per-node %u does not fit: it shows %u", given.gpus_per_node,
                        shape.gpus_per_node);
  if (counts_layout && given.gpus_per_thread &&
      RH_LESSER(given.gpus_per_thread, shape.gpus_per_node) != shape.gpus_per_thread)
    return rh_phrase_of("--gpus-per-thread %u does not fit: it shows %u", given.gpus_per_thread,
                        shape.gpus_per_thread);
  return (rh_phrase){""};
}

rh_status rh_sweeps_load(rh_invocation *call, rh_arena *arena, const rh_source *source,
                         rh_sweep_shape given, rh_nccl_tests *tests) {
  RH_TRY(rh_nccl_tests_read(arena, source, given, tests));
  // Among several sweeps a flag may be meant for another. With one, the user is mistaken.
  const bool is_alone = call->operands.count == 1 && call->operands.items[0] == source->path &&
                        tests->sweeps.count == 1 && !tests->refusals.count;
  for (size_t i = 0; i < tests->sweeps.count; i++) {
    const rh_measured_sweep *sweep = &tests->sweeps.items[i];
    const rh_phrase fault = contradiction(sweep->shape, given, true);
    if (is_alone && *contradiction(sweep->shape, given, false).text)
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s:%u: %s", source->path, sweep->line, fault.text);
    if (*fault.text)
      rh_print_error("%s:%u: %s, which is used\n", source->path, sweep->line, fault.text);
  }
  for (size_t i = 0; i < tests->notes.count; i++)
    rh_print_error("%s\n", tests->notes.items[i]);
  for (size_t i = 0; i < tests->refusals.count; i++)
    rh_invocation_report(call, RH_FAIL(RH_INVALID_ARGUMENT, "%s", tests->refusals.items[i]));
  return RH_OK;
}
