// The calls into a table of collectives, with the checks that every implementation would repeat.
#include "rehearse/collectives.h"

// Calls `entry` of the table, if it has one.
#define CALL(collectives, entry, ...)                                                     \
  ((collectives)->table->entry                                                            \
       ? (collectives)->table->entry(__VA_ARGS__)                                         \
       : RH_FAIL(RH_UNIMPLEMENTED, "'%s' is unimplemented in the %s collectives", #entry, \
                 (collectives)->name))

static rh_status check_device(const rh_collectives *collectives, const rh_device *device) {
  if (collectives->backend && collectives->backend != device->backend)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the %s collectives cannot use device %d of another backend (%s)",
                   collectives->name, device->id.value, device->backend->platform);
  return RH_OK;
}

static rh_status check_plan(const rh_collectives *collectives, const rh_clique_plan *plan) {
  for (uint32_t i = 0; i < plan->key.local_count; i++)
    RH_TRY(check_device(collectives, plan->ranks[i].device));
  return RH_OK;
}

rh_status rh_collectives_create_clique_id(rh_collectives *collectives, rh_clique_id *id) {
  return CALL(collectives, create_clique_id, collectives, id);
}

rh_status rh_collectives_initialize_topology(rh_collectives *collectives, uint32_t process_count,
                                             rh_clique_id_callback *callback) {
  return CALL(collectives, initialize_topology, collectives, process_count, callback);
}

rh_status rh_collectives_create(rh_collectives *collectives, const rh_clique_plan *plan,
                                rh_completion *done) {
  RH_TRY(check_plan(collectives, plan));
  return CALL(collectives, create, collectives, plan, done);
}

rh_status rh_collectives_create_single(rh_collectives *collectives, rh_device *device,
                                       rh_communicator **communicator) {
  RH_TRY(check_device(collectives, device));
  return CALL(collectives, create_single, collectives, device, communicator);
}

rh_status rh_collectives_split(rh_collectives *collectives, const rh_clique_plan *plan,
                               rh_completion *done) {
  RH_TRY(check_plan(collectives, plan));
  return CALL(collectives, split, collectives, plan, done);
}

rh_status rh_collectives_allocate(rh_collectives *collectives, uint64_t bytes, void **address) {
  return CALL(collectives, allocate, collectives, bytes, address);
}

rh_status rh_collectives_free(rh_collectives *collectives, void *address) {
  return CALL(collectives, free, collectives, address);
}

rh_status rh_collectives_begin_group(rh_collectives *collectives, rh_host *host) {
  RH_TRY(check_device(collectives, host->device));
  return CALL(collectives, begin_group, collectives, host);
}

rh_status rh_collectives_end_group(rh_collectives *collectives, rh_host *host) {
  RH_TRY(check_device(collectives, host->device));
  return CALL(collectives, end_group, collectives, host);
}

rh_status rh_communicator_launch(rh_communicator *communicator, rh_stream *stream,
                                 const rh_operation *operation) {
  RH_TRY(check_device(communicator->collectives, stream->host->device));
  return CALL(communicator->collectives, launch, communicator, stream, operation);
}

rh_status rh_communicator_check_health(rh_communicator *communicator) {
  return CALL(communicator->collectives, check_health, communicator);
}

rh_status rh_communicator_abort(rh_communicator *communicator) {
  return CALL(communicator->collectives, abort, communicator);
}

void rh_communicator_destroy(rh_communicator *communicator) {
  if (communicator->collectives->table->destroy_communicator)
    communicator->collectives->table->destroy_communicator(communicator);
}

void rh_backend_destroy(rh_backend *backend) {
  if (backend)
    backend->table->destroy(backend);
}
