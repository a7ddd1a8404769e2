// The real backend's collectives table: communicators, groups and calls.
#include <assert.h>
#include <string.h>

#include "real/command_list.h"
#include "real/commands.h"
#include "real/graphs.h"

static rh_real_backend *real_of(const rh_collectives *collectives) {
  return (rh_real_backend *)collectives->backend;
}

static rh_status create_clique_id(rh_collectives *collectives, rh_clique_id *id) {
  return RH_DRIVER(real_of(collectives), create_clique_id, id);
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
  *callback =
      (rh_clique_id_callback){process_count > 1 ? exchange_clique_id : NULL, real_of(collectives)};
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
  rh_real_backend *real = real_of(collectives);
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
  return create_communicators(real_of(collectives), plan,
                              real_of(collectives)->driver->table->split, done);
}

static rh_status begin_group(rh_collectives *collectives, rh_host *host) {
  (void)collectives;
  assert(!((rh_real_host *)host)->is_grouping);
  ((rh_real_host *)host)->is_grouping = true;
  return RH_OK;
}

static rh_status end_group(rh_collectives *collectives, rh_host *base) {
  rh_real_host *host = (rh_real_host *)base;
  const size_t count = host->group.count;
  assert(host->is_grouping && host->grouped_operations.count == count);
  host->is_grouping = false;
  host->group.count = host->grouped_operations.count = 0;
  for (size_t i = 0; i < count; i++) {
    rh_grouped_operation *kept = &host->grouped_operations.items[i];
    kept->operation.others = kept->tables;
    host->group.items[i].operation = &kept->operation;
  }
  return count ? rh_real_submit(real_of(collectives), host->group.items, count,
                                rh_enqueue_communication, NULL)
               : RH_OK;
}

static rh_status add_to_group(rh_real_backend *real, rh_real_host *host,
                              const rh_stream_command *command) {
  rh_grouped_operation kept = {*command->operation};
  if (kept.operation.kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    memcpy(kept.tables, kept.operation.others, sizeof kept.tables);
  RH_TRY(RH_PUSH(&real->arena, host->grouped_operations, kept));
  return RH_PUSH(&real->arena, host->group, *command);
}

static rh_status check_alive(const rh_communicator *communicator) {
  return ((const rh_real_communicator *)communicator)->handle
             ? RH_OK
             : RH_FAIL(RH_FAILED_PRECONDITION, "the communicator was aborted");
}

static RH_COLD rh_status submit_call(rh_real_backend *real, rh_stream_command command) {
  rh_real_host *host = (rh_real_host *)command.stream->base.host;
  host->list.next = NULL;
  RH_TRY(check_alive(&command.communicator->base));
  if (command.operation->kind == RH_THUNK_PERMUTE)
    RH_TRY(rh_permute_source(&host->base, command.operation, &command.source));
  return host->is_grouping ? add_to_group(real, host, &command)
                           : rh_real_submit(real, &command, 1, rh_enqueue_communication, NULL);
}

// This is the fast path. Where ops are not timed one by one, a span is open, and most calls need
// nothing but the driver's call.
static rh_status launch_call(rh_communicator *communicator, rh_stream *base,
                             const rh_operation *operation) {
  rh_real_backend *real = real_of(communicator->collectives);
  rh_real_communicator *own = (rh_real_communicator *)communicator;
  rh_real_stream *stream = (rh_real_stream *)base;
  rh_real_host *host = (rh_real_host *)base->host;
  rh_transfer transfer;
  if (!stream->span || host->is_grouping || host->capture ||
      host->selection_epoch != real->selection_epoch ||
      !rh_is_one_transfer(real, &(rh_stream_command){operation, stream, own, stream->handle},
                          &transfer) ||
      !transfer.handle)
    return submit_call(real, (rh_stream_command){operation, stream, own});
  RH_TRY(RH_UNLOCKED(real, RH_DRIVER(real, transfer, &transfer, 1)));
  host->progress.enqueued = operation->site;
  return rh_command_list_may_want(host, &operation->site)
             ? rh_command_list_add(real, host, &operation->site, &transfer)
             : RH_OK;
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
  RH_TRY(check_alive(communicator));
  return query_health(real_of(communicator->collectives), (rh_real_communicator *)communicator);
}

rh_status rh_real_check_communicators(rh_real_backend *real) {
  for (size_t i = 0; i < real->communicators.count; i++) {
    const rh_real_communicator *communicator = real->communicators.items[i];
    RH_TRY(RH_UNLOCKED(real, query_health(real, communicator)));
  }
  return RH_OK;
}

static rh_status abort_communicator(rh_communicator *base) {
  rh_real_backend *real = real_of(base->collectives);
  rh_real_communicator *communicator = (rh_real_communicator *)base;
  void *handle = communicator->handle;
  RH_TRY(check_alive(base));
  pthread_mutex_lock(&real->health_lock);
  communicator->handle = NULL;
  pthread_mutex_unlock(&real->health_lock);
  RH_TRY(rh_real_drop_graphs_of(real, communicator));
  real->selection_epoch++;
  return RH_UNLOCKED(real, RH_DRIVER(real, abort, handle));
}

static void destroy_communicator(rh_communicator *communicator) {
  void *handle = ((rh_real_communicator *)communicator)->handle;
  rh_real_destroy_graphs(real_of(communicator->collectives));
  if (handle)
    RH_DRIVER(real_of(communicator->collectives), destroy_communicator, handle);
}

rh_collectives_table rh_real_collectives(const rh_driver *driver) {
  const bool has_ids = driver->table->create_clique_id != NULL;
  return (rh_collectives_table){
      .create_clique_id = has_ids ? create_clique_id : NULL,
      .initialize_topology = has_ids ? initialize_topology : NULL,
      .create = create,
      .split = driver->table->split ? split : NULL,
      .begin_group = begin_group,
      .end_group = end_group,
      .launch = launch_call,
      .check_health = check_health,
      .abort = abort_communicator,
      .destroy_communicator = destroy_communicator,
  };
}
