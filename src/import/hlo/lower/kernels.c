// Lowers each instruction that does not communicate to a `compute` thunk.
#include <inttypes.h>
#include <math.h>

#include "import/hlo/analysis/cost.h"
#include "import/hlo/lower/lowering.h"
#include "runtime/job/kernel_shape.h"

typedef struct kernel {
  double flops;
  double bytes;
  rh_hlo_leaves reads;
} kernel;

// Takes in the instructions that are fused into this one.
static rh_status gather(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                        kernel *k) {
  k->flops += each->flops;
  for (uint32_t i = 0; i < each->operand_count; i++) {
    const rh_hlo_instruction *operand = each->operands[i];
    if (operand->is_fused) {
      RH_TRY(gather(l, frame, operand, k));
      continue;
    }
    k->bytes += rh_hlo_bytes_read(each, i);
    RH_TRY(rh_hlo_value_leaves(l, &operand->shape, frame->values[operand->index], &k->reads));
  }
  return RH_OK;
}

static rh_status make_item(rh_lowering *l, const rh_hlo_frame *frame,
                           const rh_hlo_instruction *each, uint32_t item, kernel *k,
                           rh_hlo_value **made) {
  const rh_hlo_shape *shape = each->result->is_tuple ? &each->result->items[item] : each->result;
  const rh_hlo_instruction *updated;
  k->bytes += rh_hlo_bytes_written(each, item, &updated);
  *made = updated ? frame->values[updated->index] : NULL;
  if (*made && updated->shape.type == shape->type && updated->shape.elements == shape->elements &&
      rh_thunk_list_may_overwrite(&l->thunks, (*made)->array))
    return RH_OK;
  return rh_hlo_value_new(l, shape, false, made);
}

static rh_status add_list(rh_lowering *l, rh_part *compute, const char *key,
                          const rh_hlo_leaves *leaves) {
  rh_part *list = NULL;
  l->lists++;
  for (size_t i = 0; i < leaves->count; i++) {
    rh_hlo_array *array =
        leaves->items[i].value ? rh_hlo_array_resolve(leaves->items[i].value->array) : NULL;
    if (!array || array->is_constant || array->listed_in == l->lists)
      continue;
    array->listed_in = l->lists;
    list = list ? list : rh_tree_add(l->tree, compute, key, RH_LIST);
    RH_TRY(rh_thunk_list_put_array(&l->thunks, list, "", array, NULL));
  }
  return RH_OK;
}

// Calls of one target share a parameter.
static rh_status assume_flops(rh_lowering *l, const rh_hlo_instruction *call, const char **name) {
  const rh_string_view target = rh_hlo_target(call);
  const rh_short_string stem =
      target.start ? rh_format("%.*s", (int)RH_MIN_OF(target.end - target.start, 60), target.start)
                   : rh_format("custom-call");
  return rh_lowering_assume(l, rh_key_of_text(rh_format("flops: %s", stem.text).text), stem.text,
                            "_flops", 0,
                            rh_format("the custom call is opaque, so only its bytes count"), name);
}

static const char *scaled(rh_lowering *l, double value) {
  return rh_tree_text(l->tree, "%s",
                      (value < 1e18 ? rh_format("%" PRIu64 "/scale", (uint64_t)rint(value))
                                    : rh_format("%.6e/scale", value))
                          .text);
}

static void put_size(rh_lowering *l, rh_part *map, const char *key, int64_t size, int64_t usual) {
  if (size != usual)
    rh_thunk_list_put(&l->thunks, map, key, rh_tree_text(l->tree, "%" PRId64, size));
}

// XLA converts to fp8 in kernels of its own.
static void put_matmul(rh_lowering *l, rh_part *compute, const rh_kernel_shape *shape) {
  rh_part *map = rh_tree_add(l->tree, compute, "matmul", RH_MAP);
  rh_thunk_list_put(&l->thunks, map, "m", scaled(l, (double)shape->matmul.m));
  put_size(l, map, "n", shape->matmul.n, 0);
  put_size(l, map, "k", shape->matmul.k, 0);
  put_size(l, map, "batch", shape->matmul.batch, 1);
  if (rh_is_f8(shape->type))
    rh_thunk_list_put(&l->thunks, map, "quantize", "false");
}

static void put_attention(rh_lowering *l, rh_part *compute, const rh_attention *a) {
  rh_part *map = rh_tree_add(l->tree, compute, "attention", RH_MAP);
  put_size(l, map, "batch", a->batch, 1);
  rh_thunk_list_put(&l->thunks, map, "length", scaled(l, (double)a->length));
  put_size(l, map, "kv_length", a->kv_length, 0);
  put_size(l, map, "heads", a->heads, 0);
  put_size(l, map, "kv_heads", a->kv_heads, a->heads);
  put_size(l, map, "head_size", a->head_size, 0);
  put_size(l, map, "value_size", a->value_size, a->head_size);
  put_size(l, map, "window", a->window, 0);
  if (a->is_causal)
    rh_thunk_list_put(&l->thunks, map, "causal", "true");
  if (a->is_backward)
    rh_thunk_list_put(&l->thunks, map, "backward", "true");
}

// What a product moves beside its operands and result, such as a bias or a wider result. The last
// item of a library call's tuple is its workspace.
static double further_bytes(const rh_hlo_instruction *each, const kernel *k,
                            const rh_kernel_shape *shape) {
  const bool has_workspace =
      rh_hlo_is(each, "custom-call") && each->result->is_tuple && each->result->count > 1;
  return k->bytes - rh_matmul_bytes(shape) -
         (has_workspace ? each->result->items[each->result->count - 1].bytes : 0);
}

static void put_work(rh_lowering *l, rh_part *compute, const rh_hlo_instruction *each,
                     const kernel *k) {
  double count;
  const rh_hlo_instruction *contraction = rh_hlo_main_contraction(each, &count);
  const rh_kernel_shape shape =
      contraction ? rh_hlo_contraction_shape(contraction) : (rh_kernel_shape){.type = RH_BF16};
  if (count == 1 && shape.kind == RH_SHAPE_MATMUL) {
    put_matmul(l, compute, &shape);
    if (further_bytes(each, k, &shape) > 0)
      rh_thunk_list_put(&l->thunks, compute, "bytes", scaled(l, further_bytes(each, k, &shape)));
  } else if (count == 1 && shape.kind == RH_SHAPE_ATTENTION) {
    put_attention(l, compute, &shape.attention);
  } else {
    if (k->flops > 0 && !rh_part_get(compute, "flops"))
      rh_thunk_list_put(&l->thunks, compute, "flops", scaled(l, k->flops));
    rh_thunk_list_put(&l->thunks, compute, "bytes", scaled(l, k->bytes));
  }
  if (shape.type != RH_BF16)
    rh_thunk_list_put(&l->thunks, compute, "type",
                      shape.is_tf32 ? "tf32" : rh_type_name(shape.type));
}

rh_status rh_lower_kernel(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                          rh_hlo_value **result) {
  kernel k = {0};
  rh_hlo_leaves writes = {0};
  RH_TRY(gather(l, frame, each, &k));
  if (!each->result->is_tuple) {
    RH_TRY(make_item(l, frame, each, 0, &k, result));
  } else {
    RH_TRY(rh_hlo_value_tuple(l, each->result->count, result));
    for (uint32_t i = 0; i < each->result->count; i++)
      RH_TRY(make_item(l, frame, each, i, &k, &(*result)->items[i]));
  }
  RH_TRY(rh_hlo_value_leaves(l, each->result, *result, &writes));
  const char *parameter = NULL;
  if (rh_hlo_is(each, "custom-call") && !rh_hlo_is_contraction(each))
    RH_TRY(assume_flops(l, each, &parameter));
  rh_part *compute = rh_thunk_list_add(&l->thunks, RH_THUNK_COMPUTE, each->name);
  if (parameter)
    rh_thunk_list_put(&l->thunks, compute, "flops", rh_tree_text(l->tree, "%s/scale", parameter));
  put_work(l, compute, each, &k);
  RH_TRY(add_list(l, compute, "in", &k.reads));
  return add_list(l, compute, "out", &writes);
}
