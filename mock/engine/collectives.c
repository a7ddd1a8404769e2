// The communicating half of the backend table.
#include <stdlib.h>
#include <string.h>

#include "mock/engine/comm_init.h"
#include "mock/engine/connections.h"
#include "mock/engine/match.h"

static rh_engine *engine_of(const rh_collectives *collectives) {
  return (rh_engine *)collectives->backend;
}

static rh_status create_clique_id(rh_collectives *collectives, rh_clique_id *id) {
  const uint64_t number = ++engine_of(collectives)->clique_id_count;
  *id = (rh_clique_id){0};
  memcpy(id->bytes, &number, sizeof number);
  return RH_OK;
}

// Stands in for the key-value store through which real processes agree on an id for a key.
static rh_status look_up_clique_id(void *state, const rh_clique_key *key, rh_clique_ids *ids) {
  rh_engine *engine = state;
  const uint64_t hash = rh_clique_key_hash(key);
  memcpy(engine->clique_id.bytes + sizeof hash, &hash, sizeof hash);
  *ids = (rh_clique_ids){&engine->clique_id, 1};
  return RH_OK;
}

static rh_status initialize_topology(rh_collectives *collectives, uint32_t process_count,
                                     rh_clique_id_callback *callback) {
  *callback =
      (rh_clique_id_callback){process_count > 1 ? look_up_clique_id : NULL, engine_of(collectives)};
  return RH_OK;
}

static rh_status create_single(rh_collectives *collectives, rh_device *device,
                               rh_communicator **communicator) {
  rh_engine *engine = engine_of(collectives);
  rh_clique_key key = {.local_count = 1};
  rh_virtual_clique *clique;
  RH_TRY(rh_device_list_intern(engine->context, &device->id, 1, &key.devices));
  RH_TRY(rh_virtual_clique_create(engine, &key, &clique));
  *communicator = rh_virtual_clique_join(engine, clique, &key, (rh_rank){0}, device);
  return RH_OK;
}

static rh_status allocate(rh_collectives *collectives, uint64_t bytes, void **address) {
  (void)collectives;
  return rh_allocated(*address = malloc(RH_MAX_OF(bytes, 1)));
}

static rh_status release(rh_collectives *collectives, void *address) {
  (void)collectives;
  free(address);
  return RH_OK;
}

static rh_status begin_group(rh_collectives *collectives, rh_host *host) {
  (void)collectives;
  rh_group_begin((rh_virtual_host *)host);
  return RH_OK;
}

static rh_status end_group(rh_collectives *collectives, rh_host *host) {
  (void)collectives;
  return rh_group_end((rh_virtual_host *)host);
}

static rh_status check_health(rh_communicator *communicator) {
  const rh_virtual_device *killed =
      rh_engine_find_killed(engine_of(communicator->collectives), communicator->key.devices);
  RH_TRY(rh_refuse_if_aborted(communicator));
  return killed ? RH_FAIL(RH_UNAVAILABLE, "device %d of the clique is gone", killed->base.id.value)
                : RH_OK;
}

static rh_status abort_communicator(rh_communicator *communicator) {
  rh_virtual_clique *clique = ((rh_virtual_communicator *)communicator)->clique;
  RH_TRY(rh_refuse_if_aborted(communicator));
  ((rh_virtual_communicator *)communicator)->is_aborted = true;
  RH_NOTIFY(engine_of(communicator->collectives), aborted, (rh_virtual_communicator *)communicator);
  if (!clique->has_aborted_rank)
    rh_connections_wake(clique);
  clique->has_aborted_rank = true;
  return rh_match_withdraw(engine_of(communicator->collectives),
                           (rh_virtual_communicator *)communicator);
}

const rh_collectives_table rh_virtual_collectives = {
    .create_clique_id = create_clique_id,
    .initialize_topology = initialize_topology,
    .create = rh_comm_init_create,
    .create_single = create_single,
    .split = rh_comm_init_split,
    .allocate = allocate,
    .free = release,
    .begin_group = begin_group,
    .end_group = end_group,
    .launch = rh_launch_call,
    .check_health = check_health,
    .abort = abort_communicator,
    .version = RH_TABLE_VERSION,
};
