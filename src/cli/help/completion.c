// The tables that src/cli/texts/completion.bash works from.
#include "backends/backends.h"
#include "base/embedded_file.h"
#include "cli/help/help.h"
#include "import/nccl_tests/programs.h"
#include "planner/presets.h"
#include "rehearse/conditions.h"
#include "runtime/job/method.h"
#include "workloads/llm/step.h"

extern const rh_embedded_file rh_presets[];

static void print_command(const rh_command *command) {
  const rh_option *option;
  rh_print("    %s)\n      operands='%s'\n      options='", command->name, command->operands);
  for (size_t i = 0; (option = rh_command_option(command, i)); i++)
    rh_print("%s--%s", i ? " " : "", rh_option_name(option->id));
  rh_print("'\n      valued=(");
  for (size_t i = 0; (option = rh_command_option(command, i)); i++) {
    if (option->value)
      rh_print(" '--%s:%s:%s'", rh_option_name(option->id), rh_option_name(option->id),
               option->value);
    if (option->value && option->letter)
      rh_print(" '-%c:%s:%s'", option->letter, rh_option_name(option->id), option->value);
  }
  rh_print(" )\n      ;;\n");
}

// Ends the previous case of the shell's `case` statement, and starts the next.
static void start_choices(const char *pattern) {
  rh_print(" ;;\n    %s) printf '%%s\\n'", pattern);
}

static void print_names(const char *pattern, const char *const *names, size_t count) {
  start_choices(pattern);
  for (size_t i = 0; i < count; i++)
    rh_print(" %s", names[i]);
}

static void print_choices(const rh_command *const *commands) {
  rh_print("    record) printf '%%s\\n' all sample");
  start_choices("'[COMMAND]'");
  for (const rh_command *const *command = commands; *command; command++)
    rh_print(" %s", (*command)->name);
  start_choices("backend");
  for (rh_backend_id id = 0; id < RH_BACKEND_COUNT; id++)
    rh_print(" %s", rh_backends[id].name);
  start_choices("machine");
  for (const rh_embedded_file *preset = rh_presets; preset->name; preset++)
    rh_print(" %s", preset->name);
  start_choices("model");
  for (const rh_llm_model *preset = rh_model_presets; preset->name; preset++)
    rh_print(" %s", preset->name);
  start_choices("framework");
  for (const rh_embedded_file *framework = rh_llm_frameworks; framework->name; framework++)
    rh_print(" %s", framework->name);
  print_names("precision", rh_llm_precision_names, RH_LLM_PRECISION_COUNT);
  print_names("sharding", rh_llm_sharding_names, RH_LLM_SHARDING_COUNT);
  print_names("recompute", rh_llm_recompute_names, RH_LLM_RECOMPUTE_COUNT);
  start_choices("overlap");
  rh_print(" none dp tp");
  start_choices("sequence-parallel");
  rh_print(" on off");
  start_choices("collective | COLLECTIVE");
  for (rh_benchmark benchmark = RH_BENCH_NONE + 1; benchmark < RH_BENCH_COUNT; benchmark++)
    rh_print(" %s", rh_benchmarks[benchmark].name);
  start_choices("algorithm");
  for (rh_algorithm algorithm = RH_ANY_ALGORITHM + 1; algorithm < RH_DIRECT; algorithm++)
    rh_print(" %s", rh_algorithm_name(algorithm));
  start_choices("protocol");
  for (rh_protocol protocol = RH_ANY_PROTOCOL + 1; protocol < RH_PROTOCOL_COUNT; protocol++)
    rh_print(" %s", rh_protocol_name(protocol));
  start_choices("assume");
  for (rh_assumption assumption = 0; assumption < RH_ASSUMPTION_COUNT; assumption++)
    rh_print(" %s=", rh_assumption_name(assumption));
  start_choices("datatype");
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    if (rh_benchmark_type_name(type))
      rh_print(" %s", rh_benchmark_type_name(type));
  rh_print(" all");
  start_choices("op");
  for (rh_reduction reduction = RH_SUM; reduction <= RH_AVG; reduction++)
    rh_print(" %s", rh_reduction_name(reduction));
  rh_print(" all ;;\n");
}

void rh_print_completion(const rh_command *const *commands) {
  rh_print_text_file("completion");
  rh_print("\n_rehearse_command() {\n  case $1 in\n");
  for (const rh_command *const *command = commands; *command; command++)
    print_command(*command);
  rh_print("  esac\n}\n\n_rehearse_choices() {\n  case $1 in\n");
  print_choices(commands);
  rh_print("  esac\n}\n");
}
