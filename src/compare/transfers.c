#include "compare/transfers.h"

#include "store/profile.h"

// Thunks pair up by what they are, so that an edit to the scenario does not shift the rest. A real
// backend cannot tell a transfer from its waiting, nor can traces that lack some of its ranks. A
// call of unknown size keeps its measured time in the scenario, and so predicts nothing.
#define PAIRED                                                                                  \
  "WITH sides AS (SELECT thunks.*, run_id = ?1 AS is_a, backend = '" RH_PROFILER_BACKEND        \
  "' AS is_real, iif(clock = 'simulated' OR backend = '" RH_PROFILER_BACKEND "',"               \
  " waiting_us, NULL) AS known_waiting_us,"                                                     \
  " row_number() OVER (PARTITION BY run_id, program, kind, name, clique ORDER BY thunk) AS nth" \
  " FROM thunks JOIN runs ON id = run_id WHERE run_id IN (?1, ?2) AND clock <> 'host'"          \
  " AND clique IS NOT NULL AND kind NOT IN ('barrier', 'acquire', 'abort')),"                   \
  " joined AS (SELECT min(thunk) AS thunk, min(line) AS line, kind, name, clique,"              \
  " max(iif(is_real, calls, 0)) AS calls, max(iif(is_real, mean_bytes, 0)) AS mean_bytes,"      \
  " max(is_a AND is_real) AS is_a_real,"                                                        \
  " max(iif(is_a, mean_us - known_waiting_us, NULL)) AS a_us,"                                  \
  " max(iif(is_a, NULL, mean_us - known_waiting_us)) AS b_us,"                                  \
  " max(iif(is_a, mean_us, NULL)) AS a_total_us, max(iif(is_a, NULL, mean_us)) AS b_total_us"   \
  " FROM sides GROUP BY program, kind, name, clique, nth HAVING max(is_real AND calls > 0)),"   \
  " paired AS (SELECT *, iif(mean_bytes > 0,"                                                   \
  " 100 * (iif(is_a_real, b_us / a_us, a_us / b_us) - 1), NULL) AS error_percent FROM joined)"

static const char select_transfers[] = PAIRED
    " SELECT line, kind, name, clique, calls, nullif(mean_bytes, 0) AS mean_bytes, a_us, b_us,"
    " error_percent, a_total_us, b_total_us FROM paired ORDER BY thunk";

// Each thunk counts once for each of its calls.
static const char select_median[] =
    PAIRED " SELECT min(error) AS error FROM (SELECT abs(error_percent) AS error, sum(calls) OVER "
           "() AS total,"
           " sum(calls) OVER (ORDER BY abs(error_percent)) AS reached FROM paired"
           " WHERE error_percent IS NOT NULL) WHERE 2 * reached >= total";

rh_status rh_compare_transfers(const rh_store *store, const char *a, const char *b,
                               json_t *comparison) {
  json_t *rows;
  RH_TRY(rh_select(store, select_transfers, a, b, &rows));
  RH_TRY(rh_json_set(comparison, "transfers", rows));
  RH_TRY(rh_select(store, select_median, a, b, &rows));
  json_t *error = json_incref(json_object_get(json_array_get(rows, 0), "error"));
  json_decref(rows);
  return rh_json_set(comparison, "transfer_error_percent", error);
}
