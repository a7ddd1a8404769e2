#include "cli/backends.h"

#include "base/spelling.h"
#include "rehearse/mock.h"

static rh_status create_mock(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  (void)machine;
  return rh_mock_create(context, backend);
}

// The stub is collectives only, and borrows the mock's devices.
static const rh_backend_choice choices[] = {{"mock", create_mock},
                                            {"sim", rh_sim_create},
                                            {"stub", create_mock},
                                            {"nccl", NULL},
                                            {"mpi", NULL}};

rh_status rh_backend_choose(const char *name, const rh_backend_choice **choice) {
  const char *names[RH_LENGTH(choices)];
  size_t index;
  for (size_t i = 0; i < RH_LENGTH(choices); i++)
    names[i] = choices[i].name;
  RH_TRY(rh_choose(name, "backend", names, RH_LENGTH(choices), &index));
  *choice = &choices[index];
  if (!(*choice)->create)
    return RH_FAIL(RH_UNAVAILABLE,
                   "the %s backend is unavailable: this release has mock, sim and stub",
                   names[index]);
  return RH_OK;
}
