#include "runtime/result/finding.h"

#include "base/map.h"
#include "runtime/job/site.h"
#include "runtime/result/result.h"

static rh_status intern(rh_context *context, rh_device_set *set, const rh_device_list **list) {
  rh_device_set_sort(set);
  return rh_device_list_intern(context, set->items, set->count, list);
}

void rh_finding_builder_locate(rh_finding_builder *builder, const rh_thunk *thunk) {
  builder->line = thunk ? rh_thunk_get_info(thunk)->line : 0;
  builder->source = thunk ? rh_thunk_get_info(thunk)->source : NULL;
}

rh_status rh_finding_builder_add_cause(rh_finding_builder *builder, const rh_thunk *thunk,
                                       uint32_t code) {
  return RH_PUSH(builder->message.arena, builder->causes,
                 (rh_suspect){thunk ? rh_thunk_get_info(thunk)->line : 0, code});
}

void rh_finding_builder_mention(rh_finding_builder *builder, const rh_thunk *thunk) {
  if (thunk)
    builder->message.failed |= rh_failed(
        RH_PUSH(builder->message.arena, builder->mentions, rh_thunk_get_info(thunk)->line));
}

uint32_t rh_undefined_cause(const rh_undefined_origin *origin) {
  const uint64_t source =
      origin->buffer ? rh_key_of_text(origin->buffer).low : rh_thunk_get_info(origin->thunk)->kind;
  return (uint32_t)rh_mix(rh_mix(source) + origin->kind);
}

rh_short_string rh_format_undefined(const rh_undefined_origin *origin) {
  if (origin->kind == RH_LEFT_BY_ABORT)
    return rh_format("it comes from %s (%s), which device %d aborted",
                     rh_site_thunk(origin->thunk).text, rh_site_line(origin->thunk).text,
                     origin->device.value);
  const rh_short_string buffer = rh_one_line(origin->buffer);
  if (origin->kind == RH_ONLY_DECLARED)
    return rh_format("%s on device %d has no 'init', and compute (%s) gives it no values",
                     buffer.text, origin->device.value, rh_site_line(origin->thunk).text);
  if (origin->kind == RH_NEVER_WRITTEN)
    return rh_format("nothing wrote it, and %s has no 'init'", buffer.text);
  return rh_format("it comes from %s on device %d, which nothing had written", buffer.text,
                   origin->device.value);
}

rh_status rh_finding_builder_submit(rh_finding_builder *builder, rh_context *context,
                                    rh_result *result) {
  rh_finding finding = {.kind = builder->kind,
                        .line = builder->line,
                        .causes = builder->causes.items,
                        .cause_count = builder->causes.count,
                        .wrongness = builder->wrongness,
                        .source = builder->source};
  RH_TRY(intern(context, &builder->devices, &finding.devices));
  RH_TRY(intern(context, &builder->culprits, &finding.culprits));
  RH_TRY(rh_string_finish(&builder->message, &finding.message));
  for (size_t i = 0; i < builder->mentions.count; i++)
    RH_TRY(rh_result_involve_line(result, builder->mentions.items[i]));
  return rh_result_add_finding(result, &finding);
}

rh_status rh_report_failed_devices(const rh_device_set *devices, const char *source,
                                   rh_context *context, rh_result *result) {
  rh_finding_builder finding = {RH_FINDING_DEVICE_LOST, .devices = *devices, .culprits = *devices,
                                .message.arena = rh_result_arena(result), .source = source};
  rh_append(&finding.message, "%s failed%s%s", rh_format_set("device", devices).text,
            source ? " at " : "", source ? source : "");
  return rh_finding_builder_submit(&finding, context, result);
}
