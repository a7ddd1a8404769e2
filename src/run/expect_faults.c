#include "base/units.h"
#include "run/expect.h"

static rh_phrase subject_of(const rh_fault *fault) {
  const char *name = rh_fault_name(fault->kind);
  return fault->line ? rh_phrase_of("fault %s (line %u)", name, fault->line)
                     : rh_phrase_of("fault %s", name);
}

static rh_phrase why_not_met(const rh_fault *fault, const rh_result *result) {
  const int device = fault->device.value;
  if (fault->kind == RH_FAULT_SLOW_DEVICE)
    return rh_phrase_of("device %d launched no kernel", device);
  if (fault->kind == RH_FAULT_JITTER)
    return rh_phrase_of("no compute was launched");
  if (fault->kind == RH_FAULT_SLOW_LINK)
    return rh_phrase_of("nothing went through NIC %u of node %u", fault->nic, fault->node);
  if (fault->before)
    return rh_phrase_of("device %d never came to %s", device, rh_one_line(fault->before).text);
  return rh_phrase_of(
      "device %d stopped before %s%s", device, rh_time_phrase((double)fault->at).text,
      result->clock == RH_CLOCK_SIMULATED
          ? ""
          : "; a transfer takes 1 us on mock, so use 'before', sim or 'rehearse check'");
}

rh_status rh_judge_faults(const rh_evidence *evidence) {
  rh_result *result = evidence->result;
  for (size_t i = 0; i < evidence->job->faults.count; i++) {
    const rh_fault *fault = &evidence->job->faults.items[i];
    const rh_phrase subject = subject_of(fault);
    if (evidence->is_real)
      RH_TRY(rh_result_add_check(result, subject.text, RH_NOT_CHECKED,
                                 "real backends inject no faults"));
    else if (fault->kind == RH_FAULT_SLOW_LINK && result->clock != RH_CLOCK_SIMULATED)
      RH_TRY(rh_result_add_check(result, subject.text, RH_NOT_CHECKED, "the mock has no links"));
    else if (!rh_result_has_met_fault(result, i))
      RH_TRY(rh_result_add_check(
          result, subject.text, RH_UNDECIDED,
          rh_phrase_of("it never struck: %s", why_not_met(fault, result).text).text));
  }
  return RH_OK;
}
