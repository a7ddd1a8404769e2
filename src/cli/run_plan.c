#include "cli/run_plan.h"

#include <string.h>

#include "base/spelling.h"
#include "expression/expression.h"

const rh_option rh_run_options_table[] = {
    {"backend", "B[,B..]", "mock (default), sim or stub; several are also compared"},
    {"set", "K=V[,V..]", "override a parameter; several values make a sweep"},
    {"machine", "M", "what sim simulates: a preset's name or a machine file"},
    {"seed", "N", "order what happens at the same moment (default 0)"},
    {"repeat", "N", "run and record each N times"},
    {"timeout", "T", "end a run after this long, such as 30s"},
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
    const rh_backend_choice *choice = NULL;
    const rh_status status = rh_backend_choose(names.items[i], &choice);
    if (status.code == RH_UNAVAILABLE) {
      rh_invocation_report(call, status);
      continue;
    }
    RH_TRY(status);
    RH_TRY(RH_PUSH(&call->arena, plan->backends, choice));
  }
  return RH_OK;
}

// On a command line a bare number is seconds, as for timeout(1).
static rh_status read_timeout(const char *text, rh_nanoseconds *timeout) {
  const bool is_bare = !text[strspn(text, "0123456789.")];
  RH_TRY(rh_read_time(NULL, rh_phrase_of("%s%s", text, is_bare ? "s" : "").text, timeout));
  return *timeout ? RH_OK : RH_FAIL(RH_INVALID_ARGUMENT, "it must be more than 0");
}

static rh_status read_limits(const rh_invocation *call, rh_limits *limits) {
  const char *timeout = rh_option_value(call, "timeout");
  int64_t steps = 0;
  int64_t memory = 0;
  RH_TRY(rh_option_whole(call, "max-steps", 1, &steps));
  RH_TRY(rh_option_whole(call, "max-memory", 1, &memory));
  *limits = (rh_limits){.steps = (uint64_t)steps, .memory = (uint64_t)memory};
  return timeout ? rh_option_blame(read_timeout(timeout, &limits->time), "timeout", timeout)
                 : RH_OK;
}

rh_status rh_run_plan_read(rh_invocation *call, rh_run_plan *plan) {
  static const char *const amounts[] = {"sample", "all"};
  const char *record = rh_option_value(call, "record");
  size_t amount = 0;
  int64_t seed = 0;
  *plan = (rh_run_plan){.machine = rh_option_value(call, "machine"),
                        .tag = rh_option_value(call, "tag"),
                        .repeat = 1};
  if (record)
    RH_TRY(rh_choose(record, "value of --record", amounts, RH_LENGTH(amounts), &amount));
  RH_TRY(rh_option_whole(call, "repeat", 1, &plan->repeat));
  RH_TRY(rh_option_whole(call, "seed", 0, &seed));
  plan->options = (rh_cluster_options){.seed = (uint64_t)seed, .record_all = amount == 1};
  RH_TRY(read_limits(call, &plan->options.limits));
  RH_TRY(read_backends(call, plan));
  RH_TRY(rh_find_scenarios(call, &plan->paths));
  return rh_sweep_read(call, &plan->paths, &plan->sweep);
}
