#include "cli/options/option_effects.h"

#include <string.h>
#include <strings.h>

#include "cli/options/backends.h"
#include "cli/options/parameter_sweep.h"
#include "cli/print/output.h"
#include "import/nccl_tests/programs.h"

// The options that only some backends heed. One command line may serve each backend in turn, so
// such an option is pointed out and not refused.
static const struct scope {
  const char *command;
  const char *option;
  const char *backends;
} scopes[] = {
    {"run", "machine", "sim, nccl, mpi or lookalike"},
    {"run", "algorithm", "sim, nccl or lookalike"},
    {"run", "protocol", "sim, nccl or lookalike"},
    {"run", "seed", "mock, sim or stub"},
    {"run", "warmup", "nccl, mpi or lookalike"},
    {"run", "timing", "nccl, mpi or lookalike"},
    {"run", "force", "nccl, mpi or lookalike"},
    {"run", "share-gpu", "nccl or lookalike"},
    {"bench", "machine", "sim"},
    {"bench", "algorithm", "sim, nccl or lookalike"},
    {"bench", "protocol", "sim, nccl or lookalike"},
    {"bench", "timing", "nccl, mpi or lookalike"},
    {"bench", "share-gpu", "nccl or lookalike"},
};

static rh_status check_scope(rh_invocation *cli, const struct scope *scope) {
  const rh_backend_choice *choice = NULL;
  rh_words names = {0};
  RH_TRY(rh_option_list(cli, "backend", &names));
  for (size_t i = 0; i < RH_MAX_OF(names.count, 1); i++) {
    RH_TRY(rh_backend_choose(names.count ? names.items[i] : "mock", &choice));
    if (strstr(scope->backends, choice->name))
      return RH_OK;
  }
  rh_print_error("rehearse: --%s has no effect on %s%s; it needs --backend %s\n", scope->option,
                 names.count > 1 ? "these backends" : choice->name,
                 names.count ? "" : ", the default", scope->backends);
  return RH_OK;
}

static rh_status check_assumptions(rh_invocation *cli) {
  rh_words parts = {0};
  RH_TRY(rh_option_list(cli, "assume", &parts));
  for (size_t i = 0; i < parts.count; i++) {
    const size_t key = strcspn(parts.items[i], "=");
    for (size_t j = 0; j < i; j++)
      if (strncmp(parts.items[i], parts.items[j], key + 1) == 0 &&
          strcmp(parts.items[i], parts.items[j]) != 0)
        return RH_FAIL(RH_INVALID_ARGUMENT, "--assume has both %s and %s; give one", parts.items[j],
                       parts.items[i]);
  }
  return RH_OK;
}

// Scripts pass the same flags to every test of nccl-tests, and its defaults ask for nothing.
static bool asks_more_than(const rh_invocation *cli, const char *option, const char *usual) {
  const char *value = rh_option_value(cli, option);
  return value && strcasecmp(value, usual) != 0 && strcasecmp(value, "all") != 0;
}

static rh_status check_bench(const rh_invocation *cli) {
  const char *gpus = rh_option_value(cli, "ngpus");
  rh_benchmark collective;
  RH_TRY(rh_benchmark_parse(cli->operands.items[0], &collective));
  const rh_benchmark_traits *traits = &rh_benchmarks[collective];
  if (!traits->reduces && asks_more_than(cli, "op", "sum"))
    rh_print_error("rehearse: -o has no effect: %s reduces nothing\n", traits->name);
  if (!traits->has_root && asks_more_than(cli, "root", "0"))
    rh_print_error("rehearse: -r has no effect: %s has no root\n", traits->name);
  if (asks_more_than(cli, "stepfactor", "1") && asks_more_than(cli, "stepbytes", "1M"))
    rh_print_error("rehearse: -i has no effect, since -f multiplies the size\n");
  if (gpus && asks_more_than(cli, "gpus-per-thread", gpus))
    return RH_FAIL(RH_INVALID_ARGUMENT, "-g and --gpus-per-thread are one option, but differ");
  return RH_OK;
}

static rh_status check_help(const rh_invocation *cli) {
  const size_t asked = cli->operands.count + (rh_option_value(cli, "man") != NULL) +
                       (rh_option_value(cli, "bash-completion") != NULL);
  return asked > 1
             ? RH_FAIL(RH_INVALID_ARGUMENT,
                       "help prints one thing: a command's options, --man or --bash-completion")
             : RH_OK;
}

rh_status rh_check_option_effects(rh_invocation *cli, const rh_command *command) {
  for (const struct scope *scope = scopes; scope < scopes + RH_LENGTH(scopes); scope++)
    if (strcmp(scope->command, command->name) == 0 && rh_option_value(cli, scope->option))
      RH_TRY(check_scope(cli, scope));
  if (command == &rh_bench_command)
    RH_TRY(check_bench(cli));
  if (strcmp(command->name, "help") == 0)
    RH_TRY(check_help(cli));
  return check_assumptions(cli);
}
