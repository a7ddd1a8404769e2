#include "backends/backends.h"

#include "base/suggest.h"
#include "rehearse/mock.h"

static rh_status create_mock(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  (void)machine;
  return rh_mock_create(context, backend);
}

const rh_backend_entry rh_backends[RH_BACKEND_COUNT] = {
    [RH_MOCK_BACKEND] = {"mock", RH_IS_VIRTUAL | RH_FOLLOWS_SCHEDULES | RH_REPEATS_ROUNDING,
                         create_mock},
    [RH_SIM_BACKEND] = {"sim", RH_IS_VIRTUAL | RH_FOLLOWS_SCHEDULES | RH_SIMULATES, rh_sim_create},
    // The stub has only collectives, and uses the mock's devices.
    [RH_STUB_BACKEND] = {"stub", RH_IS_VIRTUAL, create_mock},
    [RH_NCCL_BACKEND] = {"nccl", RH_IS_REAL | RH_CALLS_NCCL | RH_NEEDS_GPUS},
    [RH_MPI_BACKEND] = {"mpi", RH_IS_REAL | RH_CALLS_MPI},
    [RH_LOOKALIKE_BACKEND] = {"lookalike", RH_IS_REAL | RH_CALLS_NCCL},
};

const rh_backend_entry *rh_backend_named(const char *name) {
  for (rh_backend_id id = 0; id < RH_BACKEND_COUNT; id++)
    if (strcmp(name, rh_backends[id].name) == 0)
      return &rh_backends[id];
  return NULL;
}

rh_status rh_backend_choose(const char *name, const rh_backend_entry **backend) {
  const char *names[RH_BACKEND_COUNT];
  size_t index;
  for (rh_backend_id id = 0; id < RH_BACKEND_COUNT; id++)
    names[id] = rh_backends[id].name;
  RH_TRY(rh_choose(name, "backend", names, RH_BACKEND_COUNT, &index));
  *backend = &rh_backends[index];
  return RH_OK;
}

rh_short_string rh_format_backends(unsigned capabilities, const char *last_joint) {
  rh_short_string list = {""};
  const char *joint = last_joint;
  for (size_t id = RH_BACKEND_COUNT; id-- > 0;) {
    if (!rh_backend_has(&rh_backends[id], capabilities))
      continue;
    const bool is_last = !*list.text;
    list = rh_format("%s%s%s", rh_backends[id].name, is_last ? "" : joint, list.text);
    joint = is_last ? last_joint : ", ";
  }
  return list;
}
