#include "cli/options/plan_options.h"

#include "base/suggest.h"
#include "expression/expression.h"
#include "planner/model_config.h"

enum {
  DEFAULT_TOP = 10,
  LARGEST_SIZE = 1 << 24,
  MOST_DEVICES = 1 << 20,
  MOST_TOKENS_OF_DEVICE = 1 << 25, // in a step; a search's time grows with them
};

const rh_option rh_plan_options[] = {
    {RH_OPT_MODEL, "M", "a preset such as llama3-70b, or a Hugging Face config.json or its folder"},
    {RH_OPT_DEVICES, "N", "how many GPUs train it"},
    {RH_OPT_SEQUENCE, "N", "the tokens in a sequence"},
    {RH_OPT_GLOBAL_BATCH, "N", "the sequences in a step"},
    {RH_OPT_MACHINE, "M", "a preset's name or a machine file (default h100)"},
    {RH_OPT_FRAMEWORK, "F",
     "megatron (default), megatron-2022, composer, nanotron, torchtitan or a file"},
    {RH_OPT_PRECISION, "P", "bf16 (default), fp16 or fp8"},
    {RH_OPT_OVERLAP, "W[,W..]",
     "what runs beside compute: none, dp, tp or tp,dp (default the framework's)"},
    {RH_OPT_SEQUENCE_PARALLEL, "on|off",
     "divide the tokens among the tensor-parallel ranks (likewise)"},
    {RH_OPT_TP, "N[,N..]", "tensor-parallel ranks; each of these eight is searched if left out"},
    {RH_OPT_PP, "N[,N..]", "pipeline-parallel ranks"},
    {RH_OPT_VPP, "N[,N..]", "virtual stages of each pipeline-parallel rank"},
    {RH_OPT_CP, "N[,N..]", "context-parallel ranks"},
    {RH_OPT_EP, "N[,N..]", "expert-parallel ranks, within the data-parallel ones"},
    {RH_OPT_MICRO_BATCH, "N[,N..]", "the sequences in a micro-batch"},
    {RH_OPT_SHARDING, "S[,S..]", "none, zero1, zero2 or zero3"},
    {RH_OPT_RECOMPUTE, "R[,R..]", "none, selective or full"},
    {RH_OPT_TOP, "N", "how many layouts to show and record (default 10)"},
    {RH_OPT_OUTPUT, "OUT.yaml", "write the best layout's scenario", 'o'},
    RH_TAG_OPTION,
    {0},
};

static rh_status require_options(const rh_invocation *cli) {
  static const rh_option_id needed[] = {RH_OPT_MODEL, RH_OPT_DEVICES, RH_OPT_SEQUENCE,
                                        RH_OPT_GLOBAL_BATCH};
  rh_short_string missing = {""};
  for (size_t i = 0; i < RH_LENGTH(needed); i++)
    if (!rh_option_value(cli, needed[i]))
      rh_join(&missing, ", ", rh_format("--%s", rh_option_name(needed[i])).text);
  return *missing.text
             ? RH_FAIL(RH_INVALID_ARGUMENT,
                       "plan needs %s; for example: rehearse plan " RH_PLAN_EXAMPLE, missing.text)
             : RH_OK;
}

static rh_status choose(rh_option_id id, const char *word, const char *const *names, size_t count,
                        size_t *index) {
  return word ? rh_choose(word, rh_format("value of --%s", rh_option_name(id)).text, names, count,
                          index)
              : RH_OK;
}

static rh_status read_overlap(rh_invocation *cli, rh_llm_overlap *overlap) {
  static const char *const names[] = {"none", "tp", "dp"};
  bool is_named[RH_LENGTH(names)] = {0};
  rh_words words = {0};
  RH_TRY(rh_option_list(cli, RH_OPT_OVERLAP, &words));
  for (size_t i = 0; i < words.count; i++) {
    size_t index = 0;
    RH_TRY(choose(RH_OPT_OVERLAP, words.items[i], names, RH_LENGTH(names), &index));
    is_named[index] = true;
  }
  if (is_named[0] && (is_named[1] || is_named[2]))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--overlap has both none and %s; give one",
                   is_named[1] ? "tp" : "dp");
  if (words.count)
    *overlap = (rh_llm_overlap){.tp = is_named[1], .dp = is_named[2]};
  return RH_OK;
}

static rh_status read_workload(rh_invocation *cli, const rh_llm_framework *framework,
                               rh_llm_workload *w) {
  static const char *const switches[] = {"off", "on"};
  size_t precision = RH_LLM_BF16;
  size_t sequence_parallel = framework->sequence_parallel;
  RH_TRY(rh_option_between(cli, RH_OPT_DEVICES, 1, MOST_DEVICES, &w->devices));
  RH_TRY(rh_option_between(cli, RH_OPT_SEQUENCE, 1, LARGEST_SIZE, &w->sequence));
  RH_TRY(rh_option_between(cli, RH_OPT_GLOBAL_BATCH, 1, LARGEST_SIZE, &w->global_batch));
  if ((uint64_t)w->global_batch * w->sequence > (uint64_t)w->devices * MOST_TOKENS_OF_DEVICE)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "--global-batch %u: that is past the limit of 2^25 tokens a device; the batch "
                   "counts sequences, not tokens",
                   w->global_batch);
  RH_TRY(choose(RH_OPT_PRECISION, rh_option_value(cli, RH_OPT_PRECISION), rh_llm_precision_names,
                RH_LLM_PRECISION_COUNT, &precision));
  RH_TRY(choose(RH_OPT_SEQUENCE_PARALLEL, rh_option_value(cli, RH_OPT_SEQUENCE_PARALLEL), switches,
                RH_LENGTH(switches), &sequence_parallel));
  w->precision = (rh_llm_precision)precision;
  w->sequence_parallel = sequence_parallel;
  w->overlap = framework->overlap;
  return read_overlap(cli, &w->overlap);
}

// An axis has names for its values, or else takes numbers.
typedef struct axis_option {
  rh_option_id id;
  const char *const *names;
  size_t name_count;
} axis_option;

static rh_status read_axis(rh_invocation *cli, axis_option option, rh_layout_axis_values *values) {
  rh_words words = {0};
  RH_TRY(rh_option_list(cli, option.id, &words));
  for (size_t i = 0; i < words.count; i++) {
    const char *word = words.items[i];
    size_t index = 0;
    int64_t size = 0;
    RH_TRY(option.names
               ? choose(option.id, word, option.names, option.name_count, &index)
               : rh_option_blame(
                     rh_read_whole(NULL, word, (rh_integer_range){"it", 1, LARGEST_SIZE}, &size),
                     option.id, word));
    const uint32_t value = option.names ? (uint32_t)index : (uint32_t)size;
    bool is_new = true;
    for (size_t j = 0; j < values->count; j++)
      is_new &= values->items[j] != value;
    if (is_new)
      RH_TRY(RH_PUSH(&cli->arena, *values, value));
  }
  return RH_OK;
}

rh_status rh_plan_setup_read(rh_invocation *cli, rh_plan_setup *setup) {
  static const axis_option axes[RH_AXIS_COUNT] = {
      [RH_AXIS_TP] = {RH_OPT_TP},
      [RH_AXIS_CP] = {RH_OPT_CP},
      [RH_AXIS_PP] = {RH_OPT_PP},
      [RH_AXIS_VPP] = {RH_OPT_VPP},
      [RH_AXIS_EP] = {RH_OPT_EP},
      [RH_AXIS_MICRO_BATCH] = {RH_OPT_MICRO_BATCH},
      [RH_AXIS_SHARDING] = {RH_OPT_SHARDING, rh_llm_sharding_names, RH_LLM_SHARDING_COUNT},
      [RH_AXIS_RECOMPUTE] = {RH_OPT_RECOMPUTE, rh_llm_recompute_names, RH_LLM_RECOMPUTE_COUNT}};
  rh_llm_step *step = &setup->space.step;
  *step = (rh_llm_step){&setup->model, &setup->framework};
  RH_TRY(require_options(cli));
  RH_TRY(rh_model_load(&cli->arena, rh_option_value(cli, RH_OPT_MODEL), &setup->model,
                       &setup->model_path));
  RH_TRY(rh_llm_framework_load(rh_option_value(cli, RH_OPT_FRAMEWORK), &setup->framework));
  RH_TRY(read_workload(cli, &setup->framework, &step->workload));
  // A model that learns its positions needs one for each token of the sequence.
  if (setup->model.learned_positions)
    setup->model.learned_positions =
        RH_MAX_OF(setup->model.learned_positions, step->workload.sequence);
  for (rh_layout_axis axis = 0; axis < RH_AXIS_COUNT; axis++)
    RH_TRY(read_axis(cli, axes[axis], &setup->space.given[axis]));
  setup->top = DEFAULT_TOP;
  return rh_option_between(cli, RH_OPT_TOP, 1, INT32_MAX, &setup->top);
}
