#include "mock/engine/barrier.h"

#include "mock/engine/host_thread.h"

typedef struct barrier {
  rh_barrier_round *rounds;
  rh_pool pool;
} barrier;

rh_status rh_barrier_enter(rh_host *host, const rh_clique_key *key, rh_completion *done) {
  rh_engine_state *state = &rh_engine_of(host)->state;
  rh_virtual_host *arriving = (rh_virtual_host *)host;
  const rh_fold_member *member =
      state->fold ? rh_fold_member_of(state->fold, host->device->id, key) : NULL;
  const rh_folded_group *folded = member ? member->group : NULL;
  const uint32_t size = folded ? (uint32_t)folded->members.count : key->devices->count;
  const uint32_t rank =
      member ? member->position : (uint32_t)rh_device_list_find(key->devices, host->device->id);
  barrier *b;
  RH_TRY(RH_ENSURE(&state->barriers, &state->arena,
                   folded ? rh_key_of(folded, 0) : rh_key_of(key->devices, key->communication_id),
                   b));
  rh_barrier_round **link = &b->rounds;
  while (*link && (*link)->hosts[rank])
    link = &(*link)->next;
  if (!*link)
    RH_TRY(rh_allocated(*link = rh_pool_take(&b->pool, &state->arena,
                                             sizeof **link + size * sizeof(rh_virtual_host *))));

  rh_barrier_round *round = *link;
  round->key = *key;
  round->folded = folded;
  round->size = size;
  round->hosts[rank] = arriving;
  if (!round->latest || rh_caused_time_is_later(arriving->clock, round->latest->clock))
    round->latest = arriving;
  arriving->barrier = round;
  arriving->completion = done;
  if (++round->arrived < size)
    return RH_OK;
  for (uint32_t i = 0; i < size; i++) {
    rh_virtual_host *leaving = round->hosts[i];
    leaving->barrier = NULL;
    rh_caused_time_advance(&state->critical_path, &leaving->clock, round->latest->clock);
    RH_TRY(rh_host_set_timer(leaving, leaving->clock.time, leaving->completion));
  }
  *link = round->next;
  rh_pool_give(&b->pool, round);
  return RH_OK;
}
