// The table `timelines`, which holds the ops of a large run compressed, in a row for each device.
#ifndef RH_STORE_TIMELINES_H
#define RH_STORE_TIMELINES_H

#include "rehearse/result.h"
#include "store/store.h"

// Stands in SQL for a table of all the ops that the run ?1 has kept, wherever they are.
#define RH_TIMELINE_OPS                                                                        \
  "(SELECT run_id, * FROM timeline_ops(?1) UNION ALL SELECT run_id, sequence, device, stream," \
  " thunk, iteration, ranks, bytes, enqueued_us, started_us, arrived_us, finished_us FROM ops" \
  " WHERE run_id = ?1 AND NOT EXISTS (SELECT 1 FROM timelines WHERE run_id = ?1))"

typedef struct rh_device_timeline {
  rh_device_id device;
  const char *devices; // the ranges of those that it stands for
  const rh_op **ops;
  size_t op_count;
} rh_device_timeline;

// Call it inside the run's transaction.
rh_status rh_timelines_insert(const rh_store *store, const char *run_id,
                              const rh_device_timeline *timelines, size_t count);

// Gives the connection the table-valued function timeline_ops(run_id). Returns SQLite's code.
int rh_timelines_attach(sqlite3 *db);

#endif
