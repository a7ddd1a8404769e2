#include "sim/compiled/job.h"

#include "mock/engine/match.h"

rh_status rh_compiled_intern_terms(rh_compiled_job *compiled, rh_compiled_terms terms,
                                   const rh_compiled_terms **interned) {
  if (terms.label) {
    const char **first;
    RH_TRY(
        RH_ENSURE(&compiled->known.labels, &compiled->arena, rh_key_of_text(terms.label), first));
    terms.label = *first = *first ? *first : terms.label;
  }
  terms.signature.kind = rh_kind_to_match(terms.signature.kind);
  rh_compiled_terms *copy;
  RH_TRY(RH_ENSURE(&compiled->known.terms, &compiled->arena,
                   rh_key_of_bytes(&terms, sizeof terms, 0), copy));
  *copy = terms;
  *interned = copy;
  return RH_OK;
}

rh_status rh_compiled_intern_work(rh_compiled_job *compiled, const rh_compiled_work *work,
                                  rh_compiled_work **interned) {
  const rh_key key = rh_key_of_bytes(work, offsetof(rh_compiled_work, tally), 0);
  RH_TRY(RH_ENSURE(&compiled->known.work, &compiled->arena, key, *interned));
  if ((*interned)->thunk)
    return RH_OK;
  **interned = *work;
  (*interned)->peer_calls = work->ranks > 1;
  (*interned)->tally.shortest = INT64_MAX;
  return RH_PUSH(&compiled->arena, compiled->work, *interned);
}

rh_status rh_compiled_find_clique(rh_compiled_job *compiled, const rh_virtual_communicator *own,
                                  rh_compiled_clique **clique) {
  const rh_device_list *devices = own->base.key.devices;
  const rh_folded_group *folded = own->member ? own->member->group : NULL;
  const rh_key key =
      folded ? rh_key_of(folded, 0) : rh_key_of(devices, own->base.key.communication_id);
  RH_TRY(RH_ENSURE(&compiled->known.cliques, &compiled->arena, key, *clique));
  if ((*clique)->devices)
    return RH_OK;
  **clique = (rh_compiled_clique){devices, folded,
                                  folded ? (uint32_t)folded->members.count : devices->count};
  return RH_PUSH(&compiled->arena, compiled->cliques, *clique);
}

// It is the same at both ends of the route.
static uint64_t number_of_route(const rh_virtual_communicator *own, rh_thunk_kind kind,
                                rh_rank peer) {
  const bool sends = kind == RH_THUNK_SEND;
  const uint64_t receiver =
      sends ? rh_position_of_peer(own, kind, peer) : rh_position_in_clique(own);
  const int32_t sender = own->member ? rh_fold_channel_of(own->member, kind, peer)->route
                         : sends     ? own->base.rank.value
                                     : peer.value;
  return receiver << 32 | (uint32_t)sender;
}

rh_status rh_compiled_find_route(rh_compiled_job *compiled, const rh_compiled_clique *clique,
                                 const rh_virtual_communicator *own, rh_thunk_kind kind,
                                 rh_rank peer, rh_compiled_route **route) {
  const rh_key key = rh_key_of(clique, number_of_route(own, kind, peer));
  RH_TRY(RH_ENSURE(&compiled->known.routes, &compiled->arena, key, *route));
  if (kind == RH_THUNK_SEND) {
    (*route)->from = own->base.device->id;
    (*route)->to = own->base.key.devices->ids[peer.value];
    (*route)->sender = own->member;
    (*route)->weight =
        own->member ? compiled->fold->classes.items[own->member->class_number].size : 1;
  }
  return compiled->routes.count == compiled->known.routes.count
             ? RH_OK
             : RH_PUSH(&compiled->arena, compiled->routes, *route);
}

rh_status rh_compiled_find_meeting(rh_compiled_job *compiled, rh_key key, uint32_t size,
                                   rh_compiled_meeting **meeting) {
  RH_TRY(RH_ENSURE(&compiled->known.meetings, &compiled->arena, key, *meeting));
  if ((*meeting)->size)
    return RH_OK;
  (*meeting)->size = size;
  return RH_PUSH(&compiled->arena, compiled->meetings, *meeting);
}

rh_status rh_compiled_merge_terms(rh_compiled_job *compiled, const rh_compiled_terms **terms,
                                  const rh_compiled_terms *other) {
  rh_compiled_terms merged = **terms;
  if (!rh_signatures_agree(&merged.signature, &other->signature) || merged.bytes != other->bytes)
    return RH_DECLINE("matched calls differ");
  if (merged.label && other->label && merged.label != other->label)
    return RH_DECLINE("calls are crossed");
  merged.label = merged.label ? merged.label : other->label;
  merged.duration = RH_MAX_OF(merged.duration, other->duration);
  if (merged.label == (*terms)->label && merged.duration == (*terms)->duration)
    return RH_OK;
  return rh_compiled_intern_terms(compiled, merged, terms);
}
