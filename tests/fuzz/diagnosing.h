// From the files of a job to its diagnosis and its scenarios, for logs and dumps alike.
#ifndef TESTS_FUZZ_DIAGNOSING_H
#define TESTS_FUZZ_DIAGNOSING_H

#include "diagnose/message.h"
#include "fuzz/importing.h"
#include "import/trace_files/load.h"

// Stands between the files of one input.
#define NEXT_FILE "\n====\n"

static inline void insist_are_ranks(const rh_device_set *set, const rh_trace *trace) {
  for (size_t i = 0; i < set->count; i++)
    insist((uint32_t)set->items[i].value < trace->rank_count &&
               (i == 0 || set->items[i].value > set->items[i - 1].value),
           "%d", set->items[i].value);
}

static inline void insist_diagnoses(rh_trace *trace) {
  rh_diagnosis d;
  rh_diagnosis_message account;
  const char *scenario;
  if (!is_accepted(rh_diagnose_job(trace, &d), "the job is past"))
    return;
  trace = d.trace;
  insist_ok(rh_diagnosis_message_write(&d, &account));
  insist(d.cause != RH_CAUSE_NONE || d.culprits.count == 0, "%s", account.message);
  insist((d.verdict == RH_TRACE_INCONCLUSIVE) == (d.doubt != NULL), "%s", account.message);
  insist_are_ranks(&d.culprits, trace);
  insist_are_ranks(&d.waiting, trace);
  insist_are_ranks(&d.missing, trace);
  if (d.is_reproducible) {
    insist_ok(rh_diagnosis_write_reproducer(&d, &scenario));
    insist(d.line > 0, "%s", scenario);
    insist_loads(scenario);
  }
  if (is_accepted(rh_diagnosis_write_scenario(&d, &scenario), "the job is past") &&
      trace->matches.count)
    insist_loads(scenario);
}

static inline void insist_on_job(const uint8_t *data, size_t size) {
  static const char *const paths[] = {"trace_0", "trace_1", "trace_2", "trace_3"};
  rh_arena arena = {0};
  rh_trace_file files[RH_LENGTH(paths)] = {0};
  size_t count = 0;
  for (size_t i = 0, at = 0; i < RH_LENGTH(paths) && at < size; i++) {
    const uint8_t *next = memmem(data + at, size - at, NEXT_FILE, strlen(NEXT_FILE));
    const size_t length = next ? (size_t)(next - data) - at : size - at;
    count += decode(&arena, paths[i], data + at, length, &files[count].source);
    at += length + strlen(NEXT_FILE);
  }
  rh_trace trace;
  const bool is_loaded = is_accepted(rh_trace_load(&arena, files, count, &trace), "");
  for (size_t i = 0; i < trace.unreadable.count; i++)
    insist(strncmp(trace.unreadable.items[i], "trace_", 6) == 0, "%s", trace.unreadable.items[i]);
  if (is_loaded && trace.rank_count <= MOST_DEVICES_FOLLOWED)
    insist_diagnoses(&trace);
  rh_arena_free(&arena);
}

#endif
