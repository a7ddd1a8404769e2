// The rules are those of `validate_args` in Megatron-LM's megatron/training/arguments.py.
#include "planner/megatron_flags.h"

static bool uses_fsdp(const rh_llm_step *step) {
  return step->layout.sharding >= RH_LLM_ZERO2;
}

const char *rh_megatron_obstacle(const rh_llm_step *step) {
  // Its FSDP lays all ranks out in one mesh, which has no axis for a pipeline.
  if (uses_fsdp(step) && step->layout.pp > 1)
    return "it has zero2 and zero3 only without a pipeline";
  return step->model->experts.count && step->layout.tp > 1 && !step->workload.sequence_parallel
             ? "it needs sequence parallelism for experts with a tp above 1"
             : NULL;
}

const char *rh_megatron_environment(const rh_llm_step *step) {
  return (step->layout.tp > 1 || step->layout.cp > 1) && !uses_fsdp(step)
             ? "CUDA_DEVICE_MAX_CONNECTIONS=1"
             : NULL;
}

static void append_layers(rh_string_builder *flags, uint32_t layers) {
  if (layers > 1)
    rh_append(flags, "t*%u", layers);
  else if (layers)
    rh_append(flags, "t");
}

// E is the embedding, t a layer and L the loss. Stages of equal length are written once.
static void append_uneven_stages(rh_string_builder *flags, const rh_llm_step *step) {
  const uint32_t last = step->layout.pp * step->layout.vpp - 1;
  rh_append(flags, " --pipeline-model-parallel-layout 'E");
  for (uint32_t stage = 0, end; stage < last; stage = end) {
    const uint32_t layers = rh_llm_stage_at(step, stage).layers;
    for (end = stage + 1; end < last && rh_llm_stage_at(step, end).layers == layers;)
      end++;
    rh_append(flags, "%s", end > stage + 1 ? "(" : "");
    append_layers(flags, layers);
    rh_append(flags, "|%s", end > stage + 1 ? rh_format(")*%u,", end - stage).text : "");
  }
  append_layers(flags, rh_llm_stage_at(step, last).layers);
  rh_append(flags, "L'");
}

static bool has_even_stages(const rh_llm_step *step) {
  const uint32_t stages = step->layout.pp * step->layout.vpp;
  for (uint32_t stage = 0; stage < stages; stage++)
    if (rh_llm_stage_at(step, stage).layers * stages != step->model->layers)
      return false;
  return true;
}

static void append_sizes(rh_string_builder *flags, const rh_llm_step *step) {
  const rh_llm_layout *l = &step->layout;
  rh_append(flags, "--tensor-model-parallel-size %u --pipeline-model-parallel-size %u", l->tp,
            l->pp);
  if (!has_even_stages(step))
    append_uneven_stages(flags, step);
  else if (l->vpp > 1)
    rh_append(flags, " --num-virtual-stages-per-pipeline-rank %u", l->vpp);
  if (l->cp > 1)
    rh_append(flags, " --context-parallel-size %u", l->cp);
  if (step->model->experts.count)
    rh_append(flags, " --expert-model-parallel-size %u --moe-token-dispatcher-type alltoall%s",
              l->ep, step->workload.precision == RH_LLM_FP16 ? "" : " --moe-grouped-gemm");
  if (rh_llm_expert_tp(step) != l->tp)
    rh_append(flags, " --expert-tensor-parallel-size %u", rh_llm_expert_tp(step));
  rh_append(flags, " --micro-batch-size %u --global-batch-size %u --seq-length %u", l->micro_batch,
            step->workload.global_batch, step->workload.sequence);
}

static void append_communication(rh_string_builder *flags, const rh_llm_step *step) {
  const rh_llm_workload *w = &step->workload;
  const rh_llm_sharding sharding = step->layout.sharding;
  if (w->sequence_parallel && step->layout.tp > 1)
    rh_append(flags, " --sequence-parallel%s", w->overlap.tp ? " --tp-comm-overlap" : "");
  if (sharding != RH_LLM_UNSHARDED)
    rh_append(flags, " --use-distributed-optimizer");
  if (uses_fsdp(step))
    rh_append(
        flags,
        " --use-megatron-fsdp --data-parallel-sharding-strategy %s --ckpt-format fsdp_dtensor",
        sharding == RH_LLM_ZERO3 ? "optim_grads_params" : "optim_grads");
  if (w->overlap.dp)
    rh_append(flags, " --overlap-grad-reduce%s",
              sharding != RH_LLM_UNSHARDED ? " --overlap-param-gather" : "");
}

void rh_append_megatron_flags(rh_string_builder *flags, const rh_llm_step *step) {
  static const char *const recomputation[RH_LLM_RECOMPUTE_COUNT] = {
      "", " --recompute-granularity selective",
      " --recompute-granularity full --recompute-method uniform --recompute-num-layers 1"};
  static const char *const precisions[RH_LLM_PRECISION_COUNT] = {"--bf16", "--fp16",
                                                                 "--bf16 --fp8-format hybrid"};
  append_sizes(flags, step);
  append_communication(flags, step);
  rh_append(flags, "%s%s %s", recomputation[step->layout.recompute],
            rh_llm_recomputes_qkv(step) ? " --recompute-modules mla_up_proj" : "",
            precisions[step->workload.precision]);
  // Its gradients default to f32 under bf16, and to fp16 under fp16.
  const bool is_fp16 = step->workload.precision == RH_LLM_FP16;
  if (step->framework->has_f32_gradients == is_fp16)
    rh_append(flags, " %s",
              is_fp16 ? "--accumulate-allreduce-grads-in-fp32" : "--grad-reduce-in-bf16");
}
