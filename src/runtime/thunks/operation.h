// What all thunks that launch work do to turn their arguments into an operation. A large run does
// this a billion times, so the usual way through is inline.
#ifndef RH_RUNTIME_THUNKS_OPERATION_H
#define RH_RUNTIME_THUNKS_OPERATION_H

#include "runtime/executor/executor.h"

static inline rh_status rh_executor_resolve(const rh_executor *executor, const rh_slice *slice,
                                            rh_region *region) {
  return rh_slice_resolve(slice, &executor->buffers[slice->use.buffer], executor->variables,
                          region);
}

// Says why a thunk is not well typed.
rh_status rh_refuse_types(const rh_thunk *thunk);

// Starts an operation of the thunk, and checks that its `in` and `out` have one type.
static inline rh_status rh_operation_begin(const rh_executor *executor, const rh_thunk *thunk,
                                           rh_operation *operation) {
  // Member by member, since compilers clear a struct of this size with a slow instruction.
  operation->kind = thunk->info.kind;
  operation->site = (rh_site){0};
  operation->type = thunk->type;
  operation->op = thunk->op;
  operation->method = thunk->method;
  operation->peer = (rh_rank){0};
  operation->count = operation->other_count = 0;
  operation->in = operation->out = (rh_region){0};
  operation->others = NULL;
  operation->fill = (rh_fill){0};
  operation->time = 0;
  operation->flops = operation->bytes = 0;
  operation->shape.kind = RH_SHAPE_NONE;
  operation->rendezvous = (rh_rendezvous){0};
  rh_executor_locate(executor, thunk, &operation->site);
  return thunk->is_well_typed ? RH_OK : rh_refuse_types(thunk);
}

// Launches work that one device does by itself.
static inline rh_status rh_operation_launch(const rh_executor *executor, const rh_thunk *thunk,
                                            const rh_operation *operation) {
  return executor->is_dry_run
             ? RH_OK
             : executor->backend->launch(executor->streams[thunk->stream], operation);
}

// Refuses an operation whose `in` times `in_factor` is not as long as its `out` times `out_factor`.
rh_status rh_operation_check_counts(const rh_operation *operation, uint64_t in_factor,
                                    uint64_t out_factor);

#endif
