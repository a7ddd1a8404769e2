#include "import/hlo/analysis/cost.h"

#include <math.h>

#define ARITHMETIC                                                                                \
  "add subtract multiply divide remainder power maximum minimum negate abs sign and or xor not "  \
  "compare select clamp convert exponential exponential-minus-one log log-plus-one logistic erf " \
  "sqrt rsqrt cbrt sine cosine tan tanh atan2 floor ceil round-nearest-afz round-nearest-even "   \
  "shift-left shift-right-logical shift-right-arithmetic is-finite real imag complex popcnt "     \
  "count-leading-zeros reduce-precision"
#define RESHAPING "bitcast reshape"
#define MOVING \
  "bitcast bitcast-convert reshape copy broadcast iota transpose pad concatenate reverse"
#define SLICING "slice dynamic-slice gather"

enum {
  LONGEST_CHAIN = 32
};

static double elements_of(const rh_hlo_shape *shape) {
  return (double)(shape->is_tuple && shape->count ? shape->items[0].elements : shape->elements);
}

static double window_size(const rh_hlo_instruction *instruction) {
  rh_string_view sizes = rh_string_view_until(
      rh_string_view_after(rh_hlo_attribute_of(instruction, "window"), "size="), " }");
  double product = 1;
  for (int64_t size; rh_string_view_next_number(&sizes, &size);)
    product *= (double)size;
  return product;
}

static double flops_of(const rh_hlo_instruction *each) {
  const double results = elements_of(each->result);
  const double inputs = each->operand_count ? elements_of(&each->operands[0]->shape) : 0;
  const double applied = each->callee_count ? each->callees[0]->flops : 0;
  double flops = 0;
  if (each->phase > RH_HLO_START || each->is_collective)
    return 0;
  if (rh_hlo_is(each, ARITHMETIC))
    return results;
  if (rh_hlo_is(each, "dot ragged-dot scaled-dot convolution custom-call"))
    rh_hlo_contraction_flops(each, &flops);
  else if (rh_hlo_is(each, "reduce map"))
    flops = inputs * applied;
  else if (rh_hlo_is(each, "reduce-window"))
    flops = results * window_size(each) * applied;
  else if (rh_hlo_is(each, "scatter") && each->operand_count)
    flops = elements_of(&each->operands[each->operand_count - 1]->shape) * applied;
  else if (rh_hlo_is(each, "sort fft"))
    flops = inputs * ceil(log2(inputs + 1));
  else
    flops = applied;
  return flops;
}

static const rh_hlo_instruction *parameter_of(const rh_hlo_instruction *fusion, uint32_t operand) {
  const rh_hlo_instructions *parameters = &fusion->callees[0]->parameters;
  return operand < parameters->count ? parameters->items[operand] : NULL;
}

double rh_hlo_bytes_read(const rh_hlo_instruction *instruction, uint32_t operand) {
  const double whole = instruction->operands[operand]->shape.bytes;
  if (rh_hlo_is(instruction, "fusion") && instruction->callee_count) {
    const rh_hlo_instruction *parameter = parameter_of(instruction, operand);
    return parameter ? fmin(whole, parameter->bytes_demanded) : whole;
  }
  if (operand > 0)
    return whole;
  if (rh_hlo_is(instruction, SLICING))
    return fmin(whole, instruction->result->bytes);
  return rh_hlo_is(instruction, "dynamic-update-slice") ? 0 : whole;
}

// The chain is short in any real module, and must not make a long one cost its square.
static const rh_hlo_instruction *before_reshaping(const rh_hlo_instruction *each) {
  for (int step = 0; step < LONGEST_CHAIN && each->operand_count && rh_hlo_is(each, RESHAPING);
       step++)
    each = each->operands[0];
  return each;
}

double rh_hlo_bytes_written(const rh_hlo_instruction *instruction, uint32_t item,
                            const rh_hlo_instruction **updated) {
  const rh_hlo_shape *result = instruction->result;
  const bool is_fusion = rh_hlo_is(instruction, "fusion");
  const rh_hlo_instruction *last = is_fusion ? instruction->callees[0]->root : instruction;
  *updated = NULL;
  if (is_fusion && rh_hlo_is(last, "tuple") && item < last->operand_count)
    last = last->operands[item];
  last = is_fusion ? before_reshaping(last) : last;
  if (!rh_hlo_is(last, "dynamic-update-slice") || last->operand_count < 2)
    return result->is_tuple ? result->items[item].bytes : result->bytes;
  const rh_hlo_instruction *target = before_reshaping(last->operands[0]);
  if (!is_fusion)
    *updated = instruction->operands[0];
  else if (rh_hlo_is(target, "parameter") && target->parameter < instruction->operand_count)
    *updated = instruction->operands[target->parameter];
  return *updated ? last->operands[1]->shape.bytes : last->shape.bytes;
}

const rh_hlo_instruction *rh_hlo_main_contraction(const rh_hlo_instruction *instruction,
                                                  double *count) {
  const bool is_fusion = rh_hlo_is(instruction, "fusion") && instruction->callee_count;
  *count = is_fusion ? instruction->callees[0]->contractions : rh_hlo_is_contraction(instruction);
  return is_fusion ? instruction->callees[0]->contraction : *count > 0 ? instruction : NULL;
}

static void note_contractions(rh_hlo_computation *computation, const rh_hlo_instruction *each) {
  double count;
  const rh_hlo_instruction *largest = rh_hlo_main_contraction(each, &count);
  computation->contractions += count;
  if (largest && (!computation->contraction || largest->flops > computation->contraction->flops))
    computation->contraction = largest;
}

static void measure(rh_hlo_computation *computation) {
  computation->root->bytes_demanded = computation->root->shape.bytes;
  for (size_t i = computation->instructions.count; i-- > 0;) {
    rh_hlo_instruction *each = computation->instructions.items[i];
    const bool is_reshaping = rh_hlo_is(each, RESHAPING);
    // A malformed window can give any number at all.
    each->flops = fmin(fmax(flops_of(each), 0), 1e30);
    computation->flops += each->flops;
    note_contractions(computation, each);
    for (uint32_t k = 0; k < each->operand_count; k++)
      each->operands[k]->bytes_demanded +=
          is_reshaping ? each->bytes_demanded : rh_hlo_bytes_read(each, k);
  }
}

typedef struct usage {
  uint32_t users;
  uint32_t depth; // how far its fused users lie from their kernel
  bool is_needed; // some user takes it from memory
} usage;

static rh_status fuse(rh_arena *arena, const rh_hlo_computation *computation) {
  usage *usages;
  RH_TRY(RH_NEW(arena, usages, computation->instructions.count));
  usages[computation->root->index].is_needed = true;
  for (size_t i = computation->instructions.count; i-- > 0;) {
    rh_hlo_instruction *each = computation->instructions.items[i];
    const usage own = usages[i];
    const bool is_cheap = !each->phase && rh_hlo_is(each, ARITHMETIC " " MOVING);
    const bool can_fuse = is_cheap || (!each->phase && rh_hlo_is(each, SLICING));
    const bool is_shared = own.users > 1;
    each->is_fused = can_fuse && own.users && !own.is_needed && own.depth < LONGEST_CHAIN &&
                     (!is_shared || rh_hlo_is(each, "broadcast iota"));
    const bool takes_fused =
        (is_cheap && !(each->is_fused && is_shared)) || rh_hlo_is(each, "reduce");
    for (uint32_t k = 0; k < each->operand_count; k++) {
      usage *operand = &usages[each->operands[k]->index];
      operand->users++;
      operand->is_needed |= !takes_fused;
      operand->depth = RH_MAX_OF(operand->depth, each->is_fused ? own.depth + 1 : 0);
    }
  }
  return RH_OK;
}

rh_status rh_hlo_measure(rh_arena *arena, const rh_hlo_module *module) {
  for (size_t i = 0; i < module->computations.count; i++) {
    measure(module->computations.items[i]);
    if (!module->is_scheduled)
      RH_TRY(fuse(arena, module->computations.items[i]));
  }
  return RH_OK;
}
