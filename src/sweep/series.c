#include "sweep/series.h"

#include "backends/dispatch/dispatch.h"
#include "base/units.h"
#include "compare/compare.h"
#include "record/record.h"
#include "reproduce/schedule_file.h"
#include "scenario/scenario.h"
#include "shrink/same_failure.h"
#include "store/read_runs.h"

typedef struct ended_run {
  rh_uuid id;
  json_t *run;       // NULL unless there are several backends
  rh_result *result; // NULL if the backend could not run it
  size_t backend;    // its position in the setup
} ended_run;

typedef struct series {
  const rh_sweep *sweep;
  rh_store *store;
  rh_event_listener listener;
  const rh_member *member;
  rh_prepared_run run;
  ended_run reference;       // the first run, with which the later ones are compared
  ended_run value_reference; // if that one was simulated, the first that holds all values
} series;

static rh_status tell(const series *s, rh_sweep_event event) {
  return rh_tell(s->listener, s->member, event);
}

static void release(ended_run *ended) {
  rh_result_destroy(ended->result);
  json_decref(ended->run);
}

static const rh_backend_entry *backend_of(const series *s, const ended_run *ended) {
  return s->run.setup->backends.items[ended->backend];
}

static bool compares_values(const rh_run_setup *setup) {
  size_t holders = 0;
  for (size_t i = 0; i < setup->backends.count; i++)
    holders += !rh_backend_has(setup->backends.items[i], RH_SIMULATES);
  return holders > 1;
}

static rh_status run_and_record(const series *s, ended_run *ended) {
  rh_run_report report;
  rh_status ran = rh_dispatch_run(backend_of(s, ended), &s->run, &report);
  if (!rh_failed(ran))
    ran = s->sweep->advise(report.result);
  if (rh_failed(ran)) {
    rh_result_destroy(report.result);
    json_decref(report.environment);
    return tell(s, (rh_sweep_event){RH_MEMBER_FAILED,
                                    .status = RH_PREFIX(ran, "%s: ", s->run.scenario->name)});
  }
  ended->result = report.result;
  const rh_status status = rh_record_prepared_run(
      s->store, &s->run, report.backend,
      (rh_run_record){.result = report.result, .environment = report.environment}, &ended->id);
  json_decref(report.environment);
  return rh_failed(status) || s->run.setup->backends.count == 1
             ? status
             : rh_run_describe(s->store, ended->id.text, &ended->run);
}

// A virtual backend gives the same run each time, but each repeat on a real one must be compared.
static bool is_compared(const series *s, const ended_run *ended) {
  return s->reference.run && (ended->backend != s->reference.backend ||
                              rh_backend_has(backend_of(s, ended), RH_IS_REAL));
}

// Where the run is kept if later ones are compared with it, or else NULL.
static ended_run *place_as_reference(series *s, const ended_run *ended) {
  if (!ended->run || !s->reference.run)
    return ended->run ? &s->reference : NULL;
  return !s->value_reference.run && rh_backend_has(backend_of(s, &s->reference), RH_SIMULATES) &&
                 compares_values(s->run.setup) && ended->result->clock != RH_CLOCK_SIMULATED &&
                 ended->result->outcome == RH_OUTCOME_COMPLETED
             ? &s->value_reference
             : NULL;
}

static rh_status compare_and_tell(series *s, const ended_run *ended, rh_nanoseconds start) {
  const rh_pair_request request = {{s->reference.run, s->reference.result},
                                   {ended->run, ended->result},
                                   {s->value_reference.run, s->value_reference.result}};
  rh_sweep_event event = {RH_MEMBER_RECORDED,
                          backend_of(s, ended),
                          ended->id.text,
                          .verdict = rh_result_verdict(ended->result),
                          .has_backend_failed = rh_backend_has_failed(ended->result),
                          .is_reference = place_as_reference(s, ended),
                          .compared_with = backend_of(s, &s->reference)};
  rh_status status =
      is_compared(s, ended) ? rh_compare_runs(s->store, &request, &event.comparison) : RH_OK;
  event.elapsed = rh_monotonic_time() - start;
  if (!rh_failed(status))
    status = tell(s, event);
  json_decref(event.comparison);
  return status;
}

static rh_status run_once(series *s, size_t position) {
  ended_run ended = {.backend = position};
  const rh_backend_entry *backend = backend_of(s, &ended);
  const rh_nanoseconds start = rh_monotonic_time();
  RH_TRY(tell(s, (rh_sweep_event){RH_MEMBER_RUNNING, backend}));
  RH_TRY(rh_store_ensure_open(s->store, RH_STORE_WRITE));
  rh_status status = run_and_record(s, &ended);
  if (!ended.result)
    return status;
  if (!rh_failed(status))
    status = compare_and_tell(s, &ended, start);
  const bool can_shrink = rh_backend_has(backend, RH_IS_VIRTUAL) && rh_has_failure(ended.result);
  const rh_sweep_event fault = {RH_MEMBER_FAULT, backend, .outcome = ended.result->outcome};
  ended_run *kept = place_as_reference(s, &ended);
  if (kept)
    *kept = ended;
  else
    release(&ended);
  return can_shrink && !rh_failed(status) ? tell(s, fault) : status;
}

static rh_status run_on_backends(series *s) {
  const rh_run_setup *setup = s->run.setup;
  bool is_skipped_on_all = true;
  for (size_t position = 0; position < setup->backends.count; position++) {
    const rh_backend_entry *backend = setup->backends.items[position];
    const char *reason = rh_prepared_run_skip_reason(&s->run, backend);
    is_skipped_on_all &= reason != NULL;
    if (reason)
      RH_TRY(tell(s, (rh_sweep_event){RH_MEMBER_SKIPPED, backend, reason}));
    else if (rh_backend_has(backend, RH_IS_REAL) && setup->warmups > 0 &&
             !rh_can_warm_up(s->run.job))
      RH_TRY(tell(s, (rh_sweep_event){RH_MEMBER_NO_WARM_UP, backend}));
    for (int64_t i = 0; !reason && i < setup->repeat; i++)
      RH_TRY(run_once(s, position));
  }
  return is_skipped_on_all ? tell(s, (rh_sweep_event){RH_MEMBER_NOT_RUN}) : RH_OK;
}

static rh_status run_job(void *state, const rh_member *member, const rh_prepared_run *run) {
  series s = *(const series *)state;
  rh_schedule schedule;
  if (s.sweep->schedule)
    RH_TRY(rh_schedule_read(s.sweep->schedule, run->job, &schedule));
  rh_run_setup setup = *run->setup;
  setup.options.keeps_values = compares_values(&setup);
  s.member = member;
  s.run = *run;
  s.run.setup = &setup;
  s.run.schedule = s.sweep->schedule ? &schedule : NULL;
  const rh_status status = run_on_backends(&s);
  release(&s.reference);
  release(&s.value_reference);
  return status;
}

static rh_status visit_member(const rh_sweep *sweep, rh_member *member, rh_event_listener listener,
                              rh_member_work *work, void *state) {
  rh_context *context = NULL;
  rh_prepared_run run = {&member->combination.setup};
  RH_TRY(rh_tell(listener, member, (rh_sweep_event){RH_MEMBER_LOADING}));
  const rh_status loaded =
      member->scenario ? rh_member_load(sweep, member, &context, &run) : member->unreadable;
  member->unreadable = RH_OK;
  const rh_status status =
      rh_failed(loaded)
          ? rh_tell(listener, member, (rh_sweep_event){RH_MEMBER_REFUSED, .status = loaded})
          : work(state, member, &run);
  rh_context_destroy(context);
  return rh_tell(listener, member, (rh_sweep_event){RH_MEMBER_ENDED, .status = status});
}

rh_status rh_series_run(const rh_sweep *sweep, rh_member *member, rh_store *store,
                        rh_event_listener listener) {
  return visit_member(sweep, member, listener, run_job, &(series){sweep, store, listener});
}

rh_status rh_sweep_visit(const rh_sweep *sweep, rh_event_listener listener, rh_member_work *work,
                         void *state) {
  rh_member_walk walk = {sweep};
  rh_status status = RH_OK;
  while (!rh_failed(status) && rh_member_walk_has_more(&walk)) {
    rh_member member;
    status = rh_member_walk_take(&walk, &member);
    if (!rh_failed(status))
      status = visit_member(sweep, &member, listener, work, state);
    rh_member_release(&member);
  }
  rh_member_walk_end(&walk);
  return status;
}

rh_status rh_series_run_all(const rh_sweep *sweep, rh_store *store, rh_event_listener listener) {
  return rh_sweep_visit(sweep, listener, run_job, &(series){sweep, store, listener});
}
