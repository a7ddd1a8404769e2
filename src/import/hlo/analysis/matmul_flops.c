// The flops of matrix products, convolutions and attention, as instructions or as library calls.
// A multiplication and its addition count as two.
#include "import/hlo/analysis/cost.h"

// The backward pass of attention has five products where the forward pass has two.
#define BACKWARD_ATTENTION 2.5

rh_string_view rh_hlo_target(const rh_hlo_instruction *call) {
  const rh_string_view quoted = rh_hlo_attribute_of(call, "custom_call_target");
  return rh_string_view_until(rh_string_view_after(quoted, "\""), "\"");
}

// A library call yields its workspace too.
static const rh_hlo_shape *main_result(const rh_hlo_instruction *instruction) {
  const rh_hlo_shape *result = instruction->result;
  return result->is_tuple && result->count ? &result->items[0] : result;
}

static double dimension_of(const rh_hlo_shape *shape, int64_t index) {
  return !shape->is_tuple && (uint64_t)index < shape->count ? (double)shape->dimensions[index] : 1;
}

static double product_of(rh_string_view numbers) {
  double product = 1;
  for (int64_t number; rh_string_view_next_number(&numbers, &number);)
    product *= (double)number;
  return product;
}

static double dot_flops(const rh_hlo_instruction *dot, rh_string_view contracted) {
  double flops = 2 * (double)main_result(dot)->elements;
  for (int64_t index; rh_string_view_next_number(&contracted, &index);)
    flops *= dimension_of(&dot->operands[0]->shape, index);
  return flops;
}

// Each output takes the kernel's weights for its own feature, but for the holes of a dilated input.
static double convolution_flops(const rh_hlo_instruction *convolution, const rh_hlo_shape *kernel,
                                const rh_hlo_shape *output) {
  const rh_string_view labels =
      rh_string_view_after(rh_hlo_attribute_of(convolution, "dim_labels"), "_");
  const rh_string_view before_features = rh_string_view_until(labels, "o");
  const double features =
      dimension_of(kernel, labels.start ? before_features.end - labels.start : -1);
  const double dilation = product_of(rh_string_view_until(
      rh_string_view_after(rh_hlo_attribute_of(convolution, "window"), "lhs_dilate="), " }"));
  return 2 * (double)output->elements * (double)kernel->elements /
         RH_MAX_OF(features * dilation, 1);
}

static double cudnn_convolution_flops(const rh_hlo_instruction *call, rh_string_view variant) {
  const rh_hlo_shape *first = &call->operands[0]->shape;
  const rh_hlo_shape *second = &call->operands[1]->shape;
  if (rh_string_view_starts(variant, "BackwardInput"))
    return convolution_flops(call, second, first);
  if (rh_string_view_starts(variant, "BackwardFilter"))
    return convolution_flops(call, main_result(call), second);
  return convolution_flops(call, second, main_result(call));
}

static double attention_flops(double scores, double head_size, bool is_causal, bool is_backward) {
  return 4 * scores * head_size * (is_causal ? 0.5 : 1) * (is_backward ? BACKWARD_ATTENTION : 1);
}

static bool cudnn_attention_flops(const rh_hlo_instruction *call, double *flops) {
  const rh_hlo_shape *query = &call->operands[0]->shape;
  const rh_string_view scores = rh_string_view_until(
      rh_string_view_after(rh_hlo_setting(call, "intermediate_tensor_shape"), "dimensions"), "]");
  const rh_string_view mask = rh_string_view_until(rh_hlo_setting(call, "mask_type"), ",}");
  if (scores.start)
    *flops = attention_flops(product_of(scores), dimension_of(query, (int64_t)query->count - 1),
                             rh_string_view_after(mask, "CAUSAL").start,
                             rh_string_view_after(rh_hlo_target(call), "Backward").start);
  return scores.start;
}

static double number_setting(const rh_hlo_instruction *call, const char *key) {
  return (double)rh_string_view_number(rh_hlo_setting(call, key), 0);
}

// Transformer Engine's masks are causal from number 2 on.
static double engine_attention_flops(const rh_hlo_instruction *call, rh_string_view variant) {
  const double scores = number_setting(call, "input_batch") * number_setting(call, "attn_heads") *
                        number_setting(call, "q_max_seqlen") *
                        number_setting(call, "kv_max_seqlen");
  return attention_flops(
      scores, number_setting(call, "qk_head_dim") + number_setting(call, "head_dim"),
      number_setting(call, "mask_type") >= 2, rh_string_view_starts(variant, "backward"));
}

bool rh_hlo_contraction_flops(const rh_hlo_instruction *instruction, double *flops) {
  const rh_string_view target = rh_hlo_target(instruction);
  const rh_string_view contracted = rh_hlo_setting(instruction, "lhs_contracting_dimensions");
  *flops = 0;
  if (instruction->operand_count < 2)
    return false;
  if (rh_hlo_is(instruction, "convolution"))
    *flops = convolution_flops(instruction, &instruction->operands[1]->shape, instruction->result);
  else if (!rh_hlo_is(instruction, "custom-call"))
    *flops = dot_flops(instruction, rh_hlo_attribute_of(instruction, "lhs_contracting_dims"));
  else if (rh_string_view_starts(target, "__cublas$") && contracted.start)
    *flops = dot_flops(instruction, rh_string_view_until(contracted, "]"));
  else if (rh_string_view_starts(target, "__cudnn$conv"))
    *flops = cudnn_convolution_flops(instruction, rh_string_view_after(target, "$conv"));
  else if (rh_string_view_starts(target, "__cudnn$fmha"))
    return cudnn_attention_flops(instruction, flops);
  else if (!rh_string_view_starts(target, "te_fused_attn_"))
    return false;
  else
    *flops = engine_attention_flops(instruction, rh_string_view_after(target, "attn_"));
  return !rh_string_view_starts(target, "te_");
}
