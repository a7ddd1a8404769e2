#include "report/html/run_detail.h"

#include "report/html/json.h"
#include "report/html/source_excerpt.h"
#include "report/html/timeline.h"

static const struct {
  const char *key;
  bool marks_lines;
  const char *sql;
} lists[] = {
    // NCCL's settings are the environment's, which is not for a page that is sent around.
    {"facts", false,
     "SELECT path, seed, git_commit, git_dirty, substr(message, 1, 4000) AS message, setup_us, "
     "op_count,"
     " json_remove(versions, '$.settings') AS versions, hardware,"
     " (SELECT substr(caveat, 1, 1000) FROM searches WHERE run_id = ?1) AS caveat,"
     " (SELECT count(*) FROM expectations WHERE run_id = ?1) AS expectation_count"
     " FROM runs WHERE id = ?1"},
    {"summed_steps", false,
     "SELECT activity, sum(calls) AS calls, sum(time_us) AS time_us FROM critical_path"
     " WHERE run_id = ?1 AND started_us IS NULL GROUP BY activity"},
    {"findings", true,
     "SELECT kind, line, substr(message, 1, 4000) AS message FROM findings WHERE run_id = ?1"
     " ORDER BY kind NOT IN ('deadlock', 'mismatch'), sequence LIMIT 20"},
    {"waits", true,
     "SELECT devices AS ranges, actor, line, doing, state, is_cause, awaits FROM waits"
     " WHERE run_id = ?1 ORDER BY sequence"},
    {"involved", true,
     "SELECT line FROM (SELECT DISTINCT line FROM ops WHERE run_id = ?1"
     " AND started_us IS NOT NULL AND finished_us IS NULL LIMIT 24)"
     " UNION SELECT line FROM (SELECT line FROM involved_lines WHERE run_id = ?1 LIMIT 60)"},
    {"expectations", false,
     "SELECT subject, verdict, substr(detail, 1, 1000) AS detail FROM expectations"
     " WHERE run_id = ?1 ORDER BY verdict <> 'failed', sequence LIMIT 20"},
    // Thunks that a reader could not tell apart, such as those of one line in several programs,
    // are summed.
    {"critical_thunks", false,
     "SELECT line, kind, name, clique, activity, sum(calls) AS calls, sum(time_us) AS time_us,"
     " sum(share_percent) AS share_percent FROM critical_thunks WHERE run_id = ?1"
     " GROUP BY line, kind, name, clique, activity ORDER BY sum(time_us) DESC LIMIT 10"},
    {"thunks", false,
     "SELECT line, kind, name, clique, sum(calls) AS calls, max(max_us) AS max_us,"
     " sum(calls * mean_bytes) / sum(calls) AS mean_bytes,"
     " sum(calls * mean_us) / sum(calls) AS mean_us,"
     " iif(clock = 'simulated' OR backend IN ('mock', 'profiler'), sum(calls * waiting_us) / "
     "sum(calls), NULL)"
     " AS waiting_us FROM thunks JOIN runs ON id = run_id WHERE run_id = ?1 AND calls > 0"
     " GROUP BY line, kind, name, clique ORDER BY sum(calls * mean_us) DESC LIMIT 10"},
    {"notes", false, "SELECT note FROM notes WHERE run_id = ?1 ORDER BY sequence LIMIT 20"},
    {"links", false,
     "SELECT link, bytes, utilisation_percent, shared_us FROM links WHERE run_id = ?1"
     " ORDER BY sequence LIMIT 5"},
};

// `scratch`, which the caller releases, gets the whole source and the rows that name a line.
static rh_status fill(const rh_store *store, const char *run, json_t *scratch, json_t *detail) {
  json_t *marked = json_array();
  RH_TRY(rh_json_set(scratch, "marked", marked));
  for (size_t i = 0; i < RH_LENGTH(lists); i++)
    RH_TRY(rh_page_select(store, lists[i].sql, run, detail, lists[i].key));
  for (size_t i = 0; i < RH_LENGTH(lists); i++)
    if (lists[i].marks_lines && json_array_extend(marked, json_object_get(detail, lists[i].key)))
      return RH_OUT_OF_MEMORY;
  RH_TRY(rh_page_select(
      store, "SELECT text FROM scenarios JOIN runs ON hash = scenario_hash WHERE id = ?1", run,
      scratch, "source"));
  const char *source = rh_row_text(json_array_get(json_object_get(scratch, "source"), 0), "text");
  json_t *lines = json_array();
  size_t line_count;
  RH_TRY(rh_json_set(detail, "lines", lines));
  RH_TRY(rh_page_add_excerpt(source ? source : "", marked, lines, &line_count));
  return rh_json_set(detail, "line_count", json_integer((json_int_t)line_count));
}

rh_status rh_page_fill_detail(const rh_store *store, const char *run, size_t room, json_t *detail) {
  json_t *scratch = json_object();
  const rh_status status = fill(store, run, scratch, detail);
  json_decref(scratch);
  RH_TRY(status);
  const size_t used = rh_page_size(detail);
  return rh_page_add_timeline(store, run, used < room ? room - used : 0, detail);
}
