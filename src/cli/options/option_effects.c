#include "cli/options/option_effects.h"

#include <string.h>
#include <strings.h>

#include "backends/backends.h"
#include "cli/print/output.h"
#include "import/nccl_tests/programs.h"

// An option that only some backends use. One command line may serve each backend in turn, so such
// an option is pointed out and not refused.
typedef struct scope {
  rh_option_id option;
  unsigned capabilities; // a backend uses the option if it has any of these
} scope;

// Of all that --set takes, only a machine's figure has a dot in its name.
static rh_short_string name_if_given(const rh_invocation *cli, rh_option_id option) {
  for (size_t i = 0; i < cli->options.count; i++) {
    const rh_given_option *given = &cli->options.items[i];
    const size_t key = strcspn(given->value, "=");
    if (given->id == option && option != RH_OPT_SET)
      return rh_format("%s", rh_option_name(option));
    if (given->id == option && memchr(given->value, '.', key))
      return rh_format("set %.*s", (int)key, given->value);
  }
  return (rh_short_string){""};
}

static rh_status check_scope(rh_invocation *cli, scope s) {
  const rh_backend_entry *backend = RH_DEFAULT_BACKEND;
  rh_words names = {0};
  const rh_short_string name = name_if_given(cli, s.option);
  if (!*name.text)
    return RH_OK;
  RH_TRY(rh_option_list(cli, RH_OPT_BACKEND, &names));
  for (size_t i = 0; i < RH_MAX_OF(names.count, 1); i++) {
    if (names.count)
      RH_TRY(rh_backend_choose(names.items[i], &backend));
    if (rh_backend_has(backend, s.capabilities))
      return RH_OK;
  }
  rh_print_error("rehearse: --%s has no effect on %s%s; it needs --backend %s\n", name.text,
                 names.count > 1 ? "these backends" : backend->name,
                 names.count ? "" : ", the default",
                 rh_format_backends(s.capabilities, " or ").text);
  return RH_OK;
}

rh_status rh_check_assume_option(rh_invocation *cli) {
  rh_words parts = {0};
  RH_TRY(rh_option_list(cli, RH_OPT_ASSUME, &parts));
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
static bool asks_more_than(const rh_invocation *cli, rh_option_id option, const char *usual) {
  const char *value = rh_option_value(cli, option);
  return value && strcasecmp(value, usual) != 0 && strcasecmp(value, "all") != 0;
}

rh_status rh_check_run_options(rh_invocation *cli) {
  static const scope scopes[] = {{RH_OPT_MACHINE, RH_SIMULATES | RH_IS_REAL},
                                 {RH_OPT_SET, RH_SIMULATES | RH_IS_REAL},
                                 {RH_OPT_ALGORITHM, RH_SIMULATES | RH_CALLS_NCCL},
                                 {RH_OPT_PROTOCOL, RH_SIMULATES | RH_CALLS_NCCL},
                                 {RH_OPT_SEED, RH_IS_VIRTUAL},
                                 {RH_OPT_NO_FOLD, RH_SIMULATES},
                                 {RH_OPT_WARMUP, RH_IS_REAL},
                                 {RH_OPT_TIMING, RH_IS_REAL},
                                 {RH_OPT_FORCE, RH_IS_REAL},
                                 {RH_OPT_SHARE_GPU, RH_CALLS_NCCL}};
  for (size_t i = 0; i < RH_LENGTH(scopes); i++)
    RH_TRY(check_scope(cli, scopes[i]));
  return rh_check_assume_option(cli);
}

rh_status rh_check_bench_options(rh_invocation *cli) {
  static const scope scopes[] = {{RH_OPT_MACHINE, RH_SIMULATES},
                                 {RH_OPT_SET, RH_SIMULATES},
                                 {RH_OPT_ALGORITHM, RH_SIMULATES | RH_CALLS_NCCL},
                                 {RH_OPT_PROTOCOL, RH_SIMULATES | RH_CALLS_NCCL},
                                 {RH_OPT_TIMING, RH_IS_REAL},
                                 {RH_OPT_SHARE_GPU, RH_CALLS_NCCL}};
  for (size_t i = 0; i < RH_LENGTH(scopes); i++)
    RH_TRY(check_scope(cli, scopes[i]));
  const char *gpus = rh_option_value(cli, RH_OPT_NGPUS);
  rh_benchmark collective;
  RH_TRY(rh_benchmark_parse(cli->operands.items[0], &collective));
  const rh_benchmark_traits *traits = &rh_benchmarks[collective];
  if (!traits->reduces && asks_more_than(cli, RH_OPT_OP, "sum"))
    rh_print_error("rehearse: -o has no effect: %s reduces nothing\n", traits->name);
  if (!traits->has_root && asks_more_than(cli, RH_OPT_ROOT, "0"))
    rh_print_error("rehearse: -r has no effect: %s has no root\n", traits->name);
  if (asks_more_than(cli, RH_OPT_STEPFACTOR, "1") && asks_more_than(cli, RH_OPT_STEPBYTES, "1M"))
    rh_print_error("rehearse: -i has no effect, since -f multiplies the size\n");
  if (gpus && asks_more_than(cli, RH_OPT_GPUS_PER_THREAD, gpus))
    return RH_FAIL(RH_INVALID_ARGUMENT, "-g and --gpus-per-thread are one option, but differ");
  return RH_OK;
}
