#include "cli/options/advice.h"

#include "base/text.h"
#include "runtime/result/result.h"

const char *rh_advice_for(rh_reason reason) {
  static const char *const advice[RH_REASON_COUNT] = {
      [RH_REASON_STEP_LIMIT] = "; if no loop is endless, raise --max-steps",
      [RH_REASON_MEMORY_LIMIT] = "; raise --max-memory",
      [RH_REASON_TIME_LIMIT] = "; raise --timeout",
      [RH_REASON_VALUES_TOO_LARGE] =
          "; raise --max-memory, or use --backend sim, which holds no payload",
      [RH_REASON_SEARCH_BUDGET] = "; raise --budget",
      [RH_REASON_MACHINE_FILE] = "; give it to --machine",
  };
  return reason < RH_REASON_COUNT && advice[reason] ? advice[reason] : "";
}

static rh_status add_advice(rh_result *owner, rh_reason reason, const char **message) {
  if (!*rh_advice_for(reason))
    return RH_OK;
  rh_string_builder text = {.arena = rh_result_arena(owner)};
  rh_append(&text, "%s%s", *message, rh_advice_for(reason));
  return rh_string_finish(&text, message);
}

rh_status rh_advise_result(rh_result *result) {
  for (size_t i = 0; i < result->checks.count; i++)
    RH_TRY(add_advice(result, result->checks.items[i].reason, &result->checks.items[i].detail));
  return add_advice(result, result->reason, &result->message);
}

rh_status rh_advise_search(rh_search *search) {
  RH_TRY(rh_advise_result(search->witness.result));
  return add_advice(search->witness.result, search->reason, &search->caveat);
}
