// Blocks a host until the hosts of other workers have arrived. The supervisor counts the arrivals.
#include "real/internal.h"

rh_status rh_rendezvous_commit(rh_real_backend *real, rh_real_rendezvous *rendezvous) {
  const rh_key key = rh_key_of(NULL, rendezvous->ticket = ++real->ticket_count);
  RH_TRY(rh_map_put(&real->pending_rendezvous, &real->arena, key, rendezvous));
  const rh_real_rendezvous announced = *rendezvous;
  pthread_mutex_unlock(&real->lock);
  const rh_status status = real->setup.channel.send_arrival(real->setup.channel.state, &announced);
  pthread_mutex_lock(&real->lock);
  while (!rh_failed(status) && !real->is_channel_closed &&
         rh_map_get(&real->pending_rendezvous, key))
    pthread_cond_wait(&real->state_changed, &real->lock);
  const bool is_answered = !rh_map_get(&real->pending_rendezvous, key);
  rh_map_remove(&real->pending_rendezvous, key);
  return is_answered || rh_failed(status) ? status : RH_STOPPED;
}

rh_status rh_rendezvous_join(rh_real_backend *real, rh_real_rendezvous *rendezvous) {
  RH_TRY(rh_rendezvous_commit(real, rendezvous));
  return real->is_stopping ? RH_STOPPED : RH_OK;
}

void rh_rendezvous_complete(rh_backend *backend, const rh_real_rendezvous *rendezvous) {
  rh_real_backend *real = (rh_real_backend *)backend;
  const rh_key key = rh_key_of(NULL, rendezvous->ticket);
  pthread_mutex_lock(&real->lock);
  rh_real_rendezvous *waiting = rh_map_get(&real->pending_rendezvous, key);
  if (waiting)
    waiting->id = rendezvous->id;
  rh_map_remove(&real->pending_rendezvous, key);
  pthread_cond_broadcast(&real->state_changed);
  pthread_mutex_unlock(&real->lock);
}
