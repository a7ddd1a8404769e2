#include "backends/run_setup.h"

#include "import/nccl_topology/machine.h"
#include "runtime/job/job.h"
#include "runtime/job/thunk.h"
#include "sim/machine/figures.h"
#include "yaml/fields.h"

bool rh_run_setup_has_backend(const rh_run_setup *setup, unsigned capabilities) {
  for (size_t i = 0; i < setup->backends.count; i++)
    if (rh_backend_has(setup->backends.items[i], capabilities))
      return true;
  return false;
}

rh_status rh_run_setup_machine(const rh_run_setup *setup, rh_context *context,
                               const rh_document *document, const rh_constants *constants,
                               rh_machine_use use, const rh_machine **machine) {
  const rh_machine *found;
  const rh_node *node = document ? rh_node_get(document->root, "machine") : NULL;
  rh_context_accept_topologies(context);
  RH_TRY(setup->machine ? rh_machine_read_over(context, document, node, constants, setup->machine,
                                               "--machine", &found)
                        : rh_machine_read(context, document, node, constants, &found));
  if (setup->figures.count)
    RH_TRY(rh_machine_set(context, found, setup->figures.items, setup->figures.count, &found));
  return rh_machine_adapt(context, found, use, machine);
}

static bool forces_method(const rh_job *job) {
  for (size_t i = 0; i < job->thunks.count; i++)
    if (job->thunks.items[i]->method.algorithm || job->thunks.items[i]->method.protocol)
      return true;
  return false;
}

const char *rh_prepared_run_skip_reason(const rh_prepared_run *run,
                                        const rh_backend_entry *backend) {
  if (rh_backend_has(backend, RH_IS_VIRTUAL) || run->setup->is_forced)
    return NULL;
  if (rh_job_has_conditions(run->job))
    return "only mock and sim can honour 'faults' and 'assume'; --force runs it without them";
  if (rh_backend_has(backend, RH_CALLS_MPI) && forces_method(run->job))
    return "MPI has none of NCCL's algorithms and protocols; --force runs it without them";
  return run->job->expected.outcomes & 1U << RH_OUTCOME_MISMATCH
             ? "it expects a mismatch, after which anything may happen; --force runs it"
             : NULL;
}
