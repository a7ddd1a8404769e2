// Finds recorded runs, and reads them as JSON. The caller releases what these return.
#ifndef RH_STORE_READ_RUNS_H
#define RH_STORE_READ_RUNS_H

#include "rehearse/verdict.h"
#include "store/statement.h"

// The rows of `runs` that a selector names, oldest first. It is a run's id, a tag, a backend or the
// start of an id, tried in that order. A tag or a backend gives the latest run of each identity.
// NULL is the latest run of all. `is_id` may be NULL.
rh_status rh_runs_select(const rh_store *store, const char *selector, json_t **runs, bool *is_id);

// The latest `most` runs, oldest first, each as `rh_run_describe` gives it but for its lists.
rh_status rh_runs_list(const rh_store *store, int64_t most, json_t **runs);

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
