#include "record/diagnosis.h"

#include "base/device_ranges.h"

const char *rh_trace_verdict_name(rh_trace_verdict verdict) {
  static const char *const names[] = {[RH_TRACE_HEALTHY] = "healthy",
                                      [RH_TRACE_HANG] = "hang",
                                      [RH_TRACE_INCONCLUSIVE] = "inconclusive",
                                      [RH_TRACE_FAILED] = "failed"};
  return names[verdict];
}

static rh_status list_ranks(rh_arena *arena, rh_rank_set ranks, const rh_device_list **list) {
  rh_device_list *made;
  RH_TRY(RH_NEW(arena, made, 1));
  *made = (rh_device_list){ranks.items, (uint32_t)ranks.count};
  *list = made;
  return RH_OK;
}

static rh_status add_waits(rh_arena *arena, const rh_hang_report *report, rh_result *result) {
  rh_wait_group *waits;
  RH_TRY(RH_NEW(arena, waits, report->wait_count));
  for (size_t i = 0; i < report->wait_count; i++) {
    const rh_rank_wait *wait = &report->waits[i];
    waits[i] = (rh_wait_group){.actor = wait->call ? "GPU" : NULL,
                               .doing = wait->call,
                               .state = wait->state,
                               .awaits = wait->awaits,
                               .is_cause = wait->is_cause};
    RH_TRY(list_ranks(arena, wait->ranks, &waits[i].devices));
  }
  result->waits.items = waits;
  result->waits.count = report->wait_count;
  return RH_OK;
}

static rh_status describe(rh_arena *arena, const rh_hang_report *report, const char **message) {
  rh_string_builder text = {.arena = arena};
  rh_append(&text, "%s", report->message);
  for (size_t i = 0; i < report->advice.count; i++)
    rh_append(&text, "\n  next: %s", report->advice.items[i]);
  for (size_t i = 0; i < report->notes.count; i++)
    rh_append(&text, "\n  note: %s", report->notes.items[i]);
  if (report->unreadable.count)
    rh_append(&text, "\n  unreadable: %s%s", report->unreadable.items[0],
              report->unreadable.count > 1
                  ? rh_format(", and %zu more", report->unreadable.count - 1).text
                  : "");
  return rh_string_finish(&text, message);
}

static rh_status add_finding(rh_arena *arena, const rh_hang_report *report, rh_result *result) {
  rh_device_set involved = {0};
  rh_finding *finding;
  RH_TRY(RH_NEW(arena, finding, 1));
  finding->kind = report->cause == RH_CAUSE_MISMATCH ? RH_FINDING_MISMATCH
                  : report->cause == RH_CAUSE_ERROR  ? RH_FINDING_DEVICE_LOST
                                                     : RH_FINDING_DEADLOCK;
  finding->source = report->source;
  for (size_t i = 0; i < report->culprits.count; i++)
    RH_TRY(RH_PUSH(arena, involved, report->culprits.items[i]));
  for (size_t i = 0; i < report->waiting.count; i++)
    RH_TRY(RH_PUSH(arena, involved, report->waiting.items[i]));
  rh_device_set_sort(&involved);
  RH_TRY(list_ranks(arena, (rh_rank_set){involved.items, involved.count}, &finding->devices));
  RH_TRY(list_ranks(arena, report->culprits, &finding->culprits));
  result->findings.items = finding;
  result->findings.count = 1;
  return describe(arena, report, &finding->message);
}

static rh_status record(rh_arena *arena, rh_store *store, const rh_hang_report *report,
                        rh_run_record run, rh_uuid *id) {
  rh_result result = {report->wait_count ? RH_OUTCOME_DEADLOCK : RH_OUTCOME_COMPLETED,
                      .message = report->doubt, .device_count = report->rank_count,
                      .first_start = RH_NEVER, .last_end = RH_NEVER};
  const rh_diagnosis_record diagnosis = {rh_trace_verdict_name(report->verdict),
                                         report->verdict == RH_TRACE_HEALTHY        ? RH_PASSED
                                         : report->verdict == RH_TRACE_INCONCLUSIVE ? RH_UNDECIDED
                                                                                    : RH_FAILED};
  RH_TRY(add_waits(arena, report, &result));
  if (report->cause != RH_CAUSE_NONE) {
    RH_TRY(add_finding(arena, report, &result));
  } else {
    rh_string_builder text = {.arena = arena};
    RH_TRY(describe(arena, report, &result.message));
    rh_append(&text, "%s%s%s", report->doubt ? report->doubt : "",
              report->doubt ? "\n  as far as it goes: " : "", result.message);
    RH_TRY(rh_string_finish(&text, &result.message));
  }
  run.result = &result;
  run.diagnosis = &diagnosis;
  return rh_store_record(store, &run, id);
}

rh_status rh_record_diagnosis(rh_store *store, const rh_hang_report *report, const char *path,
                              const char *tag, rh_uuid *id) {
  rh_arena arena = {0};
  const rh_run_record run = {path, path, .tag = tag, .backend = RH_DIAGNOSIS_BACKEND};
  const rh_status status = record(&arena, store, report, run, id);
  rh_arena_free(&arena);
  return status;
}
