#include "cli/run_plan.h"

#include <string.h>

#include "base/spelling.h"

const rh_option rh_run_options_table[] = {
    {"backend", "B[,B..]",
     "mock (default), sim, nccl, mpi, lookalike or stub; several are compared"},
    {"set", "K=V[,V..]", "override a parameter; several values make a sweep"},
    {"machine", "M", "what sim simulates: a preset's name or a machine file"},
    {"seed", "N", "order what happens at the same moment (default 0)"},
    {"repeat", "N", "run and record each N times"},
    {"timeout", "T", "end a run after this long (default on real backends: 30s)"},
    {"warmup", "N", "untimed passes before a real run (default 1 on GPUs, else 0)"},
    {"share-gpu", NULL, "run every rank of the nccl backend on one GPU"},
    {"force", NULL, "run a scenario that expects a mismatch on a real backend too"},
    {"tag", "NAME", "label the runs, for compare and show"},
    {"record", "all", "keep every op and value, not a sample of large runs"},
    {"max-steps", "N", "end a run after N thunks (default 100 million, plus 1000 a device)"},
    {"max-memory", "SIZE", "end a run before it takes more (default 3/4 of this machine's)"},
    {0},
};

static rh_status read_backends(rh_invocation *call, rh_run_plan *plan) {
  rh_words names = {0};
  for (size_t i = 0; i < call->options.count; i++)
    if (strcmp(call->options.items[i].name, "backend") == 0)
      RH_TRY(rh_split_at_commas(&call->arena, call->options.items[i].value, &names));
  if (names.count == 0)
    RH_TRY(RH_PUSH(&call->arena, names, "mock"));
  for (size_t i = 0; i < names.count; i++) {
    const rh_backend_choice *choice;
    RH_TRY(rh_backend_choose(names.items[i], &choice));
    RH_TRY(RH_PUSH(&call->arena, plan->backends, choice));
  }
  return RH_OK;
}

static rh_status read_limits(const rh_invocation *call, rh_limits *limits) {
  int64_t steps = 0;
  int64_t memory = 0;
  RH_TRY(rh_option_whole(call, "max-steps", 1, &steps));
  RH_TRY(rh_option_whole(call, "max-memory", 1, &memory));
  *limits = (rh_limits){.steps = (uint64_t)steps, .memory = (uint64_t)memory};
  return rh_option_time(call, "timeout", &limits->time);
}

rh_status rh_run_plan_read(rh_invocation *call, rh_run_plan *plan) {
  static const char *const amounts[] = {"sample", "all"};
  const char *record = rh_option_value(call, "record");
  size_t amount = 0;
  int64_t seed = 0;
  *plan = (rh_run_plan){.machine = rh_option_value(call, "machine"),
                        .tag = rh_option_value(call, "tag"),
                        .repeat = 1,
                        .warmups = -1,
                        .shares_gpu = rh_option_value(call, "share-gpu"),
                        .is_forced = rh_option_value(call, "force")};
  if (record)
    RH_TRY(rh_choose(record, "value of --record", amounts, RH_LENGTH(amounts), &amount));
  RH_TRY(rh_option_whole(call, "repeat", 1, &plan->repeat));
  RH_TRY(rh_option_whole(call, "warmup", 0, &plan->warmups));
  RH_TRY(rh_option_whole(call, "seed", 0, &seed));
  plan->options = (rh_cluster_options){.seed = (uint64_t)seed, .record_all = amount == 1};
  RH_TRY(read_limits(call, &plan->options.limits));
  RH_TRY(read_backends(call, plan));
  RH_TRY(rh_find_scenarios(call, &plan->paths));
  return rh_sweep_read(call, &plan->paths, &plan->sweep);
}
