// Faults that differ from a correct program in one number. That program is the fault's honest twin.
#include "generated/generator.h"

// Expected values are worked out in f64, which needs some bits to spare.
enum {
  MOST_EXACT_BITS = 40
};

typedef struct addends {
  rh_short_string each; // of `device` and `i`
  rh_short_string sum;  // of `i`
} addends;

// The victim's addend is the last bit of the sum, which no relative bound would notice.
static addends exact_addends(const generator *g, const element_type *type) {
  const uint64_t others = g->devices - 1;
  const uint64_t large = ((UINT64_C(1) << RH_MIN_OF(type->bits, MOST_EXACT_BITS)) - 1) / others;
  return (addends){rh_format("device == %u ? 1 : %" PRIu64, g->victim, large),
                   rh_format("%" PRIu64, large * others + 1)};
}

static addends rounded_addends(generator *g) {
  const uint32_t tenths = 1 + below(g->t, 99);
  const uint32_t negatives = below(g->t, 3) * 2;
  return (addends){
      rh_format("%u * 0.1 * (i + 0.7 - %u) * (2 + device %% 2)", tenths, negatives),
      rh_format("%u * 0.1 * (i + 0.7 - %u) * %u", tenths, negatives, g->devices * 5 / 2)};
}

void plant_float_reduction(generator *g) {
  static const struct {
    const char *thunks;
    const char *where;
  } ways[] = {
      {"all_reduce: {in: addend, out: total", "1"},
      {"copy: {in: addend, out: total}, all_reduce: {in: total", "1"},
      {"reduce: {in: addend, out: total, root: 1", "device == 1"},
      {"reduce_scatter: {in: addend, out: 'total[rank:rank + 1]'", "i == device"},
      {"reduce: {in: addend, clique: trap}, broadcast: {in: addend, out: total", "1"},
  };
  const element_type *type;
  do
    type = &element_types[below(g->t, TYPE_COUNT)];
  while (type->form < REAL);
  // In a type of 8 bits, one rounding is as large as one of these contributions.
  const bool is_exact = type->bits < 8 || one_in(g->t, 2);
  const addends terms = is_exact ? exact_addends(g, type) : rounded_addends(g);
  const uint32_t way = below(g->t, RH_LENGTH(ways));
  const bool averages = !is_exact && way < RH_LENGTH(ways) - 1 && one_in(g->t, 2);
  rh_append(&g->declarations,
            "  addend: {type: %s, count: devices, init: '%s'}\n"
            "  total: {type: %s, count: devices, init: 0}\n",
            type->name, terms.each.text, type->name);
  WRITE(g, "  fill: {out: addend, value: 0, when: device == %d},\n  %s, clique: trap%s},\n",
        g->fault ? (int)g->victim : -1, ways[way].thunks, averages ? ", op: avg" : "");
  rh_append(&g->expectations, "    total: {where: %s, equals: '%s%s'}\n", ways[way].where,
            terms.sum.text, averages ? " / devices" : "");
}

// A call's `in` and `out` lie in one buffer, whose elements start as `device`.
typedef struct sharing {
  const char *opening; // up to the slice that moves
  const char *closing;
  const char *length;    // of that slice
  const char *rights[2]; // where it may start: in place if there is such a form, and just apart
  const char *wrongs[2];
  const char *result; // each element of the output, which is that slice unless `output` is set
  const char *output;
} sharing;

#define BLOCKS "'shared[0:2 * devices]'"
#define SUM_OF_DEVICES "devices * (devices - 1) / 2"

static const sharing sharings[] = {
    {"all_reduce: {in: 'shared[2:4]', out", "", "2", {"2", "4"}, {"1", "3"}, SUM_OF_DEVICES},
    {"reduce_scatter: {in: " BLOCKS ", out",
     "",
     "2",
     {"2 * device", "2 * devices"},
     {"2 * ((device + 1) % devices)", "2 * devices - 1"},
     SUM_OF_DEVICES},
    {"all_gather: {out: " BLOCKS ", in",
     "",
     "2",
     {"2 * device", "2 * devices"},
     {"2 * ((device + 1) % devices)", "2 * device + 1"},
     "i / 2",
     BLOCKS},
    {"all_to_all: {out: " BLOCKS ", in",
     "",
     "2 * devices",
     {"2 * devices", "2 * devices + 1"},
     {"0", "2 * devices - 1"},
     "i / 2",
     BLOCKS},
    {"permute: {to: (rank + 1) % ranks, in: 'shared[2:4]', out",
     "",
     "2",
     {"0", "4"},
     {"2", "3"},
     "(device - 1) % devices"},
    {"group: {do: [send: {peer: (rank + 1) % ranks, in: 'shared[2:4]', clique: trap},\n"
     "    recv: {peer: (rank - 1) % ranks, out",
     "]}",
     "2",
     {"0", "4"},
     {"2", "1"},
     "(device - 1) % devices"},
};

void plant_shared_buffer(generator *g) {
  const sharing *s = &PICK(g->t, sharings);
  const char *right = PICK(g->t, s->rights);
  const char *wrong = PICK(g->t, s->wrongs);
  const rh_short_string start =
      rh_format("(device == %d ? %s : %s)", g->fault ? (int)g->victim : -1, wrong, right);
  const rh_short_string slice =
      rh_format("'shared[%s:%s + %s]'", start.text, start.text, s->length);
  rh_append(&g->declarations, "  shared: {type: i32, count: 4 * devices + 1, init: device}\n");
  WRITE(g, "  %s: %s, clique: trap}%s,\n", s->opening, slice.text, s->closing);
  if (!g->fault)
    rh_append(&g->expectations, "    %s: '%s'\n", s->output ? s->output : slice.text, s->result);
}
