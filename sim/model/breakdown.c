#include "sim/model/breakdown.h"

#include <math.h>
#include <stdlib.h>

#include "mock/backend.h"
#include "runtime/result/result.h"
#include "sim/model/simulation.h"

static int compare_by_device(const void *a, const void *b) {
  return RH_ORDER(((const rh_device_split *)a)->device.value,
                  ((const rh_device_split *)b)->device.value);
}

static rh_status split_time(const rh_simulation *sim, double time, rh_arena *arena,
                            rh_answers *answers) {
  const size_t count = sim->devices.count;
  rh_time_split sum = {0};
  RH_TRY(RH_NEW(arena, answers->devices.items, count));
  answers->devices.count = count;
  for (size_t i = 0; i < count; i++) {
    const rh_sim_device *sim_device = sim->devices.items[i];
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

typedef struct link_entry {
  const rh_link_pair *pair;
  const rh_link *link;
  double time; // the time that its bytes take at its full rate
} link_entry;

typedef struct ranking {
  link_entry busiest[RH_BUSIEST_LINKS + 1];
  size_t count;
} ranking;

static void rank_link(ranking *r, const rh_link_pair *pair, const rh_link *link) {
  const link_entry entry = {pair, link, link->bytes * link->byte_time};
  if (entry.time <= 0)
    return;
  size_t at = r->count;
  for (; at > 0 && r->busiest[at - 1].time < entry.time; at--)
    r->busiest[at] = r->busiest[at - 1];
  r->busiest[at] = entry;
  r->count = RH_MIN_OF(r->count + 1, RH_BUSIEST_LINKS);
}

static rh_status rank_links(const rh_simulation *sim, const rh_result *result, rh_arena *arena,
                            rh_answers *answers) {
  const double time = (double)RH_MAX_OF(rh_result_time(result), 1);
  ranking r = {0};
  for (size_t i = 0; i < sim->links.count; i++) {
    rank_link(&r, sim->links.items[i], &sim->links.items[i]->out);
    rank_link(&r, sim->links.items[i], &sim->links.items[i]->in);
  }
  for (const link_entry *c = r.busiest; c < r.busiest + r.count; c++) {
    rh_link_use use = {NULL, c->link->bytes, RH_MIN_OF(c->time / time, 1),
                       rh_link_saturated_time(&sim->network, c->link)};
    RH_TRY(rh_arena_keep(arena,
                         rh_format("%s %s", rh_format_link(c->pair->id).text,
                                   c->link == &c->pair->out ? "out" : "in")
                             .text,
                         &use.name));
    RH_TRY(RH_APPEND(arena, answers->links, use));
  }
  return RH_OK;
}

static rh_status list_algorithms(const rh_simulation *sim, const rh_result *result, rh_arena *arena,
                                 rh_answers *answers) {
  for (size_t t = 0; t < result->thunks.count; t++)
    for (rh_algorithm a = RH_RING; a < RH_ALGORITHM_COUNT; a++)
      for (rh_protocol p = RH_LL; p < RH_PROTOCOL_COUNT; p++)
        if (sim->method_counts[t].transfers[a][p])
          RH_TRY(RH_APPEND(arena, answers->algorithms,
                           (rh_algorithm_use){result->thunks.items[t].thunk, rh_algorithm_name(a),
                                              rh_protocol_name(p),
                                              sim->method_counts[t].transfers[a][p]}));
  return RH_OK;
}

// Marks the slow_link faults that slowed some traffic. A GPU that stripes over several NICs is
// slowed by any of them.
static void note_slow_links(const rh_simulation *sim, const rh_job *job, rh_result *result) {
  for (size_t f = 0; job && f < job->faults.count; f++) {
    const rh_fault *fault = &job->faults.items[f];
    for (size_t i = 0; fault->kind == RH_FAULT_SLOW_LINK && i < sim->links.count; i++) {
      const rh_link_pair *link = sim->links.items[i];
      if (link->id.kind == RH_LINK_NIC && link->id.number == fault->node &&
          link->id.nic <= fault->nic &&
          fault->nic < rh_nic_stripe_end(sim->machine, link->id.nic) &&
          link->in.bytes + link->out.bytes > 0)
        rh_result_note_fault(result, f);
    }
  }
}

rh_status rh_breakdown_compute(rh_engine *engine) {
  const rh_simulation *sim = rh_simulation_of(engine);
  rh_result *result = engine->state.setup.result;
  rh_arena *arena = rh_result_arena(result);
  rh_answers *answers;
  RH_TRY(RH_NEW(arena, answers, 1));
  RH_TRY(split_time(sim, (double)rh_result_time(result), arena, answers));
  RH_TRY(rh_critical_path_conclude(&engine->state.critical_path, arena, answers));
  RH_TRY(rank_links(sim, result, arena, answers));
  RH_TRY(list_algorithms(sim, result, arena, answers));
  note_slow_links(sim, rh_virtual_job_of(engine), result);
  result->answers = answers;
  return RH_OK;
}
