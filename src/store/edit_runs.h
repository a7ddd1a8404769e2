// Changes recorded runs: their tags, and whether they are kept.
#ifndef RH_STORE_EDIT_RUNS_H
#define RH_STORE_EDIT_RUNS_H

#include "store/read_runs.h"

// Ids are random, so work on many runs goes all over the indexes, which 64 MiB holds.
#define RH_LARGER_CACHE "PRAGMA cache_size = -65536"

// Gives a run the store's own tags and `tag`, which may be NULL, inside the caller's transaction.
rh_status rh_run_add_tags(const rh_store *store, const char *id, const char *tag);

typedef struct rh_tag_request {
  const char *selector; // a tag or a backend stands for the repeats of its runs too
  const char *const *tags;
  size_t tag_count;
  bool removes;
} rh_tag_request;

// `count` is that of the selected runs.
rh_status rh_store_tag(const rh_store *store, const rh_tag_request *request, size_t *count);

// Gives the runs that the filter selects, as rh_runs_list does, and deletes them with what only
// they used if it `deletes`. The caller releases `runs` whatever happens.
rh_status rh_store_prune(const rh_store *store, const rh_run_filter *filter, bool deletes,
                         json_t **runs);

// Gives the room of deleted rows back to the file system.
rh_status rh_store_compact(const rh_store *store);

#endif
