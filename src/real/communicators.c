// Creates, checks and ends the driver's communicators, and holds the collectives table.
#include "real/commands.h"
#include "real/graphs.h"

static rh_status create_clique_id(rh_collectives *collectives, rh_clique_id *id) {
  return RH_DRIVER(rh_real_of_collectives(collectives), create_clique_id, id);
}

// The worker that has rank 0 makes the id, and the clique's other processes get it at a rendezvous.
static rh_status exchange_clique_id(void *state, const rh_clique_key *key, rh_clique_ids *ids) {
  rh_real_backend *real = state;
  rh_real_rendezvous rendezvous = {
      .key = rh_clique_key_hash(key),
      .ranks = key->local_count,
      .total = key->devices->count,
      .has_id = rh_device_list_find(real->setup.devices, key->devices->ids[0]) >= 0};
  if (rendezvous.has_id)
    RH_TRY(RH_UNLOCKED(real, RH_DRIVER(real, create_clique_id, &rendezvous.id)));
  RH_TRY(rh_rendezvous_join(real, &rendezvous));
  real->clique_id = rendezvous.id;
  *ids = (rh_clique_ids){&real->clique_id, 1};
  return RH_OK;
}

static rh_status initialize_topology(rh_collectives *collectives, uint32_t process_count,
                                     rh_clique_id_callback *callback) {
  *callback = (rh_clique_id_callback){process_count > 1 ? exchange_clique_id : NULL,
                                      rh_real_of_collectives(collectives)};
  return RH_OK;
}

typedef rh_status create_handles_function(rh_driver *driver, const rh_clique_plan *plan,
                                          const int *ordinals, void **handles);

static rh_status create_communicators(rh_real_backend *real, const rh_clique_plan *plan,
                                      create_handles_function *create_handles,
                                      rh_completion *done) {
  const uint32_t count = plan->key.local_count;
  rh_real_communicator *communicators;
  int *ordinals;
  void **handles;
  RH_TRY(RH_NEW(&real->arena, communicators, count));
  RH_TRY(RH_NEW(&real->arena, ordinals, count));
  RH_TRY(RH_NEW(&real->arena, handles, count));
  for (uint32_t i = 0; i < count; i++) {
    ordinals[i] = ((const rh_real_device *)plan->ranks[i].device)->ordinal;
    handles[i] = plan->ranks[i].parent
                     ? ((const rh_real_communicator *)plan->ranks[i].parent)->handle
                     : NULL;
  }
  real->selection_epoch++;
  RH_TRY(RH_UNLOCKED(real, create_handles(real->driver, plan, ordinals, handles)));
  for (uint32_t i = 0; i < count; i++) {
    communicators[i] = (rh_real_communicator){
        {&real->collectives, plan->ranks[i].device, plan->key, plan->ranks[i].rank}, handles[i]};
    plan->ranks[i].communicator = &communicators[i].base;
    RH_TRY(RH_PUSH(&real->arena, real->communicators, &communicators[i]));
  }
  rh_completion_finish(done, RH_OK);
  return RH_OK;
}

static rh_status create(rh_collectives *collectives, const rh_clique_plan *plan,
                        rh_completion *done) {
  rh_real_backend *real = rh_real_of_collectives(collectives);
  rh_clique_plan own = *plan;
  rh_clique_id id;
  if (plan->ids.count) {
    // The callback's answer is overwritten once the lock is released.
    id = plan->ids.ids[0];
    own.ids = (rh_clique_ids){&id, 1};
  } else {
    // The driver is called only once all ranks have arrived, since nothing could interrupt its
    // wait.
    RH_TRY(rh_rendezvous_commit(real, &(rh_real_rendezvous){.key = rh_clique_key_hash(&plan->key),
                                                            .ranks = plan->key.local_count,
                                                            .total = plan->key.devices->count}));
  }
  return create_communicators(real, &own, real->driver->table->create, done);
}

static rh_status split(rh_collectives *collectives, const rh_clique_plan *plan,
                       rh_completion *done) {
  return create_communicators(rh_real_of_collectives(collectives), plan,
                              rh_real_of_collectives(collectives)->driver->table->split, done);
}

static rh_status query_health(rh_real_backend *real, const rh_real_communicator *communicator) {
  pthread_mutex_lock(&real->health_lock);
  const rh_status status =
      communicator->handle ? RH_DRIVER(real, check_health, communicator->handle) : RH_OK;
  pthread_mutex_unlock(&real->health_lock);
  return rh_failed(status) ? RH_PREFIX(status, "device %d: ", communicator->base.device->id.value)
                           : status;
}

static rh_status check_health(rh_communicator *communicator) {
  RH_TRY(rh_real_check_not_aborted(communicator));
  return query_health(rh_real_of_collectives(communicator->collectives),
                      (rh_real_communicator *)communicator);
}

rh_status rh_real_check_communicators(rh_real_backend *real) {
  for (size_t i = 0; i < real->communicators.count; i++) {
    const rh_real_communicator *communicator = real->communicators.items[i];
    RH_TRY(RH_UNLOCKED(real, query_health(real, communicator)));
  }
  return RH_OK;
}

static rh_status abort_communicator(rh_communicator *base) {
  rh_real_backend *real = rh_real_of_collectives(base->collectives);
  rh_real_communicator *communicator = (rh_real_communicator *)base;
  void *handle = communicator->handle;
  RH_TRY(rh_real_check_not_aborted(base));
  pthread_mutex_lock(&real->health_lock);
  communicator->handle = NULL;
  pthread_mutex_unlock(&real->health_lock);
  RH_TRY(rh_real_drop_graphs_of(real, communicator));
  real->selection_epoch++;
  return RH_UNLOCKED(real, RH_DRIVER(real, abort, handle));
}

static void destroy_communicator(rh_communicator *communicator) {
  void *handle = ((rh_real_communicator *)communicator)->handle;
  rh_real_destroy_graphs(rh_real_of_collectives(communicator->collectives));
  if (handle)
    RH_DRIVER(rh_real_of_collectives(communicator->collectives), destroy_communicator, handle);
}

rh_collectives_table rh_real_collectives(const rh_driver *driver) {
  const bool has_ids = driver->table->create_clique_id != NULL;
  return (rh_collectives_table){
      .version = RH_TABLE_VERSION,
      .create_clique_id = has_ids ? create_clique_id : NULL,
      .initialize_topology = has_ids ? initialize_topology : NULL,
      .create = create,
      .split = driver->table->split ? split : NULL,
      .begin_group = rh_real_begin_group,
      .end_group = rh_real_end_group,
      .launch = rh_real_launch_call,
      .check_health = check_health,
      .abort = abort_communicator,
      .destroy_communicator = destroy_communicator,
  };
}
