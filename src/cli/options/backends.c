#include "cli/options/backends.h"

#include "base/suggest.h"
#include "rehearse/mock.h"
#include "rehearse/run.h"
#include "runtime/job/job.h"
#include "sim/machine/machine.h"

static rh_status create_mock(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  (void)machine;
  return rh_mock_create(context, backend);
}

const rh_backend_choice rh_backend_choices[] = {
    {"mock", create_mock},
    {"sim", rh_sim_create},
    {"stub", create_mock}, // it is collectives only, and borrows the mock's devices
    {"nccl", NULL},
    {"mpi", NULL},
    {"lookalike", NULL}, // the nccl backend, over the look-alike's libraries
    {0},
};

rh_status rh_backend_choose(const char *name, const rh_backend_choice **choice) {
  const char *names[RH_LENGTH(rh_backend_choices) - 1];
  size_t index;
  for (size_t i = 0; i < RH_LENGTH(names); i++)
    names[i] = rh_backend_choices[i].name;
  RH_TRY(rh_choose(name, "backend", names, RH_LENGTH(names), &index));
  *choice = &rh_backend_choices[index];
  return RH_OK;
}

rh_status rh_backend_run(const rh_backend_choice *choice, const rh_machine *machine,
                         rh_real_run run, const rh_schedule *schedule, rh_real_report *report) {
  *report = (rh_real_report){.backend = choice->name};
  if (schedule && (!choice->create || strcmp(choice->name, "stub") == 0))
    return RH_FAIL(RH_INVALID_ARGUMENT, "only mock and sim can follow a schedule, and %s cannot",
                   choice->name);
  if (!choice->create) {
    run.backend = choice->name;
    run.machine = machine;
    return rh_supervise(&run, report);
  }
  rh_backend *backend;
  RH_TRY(choice->create(run.job->context, machine, &backend));
  const rh_status status =
      schedule ? rh_replay(run.job, backend, &run.options, schedule, &report->result)
               : rh_run(run.job, backend, &run.options,
                        &(rh_run_options){.collectives_name = choice->name}, &report->result);
  rh_backend_destroy(backend);
  return status;
}
