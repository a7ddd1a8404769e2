#include "import/trace_files/stale_facts.h"

#include "trace/evidence.h"

enum {
  // In microseconds. A timeout ends its process, so a rank's next one is of another attempt.
  SHORTEST_ATTEMPT = 120000000,
  // Where a timeout does not, those of the calls that were queued behind it follow.
  MOST_QUEUED = 16,
  // A call that times out this much later was made after the earlier timeout.
  USUAL_TIMEOUT = 600000000
};

uint32_t rh_find_last_restart(const rh_source *source) {
  const char *last = NULL;
  // torchrun says both "will restart worker group" and "Restarting worker group".
  for (const char *at = source->text; (at = strstr(at, " worker group")); at++)
    if (at - source->text >= 10 &&
        (strncmp(at - 10, "ll restart", 10) == 0 || strncmp(at - 10, "Restarting", 10) == 0))
      last = at;
  uint32_t line = last != NULL;
  for (const char *at = source->text; last && at < last; at++)
    line += *at == '\n';
  return line;
}

rh_status rh_find_relaunch(const rh_trace *trace, rh_console_file *file) {
  rh_map by_host = {0};
  int64_t latest = 0;
  for (size_t i = file->end_fact; i-- > file->first_fact;) {
    rh_fact *fact = &trace->facts.items[i];
    if (fact->is_stop && fact->time && latest - fact->time > 2 * (int64_t)USUAL_TIMEOUT)
      file->restart = RH_MAX_OF(file->restart, fact->line + 1);
    latest = RH_MAX_OF(latest, fact->time);
    // torchrun's summary gives these two facts for each process.
    if (i == file->first_fact || fact->kind != RH_FACT_FAILED || !fact->host || !fact->time ||
        fact[-1].kind != RH_FACT_PRESENT || fact[-1].line != fact->line)
      continue;
    const rh_fact *later = rh_map_get(&by_host, rh_key_of_text(fact->host));
    if (!later)
      RH_TRY(rh_map_put(&by_host, trace->arena, rh_key_of_text(fact->host), fact));
    else if (later->time - fact->time > SHORTEST_ATTEMPT)
      file->restart = RH_MAX_OF(file->restart, fact->line + 1);
  }
  return RH_OK;
}

static bool is_timeout(const rh_fact *fact) {
  return fact->kind == RH_FACT_TIMED_OUT && fact->time && fact->rank != RH_NONE;
}

static bool follows_restart(const rh_fact *earlier, const rh_fact *later) {
  const uint64_t ahead = later->sequence - earlier->sequence;
  if (later->time - earlier->time > USUAL_TIMEOUT)
    return true;
  return later->time - earlier->time > SHORTEST_ATTEMPT && (!ahead || ahead > MOST_QUEUED) &&
         (!earlier->group || !later->group || strcmp(earlier->group, later->group) == 0);
}

// Gives a time between the last two attempts that timed out, or 0.
static rh_status find_restart_time(const rh_trace *trace, int64_t *time) {
  rh_map latest = {0};
  *time = 0;
  RH_EACH_FACT(fact, trace) {
    const rh_fact *known = rh_map_get(&latest, (rh_key){fact->rank});
    if (is_timeout(fact) && (!known || fact->time > known->time))
      RH_TRY(rh_map_put(&latest, trace->arena, (rh_key){fact->rank}, fact));
  }
  RH_EACH_FACT(fact, trace)
    if (is_timeout(fact) && follows_restart(fact, rh_map_get(&latest, (rh_key){fact->rank})))
      *time = RH_MAX_OF(*time, fact->time + SHORTEST_ATTEMPT / 2);
  return RH_OK;
}

// The same for a few ranks that timed out long before all others, and never again. A few that time
// out long after are rather late ones, of the same attempt.
static int64_t find_time_of_early_ranks(const rh_trace *trace) {
  int64_t last = 0, last_early = 0;
  int64_t late_less_early = 0;
  RH_EACH_FACT(fact, trace)
    last = is_timeout(fact) ? RH_MAX_OF(last, fact->time) : last;
  RH_EACH_FACT(fact, trace) {
    if (!is_timeout(fact))
      continue;
    const bool is_early = last - fact->time > USUAL_TIMEOUT;
    late_less_early += is_early ? -1 : 1;
    last_early = is_early ? RH_MAX_OF(last_early, fact->time) : last_early;
  }
  return last_early && late_less_early >= 0 ? last_early + SHORTEST_ATTEMPT / 2 : 0;
}

// A launcher's output goes on at least as long as the logs of its attempt.
static rh_nanoseconds find_oldest_log(const rh_logs *logs) {
  rh_nanoseconds oldest = INT64_MAX;
  for (size_t i = 0; i < logs->processes.count; i++)
    if (!logs->processes.items[i]->is_stale)
      oldest = RH_MIN_OF(oldest, logs->processes.items[i]->pieces.items[0]->file->modified);
  return logs->attempts_note ? oldest : 0;
}

// Moves the file's facts that count to `*kept`. A fact with no time has that of the one before.
static void sift(rh_fact *facts, const rh_console_file *file, int64_t restart_time, bool has_calls,
                 size_t *kept) {
  // Where nothing at all is known of the latest attempt, the one before is all there is to judge.
  const bool goes_on = has_calls || facts[file->end_fact - 1].line > file->restart;
  int64_t time = 0;
  for (size_t i = file->first_fact; !time && i < file->end_fact; i++)
    time = facts[i].time;
  for (size_t i = file->first_fact; i < file->end_fact; i++) {
    time = facts[i].time ? facts[i].time : time;
    if (!(file->log && rh_log_line_is_stale(file->log, facts[i].line)) &&
        !(goes_on && facts[i].line < file->restart) && !(time && time < restart_time))
      facts[(*kept)++] = facts[i];
  }
}

rh_status rh_remove_stale_facts(const rh_logs *logs, rh_console_file *files, size_t count,
                                bool has_dumps, const char **stale_path) {
  rh_trace *trace = logs->trace;
  const rh_nanoseconds oldest_log = find_oldest_log(logs);
  const bool has_calls = has_dumps || logs->files.count;
  *stale_path = NULL;
  size_t kept = 0, next = 0;
  int64_t restart_time;
  RH_TRY(find_restart_time(trace, &restart_time));
  restart_time = restart_time ? restart_time : find_time_of_early_ranks(trace);
  // What came before a restart is stale in other files too, such as those of a rotated log.
  for (const rh_console_file *file = files; has_calls && file && file < files + count; file++)
    for (size_t i = file->first_fact; i < file->end_fact; i++)
      if (trace->facts.items[i].line < file->restart && trace->facts.items[i].time)
        restart_time = RH_MAX_OF(restart_time, trace->facts.items[i].time + 1);
  for (rh_console_file *file = files; file && file < files + count; next = file++->end_fact) {
    while (next < file->first_fact)
      trace->facts.items[kept++] = trace->facts.items[next++];
    const size_t first = kept;
    const size_t whole = kept + file->end_fact - file->first_fact;
    // A message goes with the log around it, so it cannot count if that one's attempt is in doubt.
    if (file->log ? !(logs->is_unsure && logs->attempts_note)
                  : !file->modified || oldest_log - file->modified < RH_SURE_DELAY)
      sift(trace->facts.items, file, restart_time, has_calls, &kept);
    for (const rh_fact *fact = trace->facts.items + first; fact < trace->facts.items + kept; fact++)
      file->has_error |= fact->kind == RH_FACT_FAILED && !fact->is_stop;
    if (!*stale_path && kept < whole)
      *stale_path = file->path;
  }
  while (next < trace->facts.count)
    trace->facts.items[kept++] = trace->facts.items[next++];
  trace->facts.count = kept;
  return RH_OK;
}
