#include "runtime/result/finding.h"

#include <ctype.h>

#include "base/map.h"

static rh_status intern(rh_context *context, rh_device_set *set, const rh_device_list **list) {
  rh_device_set_sort(set);
  return rh_device_list_intern(context, set->items, set->count, list);
}

void rh_finding_builder_locate(rh_finding_builder *draft, const rh_thunk *thunk) {
  draft->line = thunk ? rh_thunk_get_info(thunk)->line : 0;
  draft->source = thunk ? rh_thunk_get_info(thunk)->source : NULL;
}

rh_status rh_finding_builder_add_cause(rh_finding_builder *draft, const rh_thunk *thunk,
                                       uint32_t way) {
  return RH_PUSH(draft->message.arena, draft->causes,
                 (rh_suspect){thunk ? rh_thunk_get_info(thunk)->line : 0, way});
}

uint32_t rh_cause_key_of(const char *words) {
  uint64_t way = 0;
  for (; *words; words++)
    way = isdigit((unsigned char)*words) ? way : rh_mix(way + (unsigned char)*words);
  return (uint32_t)way;
}

rh_status rh_finding_builder_submit(rh_finding_builder *draft, rh_context *context,
                                    rh_result *result) {
  rh_finding finding = {.kind = draft->kind,
                        .line = draft->line,
                        .causes = draft->causes.items,
                        .cause_count = draft->causes.count,
                        .wrongness = draft->wrongness,
                        .source = draft->source};
  RH_TRY(intern(context, &draft->devices, &finding.devices));
  RH_TRY(intern(context, &draft->culprits, &finding.culprits));
  RH_TRY(rh_string_finish(&draft->message, &finding.message));
  return rh_result_add_finding(result, &finding);
}
