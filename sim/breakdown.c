#include "sim/breakdown.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/result.h"
#include "sim/device_state.h"

static int compare_by_device(const void *a, const void *b) {
  return RH_ORDER(((const rh_device_split *)a)->device.value,
                  ((const rh_device_split *)b)->device.value);
}

static rh_status split_time(const rh_simulation *sim, double time, rh_arena *arena,
                            rh_answers *answers) {
  const size_t count = sim->stations.count;
  rh_time_split sum = {0};
  RH_TRY(RH_NEW(arena, answers->devices.items, count));
  answers->devices.count = answers->devices.capacity = count;
  for (size_t i = 0; i < count; i++) {
    const rh_sim_device *sim_device = sim->stations.items[i];
    const double compute = fmin((double)sim_device->computing.total, time);
    const double busy = fmin(fmax((double)sim_device->busy.total, compute), time);
    answers->devices.items[i] =
        (rh_device_split){sim_device->id, {compute, busy - compute, time - busy}};
    sum = (rh_time_split){sum.compute + compute, sum.communication + (busy - compute),
                          sum.waiting + (time - busy)};
  }
  qsort(answers->devices.items, count, sizeof(rh_device_split), compare_by_device);
  answers->mean = (rh_time_split){sum.compute / (double)count, sum.communication / (double)count,
                                  sum.waiting / (double)count};
  return RH_OK;
}

typedef struct contender {
  const rh_link_pair *duplex;
  const rh_link *link;
  double time; // that it would need at its full rate
} contender;

typedef struct ranking {
  contender best[RH_BUSIEST_LINKS + 1];
  size_t count;
} ranking;

static void offer(ranking *r, const rh_link_pair *duplex, const rh_link *link) {
  const contender offered = {duplex, link, link->bytes * link->byte_time};
  if (offered.time <= 0)
    return;
  size_t at = r->count;
  for (; at > 0 && r->best[at - 1].time < offered.time; at--)
    r->best[at] = r->best[at - 1];
  r->best[at] = offered;
  r->count = RH_MIN_OF(r->count + 1, RH_BUSIEST_LINKS);
}

static rh_status rank_links(const rh_simulation *sim, const rh_result *result, rh_arena *arena,
                            rh_answers *answers) {
  const double time = (double)RH_MAX_OF(rh_result_time(result), 1);
  ranking r = {0};
  for (size_t i = 0; i < sim->links.count; i++) {
    offer(&r, sim->links.items[i], &sim->links.items[i]->out);
    offer(&r, sim->links.items[i], &sim->links.items[i]->in);
  }
  for (const contender *c = r.best; c < r.best + r.count; c++) {
    const rh_nanoseconds unfinished =
        c->link->is_short ? sim->network.engine->state.event_queue.latest : 0;
    rh_link_use use = {NULL, c->link->bytes, RH_MIN_OF(c->time / time, 1),
                       c->link->shared + unfinished};
    RH_TRY(rh_arena_keep(arena,
                         rh_format("%s %s", rh_format_link(c->duplex->id).text,
                                   c->link == &c->duplex->out ? "out" : "in")
                             .text,
                         &use.name));
    RH_TRY(RH_PUSH(arena, answers->links, use));
  }
  return RH_OK;
}

static rh_status list_algorithms(const rh_simulation *sim, const rh_result *result, rh_arena *arena,
                                 rh_answers *answers) {
  for (size_t t = 0; t < result->thunks.count; t++)
    for (rh_algorithm a = RH_RING; a < RH_ALGORITHM_COUNT; a++)
      for (rh_protocol p = RH_LL; p < RH_PROTOCOL_COUNT; p++)
        if (sim->tallies[t].transfers[a][p])
          RH_TRY(RH_PUSH(arena, answers->algorithms,
                         (rh_algorithm_use){result->thunks.items[t].thunk, rh_algorithm_name(a),
                                            rh_protocol_name(p), sim->tallies[t].transfers[a][p]}));
  return RH_OK;
}

// A slow NIC also slows the stripes on the others of its run.
static void note_slow_links(const rh_simulation *sim, const rh_job *job, rh_result *result) {
  for (size_t f = 0; job && f < job->faults.count; f++) {
    const rh_fault *fault = &job->faults.items[f];
    for (size_t i = 0; fault->kind == RH_FAULT_SLOW_LINK && i < sim->links.count; i++) {
      const rh_link_pair *link = sim->links.items[i];
      if (link->id.kind == RH_LINK_NIC && link->id.number == fault->node &&
          link->id.nic <= fault->nic && fault->nic < rh_nic_run_end(sim->machine, link->id.nic) &&
          link->in.bytes + link->out.bytes > 0)
        rh_result_note_fault(result, f);
    }
  }
}

rh_status rh_answers_gather(rh_engine *engine) {
  const rh_simulation *sim = rh_simulation_of(engine);
  rh_result *result = engine->state.setup.result;
  rh_arena *arena = rh_result_arena(result);
  rh_answers *answers;
  RH_TRY(RH_NEW(arena, answers, 1));
  RH_TRY(split_time(sim, (double)rh_result_time(result), arena, answers));
  RH_TRY(rh_critical_path_conclude(&engine->state.critical_path, arena, answers));
  RH_TRY(rank_links(sim, result, arena, answers));
  RH_TRY(list_algorithms(sim, result, arena, answers));
  note_slow_links(sim, engine->state.setup.job, result);
  result->answers = answers;
  return RH_OK;
}
