#include "report/chrome_trace.h"

#include <stdlib.h>

#include "base/text.h"
#include "report/timeline.h"
#include "store/read_runs.h"

typedef struct tracer {
  rh_string_builder text;
  size_t event_count;
  // Perfetto takes 0 for the idle task and a thread's id to be unique across processes, so both
  // kinds of id are drawn from one count.
  int64_t last_id;
  int64_t process;
  int64_t host; // the thread that enqueues the current track's ops
  json_t *run;
  json_t *findings;
  rh_timeline timeline;
} tracer;

typedef struct span {
  rh_nanoseconds start;
  rh_nanoseconds end; // RH_NEVER for an instant
} span;

// A reader that multiplies by 1000 and drops the fraction could lose a nanosecond, and then take
// neighbours to overlap. A thousandth of one more keeps it.
static void add_time(tracer *t, const char *key, rh_nanoseconds time) {
  const bool falls_short = (rh_nanoseconds)((double)time / 1000 * 1000) < time;
  rh_append(&t->text, "\"%s\":%lld.%03d%s,", key, (long long)(time / 1000), (int)(time % 1000),
            falls_short ? "001" : "");
}

// Takes ownership of `members`, which is NULL if there was no memory for it.
static void add_event(tracer *t, int64_t thread, const span *when, json_t *members) {
  const char *phase = !when ? "M\"" : when->end == RH_NEVER ? "i\",\"s\":\"t\"" : "X\"";
  char *rest = json_dumps(members, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(15));
  rh_append(&t->text, "%s\n{\"ph\":\"%s,\"pid\":%lld,\"tid\":%lld,", t->event_count++ ? "," : "",
            phase, (long long)t->process, (long long)thread);
  if (when)
    add_time(t, "ts", when->start);
  if (when && when->end != RH_NEVER)
    add_time(t, "dur", when->end - when->start);
  t->text.failed |= !rest;
  rh_append(&t->text, "%s}", rest ? rest : "");
  free(rest);
  json_decref(members);
}

// `kind` is "process" or "thread". Takes ownership of the name, and returns the new id.
static int64_t open_track(tracer *t, const char *kind, json_t *name) {
  const json_int_t id = ++t->last_id;
  if (strcmp(kind, "process") == 0)
    t->process = id;
  add_event(t, id, NULL, json_pack("{s:s+, s:{s:o}}", "name", kind, "_name", "args", "name", name));
  add_event(t, id, NULL,
            json_pack("{s:s+, s:{s:I}}", "name", kind, "_sort_index", "args", "sort_index", id));
  return id;
}

static int64_t open_thread(tracer *t, const rh_track *track, const char *stream) {
  const bool names_program = t->timeline.has_several_programs;
  return open_track(t, "thread",
                    json_sprintf("%s%s%s%s%s", stream ? "stream " : "host", stream ? stream : "",
                                 names_program ? " of " : "",
                                 names_program ? json_string_value(track->program) : "",
                                 track->lane ? rh_format(" #%u", track->lane + 1).text : ""));
}

static json_t *label_of(const json_t *thunk, const char *before, const char *after) {
  const char *name = rh_row_text(thunk, "name");
  return json_sprintf("%s%s%s%s%s", before, rh_row_text(thunk, "kind"), name ? " " : "",
                      name ? name : "", after);
}

static json_t *arguments_of(const json_t *thunk, const rh_bar *bar) {
  return json_pack("{s:O, s:s*, s:o*, s:o*, s:s*, s:o*}", "line", json_object_get(thunk, "line"),
                   "clique", rh_row_text(thunk, "clique"), "ranks",
                   bar->ranks ? json_integer(bar->ranks) : NULL, "bytes",
                   bar->bytes ? json_integer(bar->bytes) : NULL, "iteration", bar->iteration,
                   "critical", bar->is_critical ? json_true() : NULL);
}

static void add_phase(tracer *t, int64_t thread, span when, const char *name) {
  if (when.end > when.start)
    add_event(t, thread, &when, json_pack("{s:s, s:s}", "name", name, "cat", name));
}

static void add_bar(tracer *t, const rh_track *track, int64_t thread, const rh_bar *bar) {
  const json_t *thunk = json_array_get(t->timeline.thunks, bar->thunk);
  const char *role = rh_row_text(thunk, "role");
  const bool is_open = bar->finished == RH_NEVER;
  const span whole = {bar->started,
                      RH_MAX_OF(is_open ? t->timeline.horizon : bar->finished, bar->started)};
  if (!json_is_null(track->stream))
    add_event(
        t, t->host, &(span){bar->enqueued, RH_NEVER},
        json_pack("{s:o, s:s, s:o}", "name",
                  label_of(thunk, "enqueue ", bar->started == RH_NEVER ? " (never started)" : ""),
                  "cat", "enqueue", "args", arguments_of(thunk, bar)));
  if (bar->started == RH_NEVER)
    return;
  add_event(t, thread, &whole,
            json_pack("{s:o, s:s, s:o}", "name",
                      label_of(thunk, "", is_open ? " (never finished)" : ""), "cat", role, "args",
                      arguments_of(thunk, bar)));
  if (strcmp(role, "communication") != 0 || (bar->arrived == RH_NEVER && !is_open))
    return;
  const rh_nanoseconds arrived = bar->arrived == RH_NEVER
                                     ? whole.end
                                     : RH_MIN_OF(RH_MAX_OF(bar->arrived, whole.start), whole.end);
  add_phase(t, thread, (span){whole.start, arrived}, "waiting");
  add_phase(t, thread, (span){arrived, whole.end}, "transfer");
}

static void add_devices(tracer *t) {
  for (size_t i = 0; i < t->timeline.tracks.count; i++) {
    const rh_track *track = &t->timeline.tracks.items[i];
    const char *stream = json_string_value(track->stream);
    const bool is_new_device = i == 0 || track[-1].device.value != track->device.value;
    const rh_device_set *class = rh_timeline_class_of(&t->timeline, track->device);
    if (is_new_device)
      open_track(t, "process",
                 json_sprintf("device %d of run %.8s (%s clock)%s%s", track->device.value,
                              rh_row_text(t->run, "run"), rh_row_text(t->run, "clock"),
                              class ? ", for " : "", class ? rh_format_devices(class).text : ""));
    if (is_new_device || !json_equal(track[-1].program, track->program))
      t->host = open_thread(t, track, NULL);
    const int64_t thread = stream || track->lane ? open_thread(t, track, stream) : t->host;
    for (size_t b = 0; b < track->bars.count; b++)
      add_bar(t, track, thread, &track->bars.items[b]);
  }
}

// A viewer hides a process that has no event.
static void add_unseen_culprits(tracer *t) {
  const bool is_sampled = t->timeline.sample;
  open_track(t, "process",
             json_sprintf("%s of run %.8s", rh_format_devices(&t->timeline.unseen).text,
                          rh_row_text(t->run, "run")));
  add_event(t, open_track(t, "thread", json_string("culprit")), &(span){t->timeline.last, RH_NEVER},
            json_pack("{s:s+, s:s}", "name", "no op was recorded",
                      is_sampled ? "; --record all keeps every one" : "", "cat", "finding"));
}

// A process for the run as a whole: its outcome, its clock, and what was found.
static void add_summary(tracer *t) {
  const json_t *run = t->run;
  const char *clock = rh_row_text(run, "clock");
  const char *sample = t->timeline.sample;
  open_track(t, "process",
             json_sprintf("run %.8s: %s on %s (%s clock)%s%s", rh_row_text(run, "run"),
                          rh_row_text(run, "scenario"), rh_row_text(run, "backend"), clock,
                          sample ? "; ops kept: " : "", sample ? sample : ""));
  add_event(t, open_track(t, "thread", json_string("outcome")),
            &(span){t->timeline.first, t->timeline.horizon},
            json_pack("{s:s, s:s, s:{s:s, s:O, s:O, s:s, s:s, s:s*, s:s*}}", "name",
                      rh_row_text(run, "outcome"), "cat", "run", "args", "run",
                      rh_row_text(run, "run"), "parameters", json_object_get(run, "parameters"),
                      "devices", json_object_get(run, "devices"), "clock", clock, "times_are",
                      rh_clock_meaning(clock), "ops_sample", sample, "message",
                      rh_row_text(run, "message")));
  // A finding has no time of its own, so each has a track and stands at the end.
  for (size_t i = 0; i < json_array_size(t->findings); i++) {
    json_t *finding = json_array_get(t->findings, i);
    const char *message = rh_row_text(finding, "message");
    add_event(t, open_track(t, "thread", json_sprintf("finding %zu", i + 1)),
              &(span){t->timeline.last, RH_NEVER},
              json_pack("{s:o, s:s, s:O}", "name",
                        json_sprintf("%s: %.*s", rh_row_text(finding, "kind"),
                                     (int)strcspn(message, "\n"), message),
                        "cat", "finding", "args", finding));
  }
}

static void add_path(tracer *t) {
  const rh_track *path = &t->timeline.path;
  const int64_t thread =
      path->bars.count ? open_track(t, "thread", json_string("critical path")) : 0;
  for (size_t i = 0; i < path->bars.count; i++) {
    const rh_bar *bar = &path->bars.items[i];
    const json_t *thunk = json_array_get(t->timeline.thunks, bar->thunk);
    const char *role = rh_row_text(thunk, "role");
    add_event(t, thread, &(span){bar->started, bar->finished},
              json_pack("{s:o, s:s, s:o}", "name",
                        label_of(thunk, strcmp(role, "host") ? "" : "host: ",
                                 rh_format(" on device %d", bar->device.value).text),
                        "cat", role, "args", arguments_of(thunk, bar)));
  }
}

static rh_status add_run(tracer *t, const rh_store *store, const char *id) {
  RH_TRY(rh_run_describe(store, id, &t->run));
  RH_TRY(rh_select(store,
                   "SELECT kind, line, devices, culprits, message FROM findings WHERE run_id = ?1"
                   " ORDER BY sequence",
                   id, NULL, &t->findings));
  RH_TRY(rh_timeline_read(store, id, &t->timeline));
  add_summary(t);
  add_path(t);
  if (t->timeline.unseen.count)
    add_unseen_culprits(t);
  add_devices(t);
  return RH_OK;
}

rh_status rh_chrome_trace(const rh_store *store, const char *const *runs, size_t run_count,
                          rh_arena *arena, const char **text) {
  tracer t = {.text.arena = arena};
  rh_append(&t.text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
  for (size_t i = 0; i < run_count; i++) {
    t.run = t.findings = NULL;
    const rh_status status = add_run(&t, store, runs[i]);
    json_decref(t.run);
    json_decref(t.findings);
    rh_timeline_free(&t.timeline);
    RH_TRY(status);
  }
  rh_append(&t.text, "\n]}\n");
  return rh_string_finish(&t.text, text);
}
