#include "search/replay.h"

#include "rehearse/search.h"
#include "runtime/context/context.h"
#include "runtime/executor/executor.h"
#include "runtime/result/result.h"
#include "runtime/run_mode.h"

typedef struct replay {
  const rh_schedule *schedule;
  size_t taken;
} replay;

static rh_status refuse_schedule(const char *how, size_t step) {
  return RH_FAIL(RH_FAILED_PRECONDITION,
                 "the schedule does not fit this scenario: %s step %zu; once a scenario has "
                 "changed, 'rehearse check' searches it anew",
                 how, step);
}

// Whichever local rank comes last asks for a clique's lock, and timing decides that.
static bool is_meant(const rh_turn *turn, const rh_enabled_action *enabled) {
  const rh_executor *executor = enabled->executor;
  const rh_turn *own = &enabled->turn;
  if (turn->kind != RH_TURN_HOST || own->kind != RH_TURN_HOST)
    return turn->kind == own->kind && turn->device.value == own->device.value &&
           turn->number == own->number && turn->peer == own->peer;
  const rh_device_list *locals = executor->options.global_device_ids;
  if (executor->program->index != turn->program)
    return false;
  if (enabled->action.kind != RH_ACTION_CLIQUE_LOCK)
    return executor->host->device->id.value == turn->device.value;
  return rh_device_list_find(enabled->action.key->devices, turn->device) >= 0 &&
         (!locals || rh_device_list_find(locals, turn->device) >= 0);
}

static rh_status choose(const rh_run_mode *run_mode, const rh_choice_point *point, size_t *choice) {
  replay *r = run_mode->state;
  const rh_turn *turn =
      point->depth < r->schedule->turn_count ? &r->schedule->turns[point->depth] : NULL;
  for (*choice = 0; turn && *choice < point->count; ++*choice) {
    if (is_meant(turn, &point->actions[*choice])) {
      r->taken += !run_mode->asks_only_if_it_hangs;
      return RH_OK;
    }
  }
  // A run that only tries other assumptions keeps to the schedule as far as it can.
  *choice = 0;
  if (run_mode->asks_only_if_it_hangs)
    return RH_OK;
  return refuse_schedule(turn ? "something else must happen at" : "it ends before",
                         point->depth + 1);
}

rh_status rh_replay_in_mode(rh_run_request request, const rh_schedule *schedule,
                            rh_result **result) {
  if (!rh_registry_extension(request.job->context, request.backend).is_virtual)
    return RH_FAIL(RH_INVALID_ARGUMENT, "only the mock and the simulator can follow a schedule");
  replay r = {schedule};
  rh_run_mode run_mode = request.mode ? *request.mode : (rh_run_mode){0};
  run_mode.assumptions = schedule->assumptions;
  run_mode.orders_teardown = schedule->orders_teardown;
  run_mode.choose = choose;
  run_mode.state = &r;
  request.mode = &run_mode;
  RH_TRY(rh_run_in_mode(&request, result));
  if (r.taken < schedule->turn_count && (*result)->outcome == RH_OUTCOME_COMPLETED) {
    rh_result_stop(*result, refuse_schedule("the run ends before", r.taken + 1));
    (*result)->passed = false;
  }
  return RH_OK;
}

rh_status rh_replay(rh_job *job, rh_backend *backend, const rh_cluster_options *options,
                    const rh_schedule *schedule, rh_result **result) {
  const rh_cluster_options chosen = options ? *options : (rh_cluster_options){0};
  return rh_replay_in_mode((rh_run_request){job, backend, .options = chosen}, schedule, result);
}
