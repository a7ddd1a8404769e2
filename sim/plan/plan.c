#include "sim/plan/plan.h"

#include "mock/engine/match.h"

rh_status rh_plan_intern_terms(rh_job_plan *plan, rh_plan_terms terms,
                               const rh_plan_terms **interned) {
  if (terms.label) {
    const char **first;
    RH_TRY(RH_ENSURE(&plan->known.labels, &plan->arena, rh_key_of_text(terms.label), first));
    terms.label = *first = *first ? *first : terms.label;
  }
  terms.signature.kind = rh_kind_to_match(terms.signature.kind);
  rh_plan_terms *copy;
  RH_TRY(
      RH_ENSURE(&plan->known.terms, &plan->arena, rh_key_of_bytes(&terms, sizeof terms, 0), copy));
  *copy = terms;
  *interned = copy;
  return RH_OK;
}

rh_status rh_plan_intern_work(rh_job_plan *plan, const rh_plan_work *work,
                              rh_plan_work **interned) {
  const rh_key key = rh_key_of_bytes(work, offsetof(rh_plan_work, tally), 0);
  RH_TRY(RH_ENSURE(&plan->known.work, &plan->arena, key, *interned));
  if ((*interned)->thunk)
    return RH_OK;
  **interned = *work;
  (*interned)->peer_calls = work->ranks > 1;
  (*interned)->tally.shortest = INT64_MAX;
  return RH_PUSH(&plan->arena, plan->work, *interned);
}

rh_status rh_plan_find_clique(rh_job_plan *plan, const rh_device_list *devices, uint32_t id,
                              rh_plan_clique **clique) {
  RH_TRY(RH_ENSURE(&plan->known.cliques, &plan->arena, rh_key_of(devices, id), *clique));
  if ((*clique)->devices)
    return RH_OK;
  (*clique)->devices = devices;
  return RH_PUSH(&plan->arena, plan->cliques, *clique);
}

rh_status rh_plan_find_route(rh_job_plan *plan, const rh_plan_clique *clique, rh_rank from,
                             rh_rank to, rh_plan_route **route) {
  const rh_key key = rh_key_of(clique, (uint64_t)from.value << 32 | (uint32_t)to.value);
  RH_TRY(RH_ENSURE(&plan->known.routes, &plan->arena, key, *route));
  if (plan->routes.count == plan->known.routes.count)
    return RH_OK;
  (*route)->from = clique->devices->ids[from.value];
  (*route)->to = clique->devices->ids[to.value];
  return RH_PUSH(&plan->arena, plan->routes, *route);
}

rh_status rh_plan_find_meeting(rh_job_plan *plan, rh_key key, uint32_t size,
                               rh_plan_meeting **meeting) {
  RH_TRY(RH_ENSURE(&plan->known.meetings, &plan->arena, key, *meeting));
  if ((*meeting)->size)
    return RH_OK;
  (*meeting)->size = size;
  return RH_PUSH(&plan->arena, plan->meetings, *meeting);
}

rh_status rh_plan_merge_terms(rh_job_plan *plan, const rh_plan_terms **terms,
                              const rh_plan_terms *other) {
  rh_plan_terms merged = **terms;
  if (!rh_signatures_agree(&merged.signature, &other->signature) || merged.bytes != other->bytes)
    return RH_DECLINE("matched calls differ");
  if (merged.label && other->label && merged.label != other->label)
    return RH_DECLINE("calls are crossed");
  merged.label = merged.label ? merged.label : other->label;
  merged.duration = RH_MAX_OF(merged.duration, other->duration);
  if (merged.label == (*terms)->label && merged.duration == (*terms)->duration)
    return RH_OK;
  return rh_plan_intern_terms(plan, merged, terms);
}
