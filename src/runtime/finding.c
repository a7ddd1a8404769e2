#include "runtime/finding.h"

static rh_status intern(rh_context *context, rh_device_set *set, const rh_device_list **list) {
  rh_device_set_sort(set);
  return rh_device_list_intern(context, set->items, set->count, list);
}

rh_status rh_draft_submit(rh_draft *draft, rh_context *context, rh_result *result) {
  rh_finding finding = {.kind = draft->kind, .line = draft->line};
  RH_TRY(intern(context, &draft->devices, &finding.devices));
  RH_TRY(intern(context, &draft->culprits, &finding.culprits));
  RH_TRY(rh_text_finish(&draft->message, &finding.message));
  return rh_result_add_finding(result, &finding);
}
