// What is to happen, in order of time. The simulator's times are its predictions; the mock's only
// make a sleep or a long kernel come out late.
#ifndef RH_MOCK_AGENDA_H
#define RH_MOCK_AGENDA_H

#include "base/arena.h"

typedef struct rh_world rh_world;

// Lives inside whatever it acts on.
typedef struct rh_task {
  rh_status (*run)(rh_world *world, struct rh_task *task);
  rh_nanoseconds time;
  struct rh_task *next; // while it waits for a fence
} rh_task;

typedef struct rh_appointment {
  rh_nanoseconds time;
  uint64_t order; // among those of one time
  rh_task *task;
} rh_appointment;

typedef struct rh_agenda {
  RH_VECTOR(rh_appointment) heap;
  uint64_t added;
  uint64_t seed; // 0 keeps ties in the order added; any other shuffles them
} rh_agenda;

rh_status rh_agenda_add(rh_agenda *agenda, rh_arena *arena, rh_task *task);

// The earliest task, or NULL.
rh_task *rh_agenda_take(rh_agenda *agenda);

#endif
