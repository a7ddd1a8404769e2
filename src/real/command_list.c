#include "real/command_list.h"

#include <assert.h>
#include <stdatomic.h>

#include "runtime/thunks/classes.h"

// Returns the frame of the `repeat` whose body the executor is in, or NULL if it is in another
// block.
static rh_frame *loop_frame(const rh_executor *executor) {
  rh_frame *frame = executor->depth > 1 ? &executor->frames[executor->depth - 2] : NULL;
  return frame && frame->thunk->info.kind == RH_THUNK_REPEAT ? frame : NULL;
}

static bool is_loop_invariant(const rh_block *block) {
  for (const rh_thunk *thunk = block->first; thunk; thunk = thunk->next)
    if (!rh_communicates(thunk->info.kind) || rh_thunk_reads_loop(thunk))
      return false;
  return true;
}

// Returns the site of the next call, after `submitted` calls.
static rh_site site_after(const rh_command_list *list, uint64_t submitted) {
  assert(list->calls.count > 0);
  rh_site site = list->calls.items[submitted % list->calls.count].site;
  site.iterations[0] =
      (uint32_t)RH_MIN_OF(RH_RECORDED_ITERATION + 1 + submitted / list->calls.count, UINT32_MAX);
  return site;
}

static rh_status submit(rh_real_backend *real, rh_command_list *list, uint64_t remaining) {
  uint64_t submitted = 0;
  for (uint64_t iteration = 0; iteration < remaining && !real->is_stopping; iteration++) {
    for (size_t i = 0; i < list->calls.count; i++) {
      RH_TRY(RH_DRIVER(real, transfer, &list->calls.items[i].transfer, 1));
      atomic_store_explicit(&list->submitted, ++submitted, memory_order_relaxed);
    }
  }
  return RH_OK;
}

// Leaves the executor as if it had run those iterations, up to the last call or the one that
// failed.
static rh_status run_remaining_iterations(rh_real_backend *real, rh_real_host *host) {
  rh_executor *executor = host->base.executor;
  rh_command_list *list = &host->list;
  rh_frame *loop = loop_frame(executor);
  const uint64_t remaining = (uint64_t)(loop->times - RH_RECORDED_ITERATION - 1);
  const size_t count = list->calls.count;
  const uint64_t steps_per_iteration = count + 1;
  assert(count > 0);
  // If the step limit would run out, the executor interprets the loop, and stops at the right
  // thunk.
  if (remaining == 0 || remaining > executor->budget->steps / steps_per_iteration)
    return RH_OK;
  executor->budget->steps -= remaining * steps_per_iteration;
  list->submitted = 0;
  list->is_running = true;
  const rh_status status = RH_UNLOCKED(real, submit(real, list, remaining));
  rh_command_list_locate(host, &host->progress);
  list->is_running = false;
  const uint64_t last = RH_MIN_OF(list->submitted, remaining * count - 1);
  executor->variables[loop->thunk->loop->variable] += 1 + (int64_t)(last / count);
  loop[1].thunk = site_after(list, last).thunk;
  return status;
}

rh_status rh_command_list_add(rh_real_backend *real, rh_real_host *host, const rh_site *site,
                              const rh_transfer *transfer) {
  const rh_thunk *thunk = site->thunk;
  rh_command_list *list = &host->list;
  list->next = NULL;
  if (thunk == thunk->parent_block->first) {
    // An abort by another host would free a communicator that the list names.
    if (real->may_abort || !loop_frame(host->base.executor) ||
        !is_loop_invariant(thunk->parent_block))
      return RH_OK;
    list->calls.count = 0;
  }
  RH_TRY(RH_PUSH(&real->arena, list->calls, (rh_listed_call){*site, *transfer}));
  list->next = thunk->next;
  return thunk->next ? RH_OK : run_remaining_iterations(real, host);
}

void rh_command_list_locate(const rh_real_host *host, rh_host_progress *progress) {
  if (!host->list.is_running)
    return;
  const uint64_t submitted = host->list.submitted;
  progress->current = site_after(&host->list, submitted);
  if (submitted)
    progress->enqueued = site_after(&host->list, submitted - 1);
}
