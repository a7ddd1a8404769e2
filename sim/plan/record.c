#include "sim/plan/record.h"

static rh_site site_of(const rh_plan_cursor *cursor, const rh_plan_work *work) {
  rh_site site = {work->thunk};
  const rh_loop *loop = work->thunk->parent_block->loop;
  for (size_t i = 0; loop && i < RH_SITE_LOOPS; i++, loop = loop->outer) {
    const int64_t turn = cursor->turns[loop->variable - RH_VARIABLE_LOOPS];
    site.iterations[i] =
        i < work->ended_loops ? work->iterations[i] : (uint32_t)RH_MIN_OF(turn, UINT32_MAX);
  }
  return site;
}

rh_status rh_plan_keep_op(rh_plan_run *run, rh_plan_host *host, const rh_plan_cursor *cursor,
                          const rh_plan_work *work, rh_nanoseconds enqueued, rh_nanoseconds started,
                          rh_nanoseconds arrived, rh_nanoseconds finished) {
  if (run->is_trial)
    return RH_OK;
  const rh_op op = {site_of(cursor, work),
                    host->device->id,
                    work->ranks,
                    work->stream,
                    work->terms->bytes,
                    enqueued,
                    started,
                    arrived,
                    finished};
  RH_TRY(rh_result_add_op(run->result, &op));
  host->total = rh_result_total_if_dropped(run->result, op.device);
  return RH_OK;
}

rh_status rh_plan_keep_node(rh_plan_run *run, const rh_plan_host *host,
                            const rh_plan_cursor *cursor, const rh_plan_work *work,
                            rh_caused_time start, rh_nanoseconds end, rh_path_node **node) {
  *node = NULL;
  if (run->is_trial)
    return RH_OK;
  const rh_site site = site_of(cursor, work);
  return rh_critical_path_add(run->path, &site, host->device->id, start, end, node);
}
