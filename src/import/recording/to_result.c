#include "import/recording/to_result.h"

#include "mock/findings/location.h"
#include "mock/findings/race_report.h"
#include "runtime/result/finding.h"
#include "runtime/result/result.h"

typedef struct converter {
  const rh_recording *recording;
  const rh_recorded_scenario *scenario;
  rh_context *context;
  rh_result *result;
  rh_map stream_names;
} converter;

static rh_site site_of(const converter *c, uint32_t event) {
  return (rh_site){
      c->result->thunks.items[rh_thunk_of_event(c->recording, c->scenario, event)].thunk};
}

static rh_status name_stream(converter *c, uint32_t stream, const char **name) {
  rh_arena *arena = rh_result_arena(c->result);
  const char **kept;
  RH_TRY(RH_ENSURE(&c->stream_names, arena, rh_key_of(c, stream), kept));
  if (!*kept)
    RH_TRY(rh_arena_copy_string(arena, rh_recorded_stream_name(stream).text, kept));
  *name = *kept;
  return RH_OK;
}

static rh_status add_op(converter *c, const rh_recorded_op *recorded) {
  const rh_trace_event *event = rh_recording_event(c->recording, recorded->event);
  const rh_call_signature *signature = event->signature;
  const bool communicates = rh_communicates(signature->kind);
  rh_op op = {site_of(c, recorded->event),
              {(int32_t)event->rank},
              event->group ? (uint32_t)event->group->members.count : 0,
              .bytes = signature->count * rh_type_size(signature->type),
              .enqueued = recorded->enqueued,
              .started = recorded->started,
              .arrived = recorded->arrived,
              .finished = recorded->finished};
  if (communicates || signature->kind == RH_THUNK_COMPUTE || signature->kind == RH_THUNK_WAIT)
    RH_TRY(name_stream(c, event->stream, &op.stream));
  return rh_result_add_op(c->result, &op);
}

static rh_status convert_access(converter *c, const rh_recorded_access *recorded, size_t size,
                                rh_memory_access *access) {
  *access = (rh_memory_access){.site = site_of(c, recorded->event),
                               .low = recorded->low / size,
                               .high = (recorded->high + size - 1) / size,
                               .writes = recorded->writes};
  return name_stream(c, rh_recording_event(c->recording, recorded->event)->stream, &access->stream);
}

// The engine compares bytes. A report counts them in the type of NCCL's call, if one takes part.
static rh_status add_race(converter *c, rh_hazards *hazards, const rh_recorded_race *race) {
  const rh_trace_event *earlier = rh_recording_event(c->recording, race->earlier.event);
  const rh_trace_event *later = rh_recording_event(c->recording, race->later.event);
  const rh_type type = (later->group ? later : earlier)->signature->type;
  const rh_call_operands *operands = later->signature->operands;
  const rh_byte_range *range = race->later.writes ? &operands->out : &operands->in;
  rh_hazard hazard = {RH_HAZARD_UNORDERED, .device = {(int32_t)later->rank}};
  RH_TRY(rh_arena_copy_string(hazards->arena, rh_buffer_name(range->allocation, type).text,
                              &hazard.buffer));
  RH_TRY(convert_access(c, &race->earlier, rh_type_size(type), &hazard.earlier));
  RH_TRY(convert_access(c, &race->later, rh_type_size(type), &hazard.later));
  return rh_hazards_add(hazards, &hazard);
}

static rh_status intern_again(const converter *c, const rh_device_list **list) {
  return rh_device_list_intern(c->context, (*list)->ids, (*list)->count, list);
}

// The engine's result has a context of its own, and a table of other locations.
static rh_status add_diagnosis(const converter *c, const rh_result *diagnosis) {
  rh_finding finding = diagnosis->findings.items[diagnosis->findings.count - 1];
  finding.cause_count = 0;
  RH_TRY(intern_again(c, &finding.devices));
  RH_TRY(intern_again(c, &finding.culprits));
  RH_TRY(rh_result_add_finding(c->result, &finding));
  rh_wait_group *waits;
  RH_TRY(RH_NEW(rh_result_arena(c->result), waits, diagnosis->waits.count));
  for (size_t i = 0; i < diagnosis->waits.count; i++) {
    waits[i] = diagnosis->waits.items[i];
    RH_TRY(intern_again(c, &waits[i].devices));
  }
  c->result->waits.items = waits;
  c->result->waits.count = diagnosis->waits.count;
  return RH_OK;
}

static rh_status add_reported_race(const converter *c, const rh_reported_race *race) {
  rh_finding finding = {RH_FINDING_RACE, .message = race->message, .source = race->source};
  RH_TRY(rh_device_list_intern(c->context, race->devices.items, race->devices.count,
                               &finding.devices));
  finding.culprits = finding.devices;
  return rh_result_add_finding(c->result, &finding);
}

static rh_status add_findings(converter *c) {
  const rh_recording *recording = c->recording;
  rh_result *result = c->result;
  if (recording->failed.count)
    RH_TRY(
        rh_report_failed_devices(&recording->failed, recording->failed_source, c->context, result));
  if (recording->diagnosis)
    RH_TRY(add_diagnosis(c, recording->diagnosis));
  for (size_t i = 0; i < recording->reported_races.count; i++)
    RH_TRY(add_reported_race(c, &recording->reported_races.items[i]));
  rh_hazards hazards = {.arena = rh_result_arena(result)};
  for (size_t i = 0; i < recording->races.count; i++)
    RH_TRY(add_race(c, &hazards, &recording->races.items[i]));
  return rh_report_hazards(c->context, result, &hazards);
}

static rh_status add_checks(const rh_recording *recording, rh_result *result) {
  if (result->outcome != RH_OUTCOME_COMPLETED)
    return rh_result_add_check(
        result, "outcome", RH_FAILED,
        rh_format("%s, expected completed", rh_outcome_name(result->outcome)).text);
  RH_TRY(rh_result_add_check(result, "outcome", RH_PASSED, "completed"));
  RH_TRY(result->findings.count
             ? rh_result_add_check(result, "findings", RH_FAILED, "race, expected none")
             : rh_result_add_check(result, "findings", RH_PASSED, "none"));
  if (recording->doubt)
    return rh_result_add_check(result, "program", RH_UNDECIDED, recording->doubt);
  if (recording->has_communicator)
    return RH_OK;
  // A program that communicates some other way, as over Gloo, has shown nothing of its collectives.
  return rh_result_add_check(
      result, "calls", RH_UNDECIDED,
      recording->has_started ? "the program called CUDA, but made no NCCL communicator"
                             : "no CUDA or NCCL call was recorded; a program that makes any must "
                               "load libcudart.so.13 and libnccl.so.2 as shared libraries");
}

rh_status rh_recording_to_result(const rh_recording *recording,
                                 const rh_recorded_scenario *scenario, rh_context *context,
                                 rh_result **result) {
  rh_assignment assignment;
  RH_TRY(rh_assignment_create(context, recording->trace.rank_count, 1, NULL, &assignment));
  RH_TRY(rh_result_create_empty(assignment.devices, &(rh_backend){.clock = RH_CLOCK_HOST}, result));
  converter c = {recording, scenario, context, .result = *result};
  for (size_t i = 0; i < scenario->thunks.count; i++)
    RH_TRY(rh_location_add(*result, &scenario->thunks.items[i], &(rh_thunk *){NULL}));
  RH_TRY(add_findings(&c));
  for (size_t i = 0; i < recording->ops.count; i++)
    RH_TRY(add_op(&c, &recording->ops.items[i]));
  (*result)->outcome = recording->outcome;
  (*result)->message = recording->message;
  return add_checks(recording, *result);
}
