#include "workloads/llm/step.h"

#include <assert.h>
#include <math.h>

const char *const rh_llm_precision_names[] = {"bf16", "fp16", "fp8"};
const char *const rh_llm_sharding_names[] = {"none", "zero1", "zero2", "zero3"};
const char *const rh_llm_recompute_names[] = {"none", "selective", "full"};

// More would overflow the sizes of a scenario's buffers.
#define MOST_TOKENS_IN_MICRO_BATCH ((uint64_t)1 << 24)

typedef struct judge {
  rh_short_string *reason; // or NULL
  uint32_t rules_met;
} judge;

#define REFUSE_UNLESS(holds, ...)            \
  do {                                       \
    if (!(holds)) {                          \
      if (j->reason)                         \
        *j->reason = rh_format(__VA_ARGS__); \
      return false;                          \
    }                                        \
    j->rules_met++;                          \
  } while (0)

uint32_t rh_llm_expert_tp(const rh_llm_step *step) {
  const rh_llm_layout *l = &step->layout;
  const uint32_t stage_devices = step->workload.devices / l->pp;
  uint32_t ranks = l->tp;
  while (ranks && (l->tp % ranks || stage_devices / ranks % l->ep))
    ranks--;
  return ranks;
}

static bool divides_devices(const rh_llm_step *step, judge *j) {
  const rh_llm_layout *l = &step->layout;
  const rh_llm_workload *w = &step->workload;
  REFUSE_UNLESS(w->devices && w->sequence && w->global_batch && l->tp && l->pp && l->vpp && l->cp &&
                    l->ep && l->micro_batch,
                "every size must be at least 1");
  REFUSE_UNLESS(w->devices % l->tp == 0 && w->devices / l->tp % l->cp == 0 &&
                    w->devices / l->tp / l->cp % l->pp == 0,
                "tp %u x cp %u x pp %u does not divide %u devices", l->tp, l->cp, l->pp,
                w->devices);
  REFUSE_UNLESS(w->global_batch % ((uint64_t)rh_llm_dp(step) * l->micro_batch) == 0,
                "dp %u x micro-batch %u does not divide the global batch of %u", rh_llm_dp(step),
                l->micro_batch, w->global_batch);
  REFUSE_UNLESS((uint64_t)l->micro_batch * w->sequence <= MOST_TOKENS_IN_MICRO_BATCH,
                "a micro-batch of %u x %u tokens is above the limit of 2^24", l->micro_batch,
                w->sequence);
  return true;
}

static bool divides_layer(const rh_llm_step *step, judge *j) {
  const rh_llm_layout *l = &step->layout;
  const rh_llm_model *m = step->model;
  const uint32_t sequence = step->workload.sequence;
  REFUSE_UNLESS(m->heads % l->tp == 0, "tp %u does not divide %u heads", l->tp, m->heads);
  REFUSE_UNLESS(m->kv_heads % l->tp == 0 || l->tp % m->kv_heads == 0,
                "tp %u neither divides %u key-value heads nor is a multiple of them", l->tp,
                m->kv_heads);
  const bool has_plain_mlp = !m->experts.count || m->experts.dense_layers;
  REFUSE_UNLESS(!has_plain_mlp || m->ffn % l->tp == 0,
                "tp %u does not divide the MLP's width of %u", l->tp, m->ffn);
  // Each rank takes one early and one late piece, which evens out the work of causal attention.
  REFUSE_UNLESS(l->cp == 1 || sequence % (2 * (uint64_t)l->cp) == 0,
                "2 x cp %u does not divide the sequence of %u", l->cp, sequence);
  REFUSE_UNLESS(!step->workload.sequence_parallel || sequence / l->cp % l->tp == 0,
                "tp %u does not divide a rank's %u tokens of a sequence", l->tp, sequence / l->cp);
  return true;
}

static bool divides_experts(const rh_llm_step *step, judge *j) {
  const rh_llm_layout *l = &step->layout;
  const rh_llm_experts *experts = &step->model->experts;
  const uint32_t expert_tp = rh_llm_expert_tp(step);
  REFUSE_UNLESS(l->ep == 1 || experts->count, "ep %u needs a model with experts", l->ep);
  REFUSE_UNLESS(experts->count % l->ep == 0, "ep %u does not divide %u experts", l->ep,
                experts->count);
  REFUSE_UNLESS(expert_tp, "ep %u does not divide dp %u x cp %u x tp %u", l->ep, rh_llm_dp(step),
                l->cp, l->tp);
  REFUSE_UNLESS(expert_tp == l->tp || step->workload.sequence_parallel,
                "ep %u needs sequence parallelism, since it does not divide dp %u x cp %u", l->ep,
                rh_llm_dp(step), l->cp);
  REFUSE_UNLESS(experts->ffn % expert_tp == 0 && experts->shared_ffn % l->tp == 0,
                "tp %u does not divide the experts' widths", l->tp);
  return true;
}

static bool divides_layers(const rh_llm_step *step, judge *j) {
  const rh_llm_layout *l = &step->layout;
  // The embedding and the output layer may each have a stage to themselves.
  REFUSE_UNLESS((uint64_t)l->pp * l->vpp <= step->model->layers + 2 && l->pp <= step->model->layers,
                "pp %u x vpp %u is too many stages for %u layers", l->pp, l->vpp,
                step->model->layers);
  REFUSE_UNLESS(l->vpp == 1 || l->pp > 1, "vpp %u needs a pp above 1", l->vpp);
  REFUSE_UNLESS(l->vpp == 1 || rh_llm_micro_batches(step) % l->pp == 0,
                "with virtual stages, pp %u must divide the %u micro-batches", l->pp,
                rh_llm_micro_batches(step));
  return true;
}

static bool meets_rules(const rh_llm_step *step, judge *j) {
  return divides_devices(step, j) && divides_layer(step, j) && divides_experts(step, j) &&
         divides_layers(step, j);
}

bool rh_llm_step_is_valid(const rh_llm_step *step, rh_short_string *reason) {
  return meets_rules(step, &(judge){reason});
}

uint32_t rh_llm_rules_met(const rh_llm_step *step) {
  judge j = {0};
  meets_rules(step, &j);
  return j.rules_met;
}

// nanotron ends a stage with the layer that takes the sum of weights past an even share.
static uint32_t layers_beside_output(const rh_llm_model *model, uint32_t stages) {
  const double output = (double)model->vocabulary * model->hidden;
  const double ends = model->has_tied_embeddings ? output : 2 * output;
  const double layer = ((double)rh_llm_active_parameter_count(model) - ends) / model->layers;
  const double before = floor((model->layers + output / layer) * (stages - 1) / stages) + 1;
  return before < model->layers ? model->layers - (uint32_t)before : 0;
}

rh_llm_stages rh_llm_stages_of(const rh_llm_step *step) {
  const uint32_t layers = step->model->layers;
  const uint32_t count = step->layout.pp * step->layout.vpp;
  if (count == 1)
    return (rh_llm_stages){1, 0, layers, layers, layers};
  const bool balances = step->framework->balances_output_layer;
  const uint32_t last = balances ? layers_beside_output(step->model, count) : layers / count;
  const uint32_t least = (layers - last) / (count - 1);
  const uint32_t longer = (layers - last) % (count - 1);
  if (balances && longer)
    return (rh_llm_stages){count, longer, least + 1, least, last};
  return (rh_llm_stages){count, count - 1 - longer, least, least + (longer > 0), last};
}

rh_llm_stage rh_llm_stage_at(const rh_llm_step *step, uint32_t stage) {
  const rh_llm_stages s = rh_llm_stages_of(step);
  assert(stage < s.count);
  const uint32_t first = RH_MIN_OF(stage, s.first_stages);
  return (rh_llm_stage){first * s.first_layers + (stage - first) * s.middle_layers,
                        stage < s.first_stages ? s.first_layers
                        : stage < s.count - 1  ? s.middle_layers
                                               : s.last_layers};
}
