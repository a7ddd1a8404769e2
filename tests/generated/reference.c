#include "generated/reference.h"

#include <math.h>

const element_type element_types[TYPE_COUNT] = {
    {"pred", PREDICATE, 1}, {"i8", SIGNED, 8},   {"u8", UNSIGNED, 8},   {"i16", SIGNED, 16},
    {"u16", UNSIGNED, 16},  {"i32", SIGNED, 32}, {"u32", UNSIGNED, 32}, {"i64", SIGNED, 64},
    {"u64", UNSIGNED, 64},  {"f16", REAL, 11},   {"bf16", REAL, 8},     {"f32", REAL, 24},
    {"f64", REAL, 53},      {"f8e4m3", REAL, 4}, {"f8e5m2", REAL, 3},   {"c64", COMPLEX, 24},
    {"c128", COMPLEX, 53},
};

// Within these bounds every type has the range, and f32 holds the product of any two.
static bool is_exact(const element_type *type, double x) {
  int exponent;
  const double significand = ldexp(frexp(x, &exponent), type->bits);
  return fabs(x) <= 240 && x * 16 == floor(x * 16) && significand == floor(significand);
}

static value fit(const element_type *type, value v) {
  if (type->form >= REAL)
    return v.is_rounded || !is_exact(type, v.real) || !is_exact(type, v.imaginary)
               ? (value){.is_rounded = true}
               : (value){0, v.real, v.imaginary};
  const uint64_t top = (uint64_t)1 << (type->bits - 1);
  const uint64_t low_bits = v.whole & (top - 1 + top);
  return (value){type->form == SIGNED ? (low_bits ^ top) - top : low_bits};
}

value value_of(const element_type *type, int real, int imaginary) {
  return fit(type, (value){(uint64_t)(int64_t)real, real, type->form == COMPLEX ? imaginary : 0});
}

static bool is_less(const element_type *type, value a, value b) {
  if (type->form == REAL)
    return a.real < b.real;
  return type->form == SIGNED ? (int64_t)a.whole < (int64_t)b.whole : a.whole < b.whole;
}

static value fold(const element_type *type, reduction op, value a, value b) {
  if (type->form == PREDICATE)
    return (value){op == SUM || op == MAX ? a.whole | b.whole : a.whole & b.whole};
  value folded = {a.whole + b.whole, a.real + b.real, a.imaginary + b.imaginary};
  if (op == PROD)
    folded = (value){a.whole * b.whole, a.real * b.real - a.imaginary * b.imaginary,
                     a.real * b.imaginary + a.imaginary * b.real};
  if (op == MIN || op == MAX)
    folded = is_less(type, a, b) == (op == MIN) ? a : b;
  folded.is_rounded = a.is_rounded || b.is_rounded;
  return fit(type, folded);
}

static value reduce(const element_type *type, reduction op, const value *inputs, uint32_t count) {
  value all = {0};
  for (uint32_t i = 0; i < count; i++) {
    value v = inputs[i];
    if (op == AVG && type->form >= REAL)
      v = fit(type, (value){0, v.real / count, v.imaginary / count,
                            v.is_rounded || (count & (count - 1))});
    all = i ? fold(type, op, all, v) : v;
  }
  if (op == AVG && type->form == SIGNED && count > 1)
    all.whole = (uint64_t)((int64_t)all.whole / (int64_t)count);
  if (op == AVG && type->form == UNSIGNED && count > 1)
    all.whole /= count;
  return all;
}

uint32_t ragged_size(const step *s, uint32_t from, uint32_t to) {
  return (from * s->number + to * 2 + s->in.low) % (s->count + 1);
}

// One group's view of a call's input, as it was before the call.
typedef struct inputs {
  const value *of[MOST_DEVICES];
  uint32_t ranks;
} inputs;

static value reduce_at(const step *s, const inputs *in, uint32_t index) {
  value column[MOST_DEVICES];
  for (uint32_t rank = 0; rank < in->ranks; rank++)
    column[rank] = in->of[rank][index];
  return reduce(s->in.buffer->type, s->op, column, in->ranks);
}

// Element `i` of each block of one rank's output.
static void receive(const step *s, const inputs *in, uint32_t rank, uint32_t i, value *out) {
  const uint32_t root = s->number % in->ranks;
  if (s->kind == ALL_REDUCE || (s->kind == REDUCE && rank == root))
    out[i] = reduce_at(s, in, i);
  if (s->kind == REDUCE_SCATTER)
    out[i] = reduce_at(s, in, rank * s->count + i);
  if (s->kind == BROADCAST)
    out[i] = in->of[root][i];
  if (s->kind == PERMUTE)
    out[i] = rank >= s->number ? in->of[rank - s->number][i] : (value){0};
  if (s->kind == RING)
    out[i] = in->of[(rank + in->ranks - root) % in->ranks][i];
  if (s->kind == PAIR && rank > 0 && rank == in->ranks - 1)
    out[i] = in->of[0][i];
  for (uint32_t source = 0; source < in->ranks; source++) {
    if (s->kind == ALL_GATHER)
      out[source * s->count + i] = in->of[source][i];
    if (s->kind == ALL_TO_ALL || (s->kind == RAGGED_ALL_TO_ALL && i < ragged_size(s, source, rank)))
      out[source * s->count + i] = in->of[source][rank * s->count + i];
  }
}

static void run_kernel(const step *s, uint32_t device, const value *in, value *out) {
  const element_type *type = s->out.buffer->type;
  for (uint32_t i = 0; i < s->count; i++) {
    const uint32_t filled = (device + s->out.low + i + s->number) % (type->bits == 1 ? 2 : 3);
    if (s->kind == FILL)
      out[i] = value_of(type, (int)filled, 0);
    if (s->kind == COPY)
      out[i] = in[i];
    if (s->kind == COMBINE)
      out[i] = reduce(type, s->op, (value[]){out[i], in[i]}, 2);
  }
}

void reference_apply(step s, uint32_t turn, uint32_t active) {
  const buffer before = *s.in.buffer;
  const uint32_t from = s.in.low + (s.slides ? turn : 0);
  s.out.low += s.slides ? turn : 0;
  for (uint32_t device = 0; !s.family && device < MOST_DEVICES; device++)
    if (active & 1U << device)
      run_kernel(&s, device, &before.values[device][from],
                 &s.out.buffer->values[device][s.out.low]);
  for (uint32_t g = 0, first = 0; s.family && active && g < s.family->group_count;
       first += s.family->sizes[g++]) {
    const uint32_t *devices = &s.family->devices[first];
    inputs in = {.ranks = s.family->sizes[g]};
    for (uint32_t rank = 0; rank < in.ranks; rank++)
      in.of[rank] = &before.values[devices[rank]][from];
    for (uint32_t rank = 0; rank < in.ranks; rank++)
      for (uint32_t i = 0; i < s.count; i++)
        receive(&s, &in, rank, i, &s.out.buffer->values[devices[rank]][s.out.low]);
  }
}
