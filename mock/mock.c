#include "rehearse/mock.h"

#include "mock/backend.h"
#include "mock/engine/match.h"

// Work must take some time, or a loop that polls a buffer would keep a sleeper from ever waking.
#define TOKEN_TIME RH_MICROSECOND

static rh_nanoseconds launch_time(const rh_engine *engine, const rh_call *launch) {
  (void)engine;
  (void)launch;
  return 0;
}

static void price_kernel(const rh_engine *engine, const rh_operation *operation, rh_call *call) {
  (void)engine;
  call->duration = RH_MAX_OF(operation->time, TOKEN_TIME);
}

static rh_status begin_kernel(rh_engine *engine, rh_call *call) {
  call->end.run = rh_kernel_end;
  return rh_engine_schedule(engine, &call->end, rh_time_after(call->start.time, call->duration));
}

static rh_status begin_transfer(rh_engine *engine, rh_match *match) {
  match->end.run = rh_match_end;
  return rh_engine_schedule(
      engine, &match->end,
      rh_time_after(match->latest->launch->start.time, RH_MAX_OF(match->duration, TOKEN_TIME)));
}

static bool share_memory(const rh_engine *engine, const rh_device_list *devices) {
  (void)engine;
  (void)devices;
  return true;
}

const rh_timing_model rh_mock_model = {.name = "mock",
                                       .clock = RH_CLOCK_HOST,
                                       .holds_values = true,
                                       .launch_time = launch_time,
                                       .price_kernel = price_kernel,
                                       .begin_kernel = begin_kernel,
                                       .begin_transfer = begin_transfer,
                                       .share_memory = share_memory};

rh_status rh_mock_create(rh_context *context, rh_backend **backend) {
  return rh_virtual_backend_create(context, &rh_mock_model, backend);
}
