#include "diagnose/failure.h"

enum {
  LONGEST_REPORT_DELAY = 60000000 // microseconds from a crash to the launcher's report
};

// Whether the input shows that `a` came first, by their times or by their places in one file.
static bool is_before(const rh_fact *a, const rh_fact *b) {
  if (a->time && b->time && a->time != b->time)
    return a->time < b->time;
  return a->path && b->path && a < b && strcmp(a->path, b->path) == 0;
}

// These are also what a rank sees when its peer dies, or when the watchdog ends the job.
static bool may_follow(rh_error_kind kind) {
  return kind == RH_ERROR_NETWORK || kind == RH_ERROR_SIGNAL || kind == RH_ERROR_OTHER;
}

const rh_fact *rh_first_stop_find(const rh_trace *trace) {
  const rh_fact *stop = NULL;
  RH_EACH_FACT(fact, trace)
    if (fact->is_stop && fact->kind == RH_FACT_FAILED && (!stop || is_before(fact, stop)))
      stop = fact;
  return stop;
}

bool rh_stop_precedes_timeouts(const rh_trace *trace) {
  const rh_fact *stop = rh_first_stop_find(trace);
  RH_EACH_FACT(fact, trace)
    if (stop && fact->kind == RH_FACT_TIMED_OUT && !is_before(stop, fact))
      return false;
  return stop && trace->has_timeout && rh_trace_has_fact(trace, RH_FACT_TIMED_OUT);
}

// Processes that are told to end raise exceptions, lose their peers and are killed.
static bool follows_stop(const rh_fact *error, const rh_fact *stop) {
  if (error->error == RH_ERROR_SIGNAL)
    return !is_before(error, stop);
  return (may_follow(error->error) || error->error == RH_ERROR_EXCEPTION) && is_before(stop, error);
}

static bool is_cause(const rh_trace *trace, const rh_fact *error, const rh_fact *first_timeout,
                     const rh_fact *stop) {
  if (error->kind != RH_FACT_FAILED || error->error == RH_ERROR_SECONDARY ||
      (stop && follows_stop(error, stop)))
    return false;
  if (!first_timeout)
    return true;
  // A rank that timed out has either outlived its error, or got it from the timeout's abort.
  const bool has_timed_out =
      error->rank < trace->rank_count && trace->ranks[error->rank].has_timed_out;
  const bool stops_gpu = error->error == RH_ERROR_NETWORK || error->error == RH_ERROR_GPU ||
                         error->error == RH_ERROR_KERNEL;
  if (is_before(error, first_timeout))
    return !has_timed_out || stops_gpu;
  if (error->error == RH_ERROR_GPU)
    return true;
  // Files that were joined one after another show no order between their ranks.
  return !has_timed_out && !may_follow(error->error) && !(error->time && first_timeout->time);
}

// A launcher reports a signal after the rank's own message, but its peers' errors still follow it.
static int weakness_of(rh_error_kind kind) {
  return kind == RH_ERROR_SIGNAL ? 1 : may_follow(kind) ? 2 : 0;
}

// `a` comes later in the input.
static bool is_likelier(const rh_fact *a, const rh_fact *b) {
  const bool is_late_report = a->error == RH_ERROR_SIGNAL && b->error == RH_ERROR_NETWORK &&
                              a->process && b->process && a->process != b->process &&
                              a->time - b->time < LONGEST_REPORT_DELAY;
  if (a->time && b->time && a->time != b->time && !is_late_report)
    return a->time < b->time;
  return (a->rank != b->rank || a->rank == RH_NONE) &&
         weakness_of(a->error) < weakness_of(b->error);
}

static bool is_same_error(const rh_fact *a, const rh_fact *b) {
  if (a->error != b->error)
    return false;
  return a->error == RH_ERROR_DUPLICATE_GPU ||
         (a->error != RH_ERROR_NETWORK && a->text && b->text && strcmp(a->text, b->text) == 0);
}

rh_status rh_first_error_find(const rh_trace *trace, const rh_fact **first, rh_device_set *ranks) {
  const rh_fact *timeout = NULL, *stop = rh_first_stop_find(trace);
  *first = NULL;
  *ranks = (rh_device_set){0};
  RH_EACH_FACT(fact, trace)
    if (fact->kind == RH_FACT_TIMED_OUT && (!timeout || is_before(fact, timeout)))
      timeout = fact;
  RH_EACH_FACT(fact, trace)
    if (is_cause(trace, fact, timeout, stop) && (!*first || is_likelier(fact, *first)))
      *first = fact;
  RH_EACH_FACT(fact, trace)
    if (*first && fact->rank != RH_NONE && is_cause(trace, fact, timeout, stop) &&
        (fact == *first || is_same_error(fact, *first)))
      RH_TRY(RH_PUSH(trace->arena, *ranks, (rh_device_id){(int32_t)fact->rank}));
  rh_device_set_sort(ranks);
  return RH_OK;
}
