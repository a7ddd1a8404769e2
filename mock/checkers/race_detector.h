// Finds accesses that nothing orders, from the regions that calls declare. Vector clocks move as
// work is enqueued and not as it runs, so a race is found whichever side would have won it.
#ifndef RH_MOCK_CHECKERS_RACE_DETECTOR_H
#define RH_MOCK_CHECKERS_RACE_DETECTOR_H

#include "mock/checkers/hazards.h"

// A buffer that can race in neither way costs nothing.
typedef struct rh_watched_buffer {
  const char *name;
  bool races_across;   // two streams or hosts may race on it
  bool races_in_group; // two calls of one group may
} rh_watched_buffer;

// All zero is a detector that is off. Its owner may set the fields up to `known`.
typedef struct rh_race_detector {
  rh_observer observer;
  rh_engine *engine;
  rh_hazards *hazards;
  RH_VECTOR(rh_watched_buffer) buffers; // by the number that regions give
  bool keeps_clocks;                    // some buffer races across streams or hosts
  bool shares_buffers;                  // a buffer is one allocation, and not one on each device
  struct {
    RH_VECTOR(struct rh_race_host_state *) hosts; // by number
    RH_VECTOR(struct rh_vector_clock *) events;   // by number
    rh_map spaces;                                // by device
    rh_map shared;                                // the clocks of locks and communicators
  } known;
} rh_race_detector;

void rh_race_detector_attach(rh_race_detector *detector, rh_engine *engine, rh_hazards *hazards);

// Attaches it for the job's buffers, unless none of them can race.
rh_status rh_race_detector_watch_job(rh_race_detector *detector, rh_engine *engine,
                                     rh_hazards *hazards, const rh_job *job);

// Forgets all accesses, because all that is enqueued from now on comes after them.
void rh_race_detector_reset(rh_race_detector *detector);

// The host reads the first element of a region.
rh_status rh_race_detector_read(rh_race_detector *detector, const rh_virtual_host *host,
                                rh_site site, const rh_region *region);

// The host waits for the event.
rh_status rh_race_detector_await(rh_race_detector *detector, const rh_virtual_host *host,
                                 const rh_virtual_event *event);

// All that a host has waited for when it releases a lock is known to whoever acquires it next.
rh_status rh_race_detector_release(rh_race_detector *detector, const rh_virtual_host *host,
                                   const void *lock);
rh_status rh_race_detector_acquire(rh_race_detector *detector, const rh_virtual_host *host,
                                   const void *lock);

// For an owner that shares its buffers and states orderings itself. Any address names a clock, and
// a stream or a communicator has its own. Whatever has finished before `earlier` has also finished
// before `later`; a snapshot first forgets what `later` knew.
rh_status rh_race_detector_happens_before(rh_race_detector *detector, const void *earlier,
                                          const void *later);
rh_status rh_race_detector_snapshot(rh_race_detector *detector, const void *earlier,
                                    const void *later);

typedef rh_status rh_collision_function(void *state, const rh_memory_access *earlier,
                                        const rh_memory_access *later);

// Finds the accesses that cannot be made at once, as those of a group are. It reorders them.
rh_status rh_find_access_collisions(rh_memory_access *accesses, size_t count,
                                    rh_collision_function *report, void *state);

#endif
