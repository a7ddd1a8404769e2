#include "sim/model/breakdown.h"

#include <stdlib.h>

#include "mock/backend.h"
#include "runtime/job/memory.h"
#include "runtime/result/result.h"
#include "sim/model/time_range.h"

static int compare_by_device(const void *a, const void *b) {
  return RH_ORDER(((const rh_device_split *)a)->device.value,
                  ((const rh_device_split *)b)->device.value);
}

static rh_status split_time(const rh_simulation *sim, double time, rh_arena *arena,
                            rh_answers *answers) {
  const rh_fold *fold = sim->network.engine->state.fold;
  const size_t count = fold ? fold->device_count : sim->devices.count;
  bool ascends = true;
  rh_time_split sum = {0};
  RH_TRY(RH_NEW(arena, answers->devices.items, count));
  answers->devices.count = count;
  for (size_t i = 0; i < count; i++) {
    const rh_sim_device *sim_device = sim->devices.items[fold ? fold->class_of[i] : i];
    const rh_device_id id = fold ? fold->job->assignment.devices->ids[i] : sim_device->id;
    ascends &= i == 0 || id.value > answers->devices.items[i - 1].device.value;
    const double compute = RH_MIN_OF((double)sim_device->computing.total, time);
    const double busy = RH_MIN_OF(RH_MAX_OF((double)sim_device->busy.total, compute), time);
    answers->devices.items[i] = (rh_device_split){id, {compute, busy - compute, time - busy}};
    sum = (rh_time_split){sum.compute + compute, sum.communication + (busy - compute),
                          sum.waiting + (time - busy)};
  }
  if (!ascends)
    qsort(answers->devices.items, count, sizeof(rh_device_split), compare_by_device);
  answers->mean = (rh_time_split){sum.compute / (double)count, sum.communication / (double)count,
                                  sum.waiting / (double)count};
  return RH_OK;
}

static rh_status count_memory(const rh_simulation *sim, const rh_job *job, rh_answers *answers) {
  const rh_device_list *devices = job->assignment.devices;
  double *needs;
  RH_TRY(RH_NEW(sim->arena, needs, devices->count));
  RH_TRY(rh_job_memory_needs(job, needs));
  answers->gpu_memory = sim->machine->memory;
  for (size_t i = 0; i < answers->devices.count; i++) {
    rh_device_split *each = &answers->devices.items[i];
    each->memory = needs[rh_device_list_find(devices, each->device)];
    answers->most_memory = RH_MAX_OF(answers->most_memory, each->memory);
  }
  return RH_OK;
}

typedef struct link_entry {
  rh_link_id id;
  bool is_in;
  const rh_link *link;
  double time; // the time that its bytes take at its full rate
} link_entry;

typedef struct ranking {
  link_entry busiest[RH_BUSIEST_LINKS + 1];
  size_t count;
} ranking;

static void rank_link(ranking *r, rh_link_id id, bool is_in, const rh_link *link) {
  const link_entry entry = {id, is_in, link, link->bytes * link->byte_time};
  if (entry.time <= 0)
    return;
  size_t at = r->count;
  for (; at > 0 && r->busiest[at - 1].time < entry.time; at--)
    r->busiest[at] = r->busiest[at - 1];
  r->busiest[at] = entry;
  r->count = RH_MIN_OF(r->count + 1, RH_BUSIEST_LINKS);
}

static void rank_pair(ranking *r, rh_link_id id, const rh_link_pair *pair) {
  rank_link(r, id, false, &pair->out);
  rank_link(r, id, true, &pair->in);
}

static bool may_rank(const ranking *r, const rh_link_pair *pair) {
  const double least = r->count < RH_BUSIEST_LINKS ? 0 : r->busiest[r->count - 1].time;
  return pair && RH_MAX_OF(pair->out.bytes, pair->in.bytes) * pair->out.byte_time > least;
}

static bool is_ranked(const ranking *r, rh_link_id id) {
  for (size_t i = 0; i < r->count; i++)
    if (memcmp(&r->busiest[i].id, &id, sizeof id) == 0)
      return true;
  return false;
}

// Ranks each link of the job in the order in which its first device would have opened it.
static void rank_classes(ranking *r, const rh_simulation *sim, const rh_fold *fold) {
  for (uint32_t d = 0; d < fold->device_count; d++)
    for (rh_link_kind kind = RH_LINK_NVLINK; kind <= RH_LINK_LEAF; kind++) {
      const rh_link_pair *pair = rh_link_of(sim->devices.items[fold->class_of[d]], kind);
      if (!may_rank(r, pair))
        continue;
      const rh_link_id id =
          rh_link_id_of(sim->machine, fold->job->assignment.devices->ids[d], kind);
      if (!is_ranked(r, id))
        rank_pair(r, id, pair);
    }
}

static rh_status rank_links(const rh_simulation *sim, const rh_result *result, rh_arena *arena,
                            rh_answers *answers) {
  const double time = (double)RH_MAX_OF(rh_result_time(result), 1);
  ranking r = {0};
  const rh_fold *fold = sim->network.engine->state.fold;
  if (fold)
    rank_classes(&r, sim, fold);
  for (size_t i = 0; !fold && i < sim->links.count; i++)
    rank_pair(&r, sim->links.items[i]->id, sim->links.items[i]);
  for (const link_entry *c = r.busiest; c < r.busiest + r.count; c++) {
    rh_link_use use = {NULL, c->link->bytes, RH_MIN_OF(c->time / time, 1),
                       rh_link_saturated_time(&sim->network, c->link)};
    RH_TRY(rh_arena_copy_string(
        arena, rh_format("%s %s", rh_format_link(c->id).text, c->is_in ? "in" : "out").text,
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

// Marks the slow_link faults that slowed some traffic.
static void note_slow_links(const rh_simulation *sim, const rh_job *job, rh_result *result) {
  for (size_t f = 0; job && f < job->faults.count; f++) {
    const rh_fault *fault = &job->faults.items[f];
    for (size_t i = 0; fault->kind == RH_FAULT_SLOW_LINK && i < sim->links.count; i++) {
      const rh_link_pair *link = sim->links.items[i];
      if (rh_fault_slows(sim->machine, fault, link->id) && link->in.bytes + link->out.bytes > 0)
        rh_result_note_fault(result, f);
    }
  }
}

rh_status rh_breakdown_compute(rh_engine *engine) {
  const rh_simulation *sim = rh_simulation_of(engine);
  const rh_job *job = rh_virtual_job_of(engine);
  rh_result *result = engine->state.setup.result;
  rh_arena *arena = rh_result_arena(result);
  rh_answers *answers;
  RH_TRY(RH_NEW(arena, answers, 1));
  RH_TRY(split_time(sim, (double)rh_result_time(result), arena, answers));
  if (job)
    RH_TRY(count_memory(sim, job, answers));
  RH_TRY(rh_critical_path_conclude(&engine->state.critical_path, arena, answers));
  RH_TRY(rh_time_range_compute(sim, result, answers));
  RH_TRY(rank_links(sim, result, arena, answers));
  RH_TRY(list_algorithms(sim, result, arena, answers));
  note_slow_links(sim, job, result);
  result->answers = answers;
  return RH_OK;
}
