// Thunks that order one stream after another, without blocking the host.
#include "runtime/executor/executor.h"
#include "runtime/job/graph.h"

static rh_status record_on(const rh_executor *executor, uint32_t stream, uint32_t event) {
  return executor->is_dry_run
             ? RH_OK
             : executor->backend->record(executor->streams[stream], executor->events[event]);
}

static rh_status wait_for_event(const rh_executor *executor, const rh_thunk *thunk,
                                uint32_t event) {
  const rh_site site = rh_executor_site(executor, thunk);
  return executor->is_dry_run ? RH_OK
                              : executor->backend->wait(executor->streams[thunk->stream],
                                                        executor->events[event], &site);
}

static rh_status wait_for_other_stream(const rh_executor *executor, const rh_thunk *thunk) {
  RH_TRY(record_on(executor, thunk->other_stream, thunk->scratch_event));
  return wait_for_event(executor, thunk, thunk->scratch_event);
}

// A wait takes an event as it stands, so all the program's waits for streams can share one.
static rh_status declare_other_stream(rh_thunk *thunk, const char *stream) {
  RH_TRY(rh_thunk_use_stream(thunk, stream, &thunk->other_stream));
  return rh_program_event(thunk->parent_block->program, RH_NAMES_OF_SCRATCH, "",
                          &thunk->scratch_event);
}

static rh_status declare_event(rh_thunk *thunk, const rh_thunk_spec *spec) {
  if (!spec->event == !spec->wait_for)
    return RH_FAIL(RH_INVALID_ARGUMENT, "wait needs either 'event' or 'for'");
  if (spec->wait_for)
    return declare_other_stream(thunk, spec->wait_for);
  RH_TRY(
      rh_arena_copy_string(thunk->parent_block->program->job->arena, spec->event, &thunk->subject));
  return rh_declare_event(thunk, RH_NAMES_OF_EVENTS);
}

static rh_status declare_pair(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_program *program = thunk->parent_block->program;
  if (spec->as)
    RH_TRY(declare_other_stream(thunk, thunk->parent_block->stream));
  RH_TRY(rh_arena_copy_string(program->job->arena, spec->as ? spec->as : spec->wait_for,
                              &thunk->subject));
  return rh_declare_event(thunk, RH_NAMES_OF_ASYNC);
}

static rh_status record(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  executor->is_recorded[thunk->event] = true;
  return record_on(executor, thunk->stream, thunk->event);
}

static rh_status wait(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  if (!thunk->subject)
    return wait_for_other_stream(executor, thunk);
  // What an earlier launch of the graph recorded has ended, and CUDA refuses a wait for it.
  if (thunk->graph && !executor->is_recorded[thunk->event])
    return RH_OK;
  return wait_for_event(executor, thunk, thunk->event);
}

static rh_status async_start(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  if (executor->is_recorded[thunk->event])
    return RH_FAIL(RH_INTERNAL, "'%s' is started again before its async_done", thunk->subject);
  if (frame->stage > 0) {
    executor->is_recorded[thunk->event] = true;
    return record_on(executor, thunk->stream, thunk->event);
  }
  RH_TRY(wait_for_other_stream(executor, thunk));
  rh_executor_enter(executor, thunk, 0);
  return RH_OK;
}

static rh_status async_done(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame) {
  (void)frame;
  if (!executor->is_recorded[thunk->event])
    return RH_FAIL(RH_INTERNAL, "no async_start as '%s' is in flight", thunk->subject);
  executor->is_recorded[thunk->event] = false;
  return wait_for_event(executor, thunk, thunk->event);
}

const rh_thunk_class rh_record_class = {
    "record",
    RH_ARGUMENTS({RH_NEEDS(event)}),
    .initialize = declare_event,
    .execute = record,
};

const rh_thunk_class rh_wait_class = {
    "wait",
    RH_ARGUMENTS({RH_TAKES(event)}, {"for", RH_FIELD(wait_for)}),
    .initialize = declare_event,
    .execute = wait,
};

const rh_thunk_class rh_async_start_class = {
    "async_start",
    RH_ARGUMENTS({RH_NEEDS(as)}, {RH_NEEDS_BLOCK}),
    .default_stream = "comm",
    .initialize = declare_pair,
    .execute = async_start,
};

const rh_thunk_class rh_async_done_class = {
    "async_done",
    RH_ARGUMENTS({"for", RH_FIELD(wait_for), .is_required = true}),
    .initialize = declare_pair,
    .execute = async_done,
};
