// Runs one member on each of its backends, and records and compares the runs.
#ifndef RH_SWEEP_SERIES_H
#define RH_SWEEP_SERIES_H

#include "sweep/events.h"

// The store is opened when the first run starts.
rh_status rh_series_run(const rh_sweep *sweep, rh_member *member, rh_store *store,
                        rh_event_listener listener);

// Runs all the members, one at a time.
rh_status rh_series_run_all(const rh_sweep *sweep, rh_store *store, rh_event_listener listener);

typedef rh_status rh_member_work(void *state, const rh_member *member, const rh_prepared_run *run);

// Builds each member in turn for other work than a series, and tells the events around that.
rh_status rh_sweep_visit(const rh_sweep *sweep, rh_event_listener listener, rh_member_work *work,
                         void *state);

#endif
