// Divides a sweep of virtual backends among the ranks of mpirun. Rank 0 hands out members, runs
// some itself, and records and tells all in order. A rank that does not see its files stands by.
//
//   other rank  OFFER         EVENTS... MEMBER_DONE
//   rank 0            MEMBER                        ... END
#ifndef RH_SWEEP_RANKS_H
#define RH_SWEEP_RANKS_H

#include "real/mpi/dynamic_module.h"
#include "sweep/events.h"

rh_status rh_sweep_lead_ranks(const rh_mpi *mpi, const rh_sweep *sweep, rh_store *store,
                              rh_event_listener listener);

// Runs members until rank 0 has done. `sweep` is NULL if this rank takes no part. The store only
// says how to record, and is not opened.
rh_status rh_sweep_serve(const rh_mpi *mpi, const rh_sweep *sweep, rh_store *store);

#endif
