// Checks that each fault of the job had an effect.
#include "base/units.h"
#include "run/expect.h"

static rh_short_string subject_of(const rh_fault *fault) {
  const char *name = rh_fault_name(fault->kind);
  return fault->line ? rh_format("fault %s (line %u)", name, fault->line)
                     : rh_format("fault %s", name);
}

static rh_short_string why_not_met(const rh_fault *fault, const rh_result *result) {
  const int device = fault->device.value;
  if (fault->kind == RH_FAULT_SLOW_DEVICE)
    return rh_format("device %d launched no kernel", device);
  if (fault->kind == RH_FAULT_JITTER)
    return rh_format("no compute was launched");
  if (fault->kind == RH_FAULT_SLOW_LINK)
    return rh_format("nothing went through NIC %u of node %u", fault->nic, fault->node);
  if (fault->before)
    return rh_format("device %d never came to %s", device, rh_one_line(fault->before).text);
  return rh_format(
      "device %d stopped before %s%s", device, rh_format_time((double)fault->at).text,
      result->clock == RH_CLOCK_SIMULATED
          ? ""
          : "; a transfer takes 1 us on mock, so use 'before', sim or 'rehearse check'");
}

rh_status rh_expect_faults(const rh_finished_run *run) {
  rh_result *result = run->result;
  for (size_t i = 0; i < run->job->faults.count; i++) {
    const rh_fault *fault = &run->job->faults.items[i];
    const rh_short_string subject = subject_of(fault);
    if (run->is_real)
      RH_TRY(rh_result_add_check(result, subject.text, RH_NOT_CHECKED,
                                 "real backends inject no faults"));
    else if (fault->kind == RH_FAULT_SLOW_LINK && result->clock != RH_CLOCK_SIMULATED)
      RH_TRY(rh_result_add_check(result, subject.text, RH_NOT_CHECKED, "the mock has no links"));
    else if (!rh_result_has_met_fault(result, i))
      RH_TRY(rh_result_add_check(
          result, subject.text, RH_UNDECIDED,
          rh_format("it never struck: %s", why_not_met(fault, result).text).text));
  }
  return RH_OK;
}
