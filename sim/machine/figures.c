#include "sim/machine/figures.h"

#include "base/suggest.h"
#include "runtime/context/context.h"

rh_status rh_figure_find(const char *name, const rh_parameter **parameter) {
  rh_short_string names[RH_MAX_PARAMETERS];
  rh_suggester suggester = {.word = name};
  for (*parameter = rh_parameters; (*parameter)->key; ++*parameter) {
    rh_short_string *known = &names[*parameter - rh_parameters];
    *known = rh_parameter_name(*parameter);
    if (strcmp(known->text, name) == 0)
      return RH_OK;
    rh_suggester_offer(&suggester, known->text);
  }
  return RH_FAIL_UNKNOWN(&suggester, "figure of the machine");
}

rh_status rh_machine_set(rh_context *context, const rh_machine *machine, const rh_setting *figures,
                         size_t count, const rh_machine **changed) {
  rh_machine *copy;
  rh_machine given = {0}; // 1 for each figure that is set
  RH_TRY(RH_NEW(&context->arena, copy, 1));
  *copy = *machine;
  for (const rh_setting *figure = figures; figure < figures + count; figure++) {
    const rh_parameter *parameter;
    RH_TRY(rh_figure_find(figure->name, &parameter));
    *rh_parameter_in(&given, parameter) = 1;
    const rh_status status =
        rh_parameter_parse(NULL, parameter, figure->value, rh_parameter_in(copy, parameter));
    if (rh_failed(status))
      return RH_PREFIX(status, "%s=%s: ", figure->name, figure->value);
  }
  rh_machine_follow(copy, machine->nvlink_bandwidth, given.switch_reduction_bandwidth == 0,
                    given.gpus_per_node != 0 && given.nic_count == 0);
  if (copy->gpus_in_use > copy->gpus_per_node)
    return RH_FAIL(RH_INVALID_ARGUMENT, "'gpus_in_use' is more than the %.0f GPUs of a node",
                   copy->gpus_per_node);
  if (machine->overrides.nic_of_gpu.count &&
      (copy->gpus_per_node != machine->gpus_per_node || copy->nic_count != machine->nic_count))
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the machine %s gives each GPU its NIC with 'of_gpu', so only its file can "
                   "change how many there are",
                   machine->name);
  *changed = copy;
  return RH_OK;
}
