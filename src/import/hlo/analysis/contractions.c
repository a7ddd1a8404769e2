// The shapes of matrix products and attention, and the flops of those and of convolutions, as
// instructions or as library calls. A multiplication and its addition count as two.
#include <math.h>

#include "import/hlo/analysis/cost.h"
#include "runtime/job/kernel_shape.h"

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

// The product of the left operand's dimensions that a dot lists under a key.
static double left_size(const rh_hlo_instruction *dot, const char *attribute, const char *setting) {
  rh_string_view indices = rh_hlo_is(dot, "custom-call")
                               ? rh_string_view_until(rh_hlo_setting(dot, setting), "]")
                               : rh_hlo_attribute_of(dot, attribute);
  double size = 1;
  for (int64_t index; rh_string_view_next_number(&indices, &index);)
    size *= dimension_of(&dot->operands[0]->shape, index);
  return size;
}

static double contracted_size(const rh_hlo_instruction *dot) {
  return left_size(dot, "lhs_contracting_dims", "lhs_contracting_dimensions");
}

static bool is_dot(const rh_hlo_instruction *instruction) {
  return rh_hlo_is(instruction, "dot ragged-dot scaled-dot") ||
         (rh_string_view_starts(rh_hlo_target(instruction), "__cublas$") &&
          rh_hlo_setting(instruction, "lhs_contracting_dimensions").start);
}

// False unless a scenario can hold that size.
static bool take_size(double value, int64_t *size) {
  const bool is_valid =
      value >= 1 && value <= (double)RH_LARGEST_KERNEL_SIZE && value == floor(value);
  *size = is_valid ? (int64_t)value : 1;
  return is_valid;
}

static bool matmul_of(const rh_hlo_instruction *dot, rh_matmul *matmul) {
  const double k = contracted_size(dot);
  const double batch = left_size(dot, "lhs_batch_dims", "lhs_batch_dimensions");
  *matmul = (rh_matmul){0};
  return take_size(k, &matmul->k) && take_size(batch, &matmul->batch) &&
         take_size((double)dot->operands[0]->shape.elements / (k * batch), &matmul->m) &&
         take_size((double)main_result(dot)->elements / ((double)matmul->m * batch), &matmul->n);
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

static double number_setting(const rh_hlo_instruction *call, const char *key, double otherwise) {
  const rh_string_view text = rh_string_view_until(rh_hlo_setting(call, key), ",}");
  return text.start && !rh_string_view_after(text, "-").start
             ? (double)rh_string_view_number(text, 0)
             : otherwise;
}

// Its scores' dimensions end with heads, queries and keys.
static bool cudnn_attention_of(const rh_hlo_instruction *call, rh_attention *a) {
  rh_string_view scores = rh_string_view_until(
      rh_string_view_after(rh_hlo_setting(call, "intermediate_tensor_shape"), "dimensions"), "]");
  double batch = 1, heads = 1, queries = 1, keys = 1;
  if (!scores.start || call->operand_count < 3)
    return false;
  for (int64_t next; rh_string_view_next_number(&scores, &next);) {
    batch *= heads;
    heads = queries;
    queries = keys;
    keys = (double)next;
  }
  const rh_hlo_shape *query = &call->operands[0]->shape;
  const double head_size = dimension_of(query, (int64_t)query->count - 1);
  const double key_elements = (double)call->operands[1]->shape.elements;
  const rh_string_view mask = rh_string_view_until(rh_hlo_setting(call, "mask_type"), ",}");
  a->is_causal = rh_string_view_after(mask, "CAUSAL").start;
  a->is_backward = rh_string_view_after(rh_hlo_target(call), "Backward").start;
  return take_size(batch, &a->batch) && take_size(heads, &a->heads) &&
         take_size(queries, &a->length) && take_size(keys, &a->kv_length) &&
         take_size(head_size, &a->head_size) &&
         take_size(key_elements / (batch * keys * head_size), &a->kv_heads) &&
         take_size(head_size * (double)call->operands[2]->shape.elements / key_elements,
                   &a->value_size);
}

// Transformer Engine's masks are causal from number 2 on.
static bool engine_attention_of(const rh_hlo_instruction *call, rh_attention *a) {
  const double heads = number_setting(call, "attn_heads", 0);
  const double head_size = number_setting(call, "qk_head_dim", number_setting(call, "head_dim", 0));
  a->is_causal = number_setting(call, "mask_type", 0) >= 2;
  a->is_backward = rh_string_view_after(rh_hlo_target(call), "attn_backward").start;
  return take_size(number_setting(call, "input_batch", 0), &a->batch) &&
         take_size(heads, &a->heads) &&
         take_size(number_setting(call, "q_max_seqlen", 0), &a->length) &&
         take_size(number_setting(call, "kv_max_seqlen", 0), &a->kv_length) &&
         take_size(head_size, &a->head_size) &&
         take_size(number_setting(call, "num_gqa_groups", heads), &a->kv_heads) &&
         take_size(number_setting(call, "v_head_dim", head_size), &a->value_size);
}

static bool attention_of(const rh_hlo_instruction *call, rh_attention *a) {
  const rh_string_view target = rh_hlo_target(call);
  const double window =
      number_setting(call, "window_size_left", number_setting(call, "sliding_window_length", 0));
  *a = (rh_attention){.window = (int64_t)fmin(window, (double)RH_LARGEST_KERNEL_SIZE),
                      .efficiency = 1};
  return (rh_string_view_starts(target, "__cudnn$fmha")
              ? cudnn_attention_of(call, a)
              : rh_string_view_starts(target, "te_fused_attn_") && engine_attention_of(call, a)) &&
         a->heads % a->kv_heads == 0;
}

// XLA multiplies f32 as tf32, unless it is asked for the highest precision.
static bool asks_for_f32(const rh_hlo_instruction *instruction) {
  const rh_string_view asked[] = {
      rh_hlo_attribute_of(instruction, "operand_precision"),
      rh_hlo_attribute_of(instruction, "algorithm"),
      rh_string_view_until(rh_hlo_setting(instruction, "operand_precision"), "]"),
      rh_string_view_until(rh_hlo_setting(instruction, "algorithm"), ",}")};
  return rh_string_view_after(asked[0], "highest").start ||
         rh_string_view_after(asked[1], "dot_f32").start ||
         rh_string_view_after(asked[2], "HIGHEST").start ||
         rh_string_view_after(asked[3], "DOT_F32").start;
}

bool rh_hlo_is_contraction(const rh_hlo_instruction *instruction) {
  double flops;
  return rh_hlo_is(instruction, "dot ragged-dot scaled-dot convolution custom-call") &&
         rh_hlo_contraction_flops(instruction, &flops);
}

rh_kernel_shape rh_hlo_contraction_shape(const rh_hlo_instruction *contraction) {
  const rh_type first = contraction->operands[0]->shape.type;
  const rh_type second = contraction->operands[1]->shape.type;
  rh_kernel_shape shape = {.type = first};
  if (!is_dot(contraction)) {
    shape.kind = attention_of(contraction, &shape.attention) ? RH_SHAPE_ATTENTION : RH_SHAPE_NONE;
  } else {
    shape.kind = matmul_of(contraction, &shape.matmul) ? RH_SHAPE_MATMUL : RH_SHAPE_NONE;
    shape.type = rh_type_size(second) > rh_type_size(first) ? second : first;
  }
  shape.is_tf32 = shape.type == RH_F32 && !asks_for_f32(contraction);
  return shape;
}

bool rh_hlo_contraction_flops(const rh_hlo_instruction *instruction, double *flops) {
  const rh_string_view target = rh_hlo_target(instruction);
  rh_attention a;
  *flops = 0;
  if (instruction->operand_count < 2)
    return false;
  if (rh_hlo_is(instruction, "convolution"))
    *flops = convolution_flops(instruction, &instruction->operands[1]->shape, instruction->result);
  else if (is_dot(instruction))
    *flops = 2 * (double)main_result(instruction)->elements * contracted_size(instruction);
  else if (rh_string_view_starts(target, "__cudnn$conv"))
    *flops = cudnn_convolution_flops(instruction, rh_string_view_after(target, "$conv"));
  else if (attention_of(instruction, &a))
    *flops = (double)a.batch * (double)a.heads * (double)a.length * (double)a.kv_length *
             rh_flops_of_score(&a) * (a.is_causal ? 0.5 : 1);
  else
    return false;
  return true;
}
