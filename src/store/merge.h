// Brings the runs of another database into this one.
#ifndef RH_STORE_MERGE_H
#define RH_STORE_MERGE_H

#include <stdint.h>

#include "store/store.h"

typedef struct rh_merge_count {
  int64_t added;
  int64_t present; // that the store had already
} rh_merge_count;

// Copies the runs of `source` that `store` lacks, in one transaction.
rh_status rh_store_merge(const rh_store *store, const rh_store *source, rh_merge_count *count);

#endif
