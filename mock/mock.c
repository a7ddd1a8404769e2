#include "rehearse/mock.h"

#include "base/units.h"
#include "mock/world.h"

// Work must take some time, or a loop that polls a buffer would keep a sleeper from ever waking.
#define TOKEN_TIME RH_MICROSECOND

static rh_nanoseconds kernel_time(const rh_world *world, const rh_operation *operation) {
  (void)world;
  return RH_GREATER(operation->time, TOKEN_TIME);
}

static rh_status transfer_time(rh_world *world, const rh_match *match, rh_nanoseconds *time) {
  (void)world;
  (void)match;
  *time = TOKEN_TIME;
  return RH_OK;
}

static bool share_memory(const rh_world *world, const rh_device_list *devices) {
  (void)world;
  (void)devices;
  return true;
}

rh_status rh_mock_create(rh_context *context, rh_backend **backend) {
  const rh_world_model model = {.name = "mock",
                                .clock = RH_CLOCK_HOST,
                                .holds_values = true,
                                .kernel_time = kernel_time,
                                .transfer_time = transfer_time,
                                .share_memory = share_memory};
  return rh_world_create(context, &model, backend);
}
