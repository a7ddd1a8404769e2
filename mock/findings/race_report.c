#include "mock/findings/race_report.h"

#include <inttypes.h>

#include "runtime/job/overlap.h"
#include "runtime/job/site.h"
#include "runtime/thunks/classes.h"

static rh_short_string format_slice(const rh_hazard *hazard, uint64_t low, uint64_t high) {
  return rh_format("%s[%" PRIu64 ":%" PRIu64 "]", rh_one_line(hazard->buffer).text, low, high);
}

static rh_short_string format_access(const rh_hazard *hazard, const rh_memory_access *access) {
  return format_slice(hazard, access->low, access->high);
}

static void add_side(rh_string_builder *text, const rh_hazard *hazard,
                     const rh_memory_access *access) {
  const rh_thunk *thunk = access->site.thunk;
  const bool has_iterations = access == &hazard->later || hazard->kind == RH_HAZARD_IN_GROUP;
  rh_append(text, "\n  %s%s", access->stream ? "stream " : "host",
            access->stream ? rh_one_line(access->stream).text : "");
  if (thunk->parent_block ? thunk->parent_block->program->job->programs.count > 1
                          : thunk->info.program != NULL)
    rh_append(text, " of %s", rh_one_line(thunk->info.program).text);
  rh_append(text, ": %s (%s) %s %s", rh_site_thunk(thunk).text,
            has_iterations
                ? rh_site_place(access->site, access->site).text
                : rh_format("%s%s", rh_site_line(thunk).text, rh_site_source(thunk).text).text,
            access->writes ? "writes" : "reads", format_access(hazard, access).text);
}

static void add_remedy(rh_string_builder *text, const rh_hazard *hazard) {
  const rh_thunk *first = hazard->earlier.site.thunk;
  const rh_thunk *later = hazard->later.site.thunk;
  const rh_thunk *group =
      later->parent_block && rh_communicates(later->info.kind) ? later->parent_block->group : NULL;
  const rh_short_string place = rh_site_line(group ? group : later);
  rh_append(text, "\n  hint: ");
  if (hazard->kind == RH_HAZARD_IN_GROUP)
    rh_append(text,
              "the calls of a group run at once; give them separate slices, or separate groups");
  else if (!later->parent_block)
    rh_append(text, "have the later of the two wait for an event that is recorded after the other");
  else if (first->parent_block->program != later->parent_block->program)
    rh_append(text, "give program %s 'after: [%s]', or have both hold one mutex until a sync",
              rh_one_line(later->info.program).text, rh_one_line(first->info.program).text);
  else if (!hazard->later.stream)
    rh_append(text, "put 'sync: {stream: %s}' before %s", rh_one_line(first->stream_name).text,
              place.text);
  else
    rh_append(text, "put 'wait: {stream: %s, for: %s}' before %s",
              rh_one_line(later->stream_name).text, rh_one_line(first->stream_name).text,
              place.text);
}

static void describe_race(rh_string_builder *text, const rh_hazard *hazard) {
  const rh_memory_access *earlier = &hazard->earlier;
  const rh_memory_access *later = &hazard->later;
  rh_append(text, "nothing orders %s and %s, which both use %s on device %d",
            rh_site_line(earlier->site.thunk).text, rh_site_line(later->site.thunk).text,
            format_slice(hazard, RH_MAX_OF(earlier->low, later->low),
                         RH_MIN_OF(earlier->high, later->high))
                .text,
            hazard->device.value);
  add_side(text, hazard, earlier);
  add_side(text, hazard, later);
  add_remedy(text, hazard);
}

static void add_form_in_place(rh_string_builder *text, const rh_hazard *hazard) {
  const rh_range in = {hazard->earlier.low, hazard->earlier.high - hazard->earlier.low};
  const rh_range out = {hazard->later.low, hazard->later.high - hazard->later.low};
  const bool moves_in = in.length < out.length;
  const uint64_t length = moves_in ? in.length : out.length;
  const uint64_t start = rh_start_in_place(moves_in ? out : in, length, hazard->rank);
  rh_append(text, "\n  hint: in place, '%s' is %s", moves_in ? "in" : "out",
            format_slice(hazard, start, start + length).text);
  if (in.length != out.length)
    rh_append(text, ", which is rank * %" PRIu64 " into '%s' on rank %d", length,
              moves_in ? "out" : "in", hazard->rank.value);
  rh_append(text, "; or give the two separate slices");
}

static void describe_read(rh_string_builder *text, const rh_hazard *hazard) {
  const rh_site site = hazard->later.site;
  rh_append(text, "%s (%s) reads %s ", rh_site_thunk(site.thunk).text,
            rh_site_place(site, site).text, format_access(hazard, &hazard->earlier).text);
  if (hazard->kind == RH_HAZARD_UNDEFINED_READ) {
    rh_append(text, "on device %d, which is undefined: %s", hazard->device.value,
              rh_format_undefined(&hazard->origin).text);
    return;
  }
  rh_append(text, "while it writes %s on device %d, which NCCL leaves undefined",
            format_access(hazard, &hazard->later).text, hazard->device.value);
  if (hazard->can_be_in_place)
    add_form_in_place(text, hazard);
  else
    rh_append(text, "\n  hint: %s has no in-place form; give 'in' and 'out' separate slices",
              rh_thunk_kind_name(site.thunk->info.kind));
}

static rh_status report(rh_context *context, rh_result *result, rh_arena *arena,
                        rh_hazard *hazard) {
  rh_device_set_sort(&hazard->devices);
  rh_finding_builder finding = {rh_hazard_finding_kind(hazard), .devices = hazard->devices,
                                .culprits = hazard->devices, .message.arena = arena};
  rh_finding_builder_locate(&finding, hazard->later.site.thunk);
  if (hazard->kind == RH_HAZARD_UNORDERED || hazard->kind == RH_HAZARD_IN_GROUP) {
    RH_TRY(rh_finding_builder_add_cause(&finding, hazard->earlier.site.thunk, 0));
    describe_race(&finding.message, hazard);
  } else {
    describe_read(&finding.message, hazard);
    rh_finding_builder_mention(&finding, hazard->origin.thunk);
  }
  RH_TRY(rh_finding_builder_add_cause(
      &finding, hazard->later.site.thunk,
      hazard->kind == RH_HAZARD_UNDEFINED_READ ? rh_undefined_cause(&hazard->origin) : 0));
  if (hazard->devices.count > 1)
    rh_append(&finding.message, "\n  the same on %s", rh_format_devices(&hazard->devices).text);
  return rh_finding_builder_submit(&finding, context, result);
}

rh_status rh_report_hazards(rh_context *context, rh_result *result, rh_hazards *hazards) {
  for (; hazards->reported < hazards->all.count; hazards->reported++)
    RH_TRY(report(context, result, hazards->arena, hazards->all.items[hazards->reported]));
  return RH_OK;
}
