// What a host does itself, and can block in.
#include "base/units.h"
#include "runtime/executor/executor.h"

static rh_status read_time(rh_thunk *thunk, const rh_thunk_spec *spec) {
  const rh_scope names = rh_thunk_names(thunk);
  return rh_expression_parse_time(thunk->parent_block->program->job->arena, &names, spec->time,
                                  &thunk->amount);
}

static rh_status read_mutex(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_program *program = thunk->parent_block->program;
  program->locks = true;
  RH_TRY(rh_map_put(&program->numbers, program->job->arena,
                    rh_key_of_name(RH_NAMES_OF_MUTEXES, spec->mutex, strlen(spec->mutex)), thunk));
  return rh_arena_copy_string(program->job->arena, spec->mutex, &thunk->subject);
}

static rh_status prepare_sync(rh_thunk *thunk) {
  thunk->parent_block->program->syncs_device |= !thunk->names_stream;
  return thunk->names_stream ? rh_thunk_use_stream(thunk, thunk->stream_name, &thunk->stream)
                             : RH_OK;
}

static rh_status prepare_barrier(rh_thunk *thunk) {
  thunk->parent_block->program->has_barrier = true;
  return RH_OK;
}

static rh_status prepare_abort(rh_thunk *thunk) {
  thunk->parent_block->program->aborts = true;
  return rh_thunk_request_clique(thunk);
}

static rh_status synchronize(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage > 0)
    return RH_OK;
  return rh_executor_synchronize(executor,
                                 thunk->names_stream ? executor->streams[thunk->stream] : NULL);
}

static rh_status pause_host(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage > 0)
    return RH_OK;
  double time;
  RH_TRY(rh_evaluate_amount(thunk->amount, executor->variables, "the time", &time));
  RH_TRY(executor->backend->sleep(executor->host, rh_time_of(time), rh_begin_call(executor)));
  return rh_await_call(executor, RH_WAIT_SLEEP, NULL);
}

static rh_status barrier(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage > 0)
    return RH_OK;
  rh_clique_key key;
  RH_TRY(rh_cliques_key(executor, thunk->slot, &key));
  RH_TRY(executor->backend->barrier(executor->host, &key, rh_begin_call(executor)));
  return rh_await_call(executor, RH_WAIT_BARRIER, thunk->clique_def->name);
}

static rh_status lock(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  return rh_mutex_lock(executor, thunk->subject);
}

static rh_status unlock(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  return rh_mutex_unlock(executor, thunk->subject);
}

static rh_status acquire(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  return rh_cliques_acquire_one(executor, thunk->slot);
}

// NCCL stops the communicator's kernels at once, and frees its memory when the group ends. Freeing
// may wait for the whole device.
static rh_status abort_clique(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (frame->stage > 0)
    return RH_OK;
  RH_TRY(rh_cliques_bind_rank(executor, thunk->slot));
  const rh_local_rank local_rank = executor->cliques.bindings[thunk->slot].local_rank;
  const bool waits = rh_local_rank_communicator(local_rank) && executor->observer &&
                     executor->observer->does_abort_wait(executor);
  RH_TRY(rh_local_rank_abort(local_rank));
  executor->has_abort_to_finish |= waits && executor->group_depth;
  return waits && !executor->group_depth ? rh_executor_synchronize(executor, NULL) : RH_OK;
}

const rh_thunk_class rh_sync_class = {
    "sync",
    (const rh_argument[]){RH_COMMON_ARGUMENTS},
    .place = RH_ON_HOST,
    .prepare = prepare_sync,
    .execute = synchronize,
};

const rh_thunk_class rh_sleep_class = {
    "sleep",
    RH_ARGUMENTS({RH_NEEDS(time)}),
    .place = RH_ON_HOST,
    .initialize = read_time,
    .execute = pause_host,
};

const rh_thunk_class rh_barrier_class = {
    "barrier",           RH_ARGUMENTS({RH_TAKES(clique)}),
    .place = RH_ON_HOST, .prepare = prepare_barrier,
    .execute = barrier,
};

const rh_thunk_class rh_lock_class = {
    "lock",          RH_ARGUMENTS({RH_NEEDS(mutex)}), .place = RH_ON_HOST, .initialize = read_mutex,
    .execute = lock,
};

const rh_thunk_class rh_unlock_class = {
    "unlock",
    RH_ARGUMENTS({RH_NEEDS(mutex)}),
    .place = RH_ON_HOST,
    .initialize = read_mutex,
    .execute = unlock,
};

const rh_thunk_class rh_acquire_class = {
    "acquire",           RH_ARGUMENTS({RH_TAKES(clique)}),
    .place = RH_ON_HOST, .prepare = rh_thunk_request_clique,
    .execute = acquire,
};

const rh_thunk_class rh_abort_class = {
    "abort",
    RH_ARGUMENTS({RH_TAKES(clique)}),
    .place = RH_ON_HOST,
    .prepare = prepare_abort,
    .execute = abort_clique,
};
