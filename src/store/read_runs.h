// Finds recorded runs, and reads them as JSON. The caller releases what these return.
#ifndef RH_STORE_READ_RUNS_H
#define RH_STORE_READ_RUNS_H

#include "rehearse/verdict.h"
#include "store/statement.h"

// The rows of `runs` that a selector names, oldest first. It is a run's id, a tag, a backend or the
// start of an id, tried in that order. A tag or a backend gives the latest run of each identity.
// NULL is the latest run of all. `is_id` may be NULL.
rh_status rh_runs_select(const rh_store *store, const char *selector, json_t **runs, bool *is_id);

// Gives each of those rows `other_repeats`, if it has any: the rows of the other runs of its batch
// and identity that the tag or backend `selector` names.
rh_status rh_runs_add_repeats(const rh_store *store, const char *selector, json_t *runs);

// A run has to meet all that is not NULL, 0 or false.
typedef struct rh_run_filter {
  const char *tag;
  const char *scenario; // its name or its file
  const char *backend;
  const char *since; // these two are as rh_read_date gives them
  const char *before;
  bool only_unpassed;
  bool skips_warnings; // of `check`, which are runs of their own
  int64_t spared;      // leaves out the latest so many, whatever their date
  int64_t last;        // of the rest, takes the latest so many
} rh_run_filter;

// Reads a date with or without a time, which is UTC unless it says otherwise, or an age such as
// "30d". Gives it in the form of `runs.recorded_at`.
rh_status rh_read_date(const rh_store *store, const char *text, rh_short_string *date);

// The runs that meet the filter, oldest first, with only the columns that name and sum up a run.
rh_status rh_runs_list(const rh_store *store, const rh_run_filter *filter, json_t **runs);

// A run as `rh_run_describe` gives it, but for its lists.
rh_status rh_run_read(const rh_store *store, const char *id, json_t **run);

// What `run --json` prints: the run's columns, its findings and its expectations.
rh_status rh_run_describe(const rh_store *store, const char *id, json_t **run);

// Makes each of the rows that `rh_runs_select` gave such a description.
rh_status rh_runs_describe(const rh_store *store, const json_t *runs);

// Adds `thunks`, `buffers`, a simulated run's breakdown and a check's `warnings` to a description.
rh_status rh_run_add_detail(const rh_store *store, json_t *run);

// Adds `device_splits` and `critical_path`, which the detail only sums up.
rh_status rh_run_add_long_lists(const rh_store *store, json_t *run);

// Earlier releases stored every NCCL_* variable with a run. This drops all but the tuning settings
// from its `versions`, which may be NULL.
void rh_keep_tuning_settings(json_t *versions);

// The `conclusion` of a stored run or of a comparison.
rh_verdict rh_conclusion_of(const json_t *subject);

// The `verdict` of one of their checks.
rh_verdict rh_verdict_of_row(const json_t *check);

#endif
