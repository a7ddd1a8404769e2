#include "sim/model/time_range.h"

#include <math.h>

#include "base/units.h"
#include "runtime/job/program.h"
#include "runtime/thunks/classes.h"

#define ACTIVITIES (RH_ACTIVITY_HOST + 1)

// Work that is done one piece after another. All are in nanoseconds.
typedef struct chain {
  double time;
  double below[ACTIVITIES];
  double above[ACTIVITIES];
} chain;

// A time that the scenario states is exact.
static rh_margins margins_of(const rh_simulation *sim, const rh_thunk *thunk,
                             rh_activity activity) {
  const rh_thunk_kind kind = thunk->info.kind;
  if (activity == RH_ACTIVITY_COMMUNICATION)
    return sim->method_counts[thunk->info.index].margins;
  if (activity == RH_ACTIVITY_COMPUTE ? kind == RH_THUNK_COMPUTE && thunk->amount
                                      : kind == RH_THUNK_SLEEP)
    return (rh_margins){0};
  return rh_margins_of(sim->machine,
                       activity == RH_ACTIVITY_COMPUTE ? RH_RANGE_KERNEL : RH_RANGE_HOST);
}

static void add_work(chain *c, const rh_simulation *sim, const rh_thunk *thunk,
                     rh_activity activity, double time) {
  const rh_margins margins = margins_of(sim, thunk, activity);
  c->time += time;
  c->below[activity] += time * margins.below;
  c->above[activity] += time * margins.above;
}

// Work of one activity errs together, and the activities err independently.
static double combined(const double errors[ACTIVITIES]) {
  double squares = 0;
  for (size_t i = 0; i < ACTIVITIES; i++)
    squares += errors[i] * errors[i];
  return sqrt(squares);
}

static void lengthen_to(rh_answers *answers, const chain *c) {
  answers->time_low = RH_MAX_OF(answers->time_low, rh_time_of(c->time - combined(c->below)));
  answers->time_high = RH_MAX_OF(answers->time_high, rh_time_of(c->time + combined(c->above)));
}

// Whole nanoseconds are summed first, so that the way in which the path was summed up plays no
// part.
static rh_status follow_path(rh_arena *scratch, const rh_simulation *sim, const rh_result *result,
                             rh_answers *answers) {
  rh_nanoseconds *times;
  chain path = {0};
  RH_TRY(RH_NEW(scratch, times, ACTIVITIES * result->thunks.count + 1));
  for (size_t i = 0; i < answers->critical_path.count; i++) {
    const rh_path_step *step = &answers->critical_path.items[i];
    times[ACTIVITIES * (size_t)step->site.thunk->info.index + step->activity] += step->time;
  }
  for (size_t i = 0; i < ACTIVITIES * result->thunks.count; i++)
    if (times[i])
      add_work(&path, sim, result->thunks.items[i / ACTIVITIES].thunk,
               (rh_activity)(i % ACTIVITIES), (double)times[i]);
  path.time = fmax(path.time, (double)rh_result_time(result));
  lengthen_to(answers, &path);
  return RH_OK;
}

// Work that the critical path hides would show if it were slower, or the path faster: no run is
// shorter than the work of one stream of its average device. The calls of a group overlap, so they
// are left out.
static rh_status follow_streams(rh_arena *scratch, const rh_simulation *sim,
                                const rh_result *result, rh_answers *answers) {
  rh_map streams = {0};
  for (size_t t = 0; t < result->thunks.count; t++) {
    const rh_thunk_total *total = &result->thunks.items[t];
    const rh_thunk *thunk = total->thunk;
    const bool communicates = rh_communicates(thunk->info.kind);
    if (!total->calls || !(communicates || thunk->class->is_kernel) || thunk->parent_block->group)
      continue;
    chain *stream;
    RH_TRY(RH_ENSURE(&streams, scratch, rh_key_of(thunk->parent_block->program, thunk->stream),
                     stream));
    add_work(stream, sim, thunk, communicates ? RH_ACTIVITY_COMMUNICATION : RH_ACTIVITY_COMPUTE,
             (total->time - total->waiting) / result->device_count);
    if (stream->time <= (double)rh_result_time(result))
      lengthen_to(answers, stream);
  }
  return RH_OK;
}

rh_status rh_time_range_compute(const rh_simulation *sim, const rh_result *result,
                                rh_answers *answers) {
  rh_arena scratch = {0};
  rh_status status = follow_path(&scratch, sim, result, answers);
  if (!rh_failed(status))
    status = follow_streams(&scratch, sim, result, answers);
  rh_arena_free(&scratch);
  return status;
}
