#include "steps_fit.h"

#include <math.h>

#define ROUNDS 12

#define AT(field) offsetof(figure_owners, field)
#define SLOWDOWN AT(machine.long_load.slowdown)
#define F8_SLOWDOWN AT(machine.long_load.f8_slowdown)
#define BYTES(kernel, use) AT(framework.bytes[kernel][use]), true

// A figure belongs to the machines whose text has `owner`, or to the framework of that name. Times
// are linear in the inverse of a rate, so that is what is fitted.
static const struct {
  const char *name;
  const char *owner;
  size_t offset;
  bool is_whole;
  bool is_rate;
} figures[FIGURE_COUNT] = {
    {"a100 slowdown", "preset: a100", SLOWDOWN},
    {"h100 slowdown", "preset: h100", SLOWDOWN},
    {"h100 f8_slowdown", "preset: h100", F8_SLOWDOWN},
    {"b200 slowdown", "preset: b200", SLOWDOWN},
    {"b200 f8_slowdown", "preset: b200", F8_SLOWDOWN},
    {"gb200 slowdown", "preset: gb200", SLOWDOWN},
    {"gb200 f8_slowdown", "preset: gb200", F8_SLOWDOWN},
    {"500 W 1 / sustained_clock", "sustained_clock", AT(machine.sustained_clock), .is_rate = true},
    {"megatron weight", "megatron", BYTES(RH_LLM_WEIGHT, RH_LLM_BACKWARD)},
    {"megatron 1 / dropout", "megatron", AT(framework.dropout_efficiency), .is_rate = true},
    {"megatron routing_time", "megatron", AT(framework.routing_time), true},
    {"composer 1 / attention", "composer", AT(framework.attention_efficiency), .is_rate = true},
    {"composer loss", "composer", BYTES(RH_LLM_LOSS, RH_LLM_FORWARD)},
    {"nanotron fragmentation", "nanotron", AT(framework.fragmentation)},
};

const char *figure_name(size_t figure) {
  return figures[figure].name;
}

double raise_figure(size_t figure, const published_step *step, figure_owners *owners) {
  const char *owner = figures[figure].owner;
  void *value = (char *)owners + figures[figure].offset;
  if (!strstr(step->machine, owner) && strcmp(step->framework.name.text, owner) != 0)
    return 0;
  if (figures[figure].is_whole) {
    *(int64_t *)value *= 2;
    return 1;
  }
  *(double *)value *= figures[figure].is_rate ? 1 / 1.05 : 1.05;
  return 0.05;
}

// The sources name a model in several ways, and some run it with fewer layers.
static bool is_same_model(const rh_llm_model *a, const rh_llm_model *b) {
  return a->hidden == b->hidden && a->ffn == b->ffn && a->experts.count == b->experts.count;
}

static bool is_alike(const published_step *a, const published_step *b) {
  return strcmp(a->group, b->group) == 0 && is_same_model(&a->model, &b->model);
}

// A model's weight in its group, divided among its rows.
static void weigh(const predictions *all, const rh_llm_model *left_out, double *weights) {
  for (size_t i = 0; i < all->count; i++) {
    const published_step *step = all->items[i].published;
    double rows = 0;
    for (size_t j = 0; j < all->count; j++)
      rows += is_alike(step, all->items[j].published);
    weights[i] = left_out && is_same_model(&step->model, left_out) ? 0 : 1 / rows;
  }
}

// A group is one version of a framework on one cluster, so its models err together.
static void level_groups(const predictions *all, const double *in_group, double *weights) {
  for (size_t i = 0; i < all->count; i++) {
    const published_step *step = all->items[i].published;
    double models = 0;
    for (size_t j = 0; j < all->count; j++)
      models += strcmp(step->group, all->items[j].published->group) == 0 ? in_group[j] : 0;
    weights[i] = in_group[i] > 0 ? step->weight * in_group[i] / models : 0;
  }
}

static double error_after(const prediction *p, const double *changes) {
  double error = p->error;
  for (size_t f = 0; f < FIGURE_COUNT; f++)
    error += p->slopes[f] * changes[f];
  return error;
}

// The change that would make one prediction exact.
typedef struct vote {
  double change;
  double weight;
} vote;

static int by_change(const void *a, const void *b) {
  return RH_ORDER(((const vote *)a)->change, ((const vote *)b)->change);
}

// One figure's best change is the weighted median of the votes. With none, it gives NAN.
static double best_change(const predictions *all, const double *weights, const double *changes,
                          size_t figure, vote *votes) {
  size_t count = 0;
  double total = 0;
  for (size_t i = 0; i < all->count; i++) {
    const double slope = all->items[i].slopes[figure];
    if (weights[i] * slope == 0)
      continue;
    votes[count] = (vote){-error_after(&all->items[i], changes) / slope, weights[i] * fabs(slope)};
    total += votes[count++].weight;
  }
  qsort(votes, count, sizeof *votes, by_change);
  double below = 0;
  for (size_t i = 0; i < count; i++)
    if ((below += votes[i].weight) >= total / 2)
      return votes[i].change;
  return NAN;
}

rh_status fit_figures(rh_arena *arena, const predictions *all, const rh_llm_model *left_out,
                      double changes[FIGURE_COUNT]) {
  double *in_group;
  double *weights;
  vote *votes;
  RH_TRY(RH_NEW(arena, weights, all->count));
  RH_TRY(RH_NEW(arena, votes, all->count));
  RH_TRY(RH_NEW(arena, in_group, all->count));
  weigh(all, left_out, in_group);
  level_groups(all, in_group, weights);
  memset(changes, 0, FIGURE_COUNT * sizeof *changes);
  for (size_t turn = 0; turn < (size_t)ROUNDS * FIGURE_COUNT; turn++) {
    const double change = best_change(all, weights, changes, turn % FIGURE_COUNT, votes);
    changes[turn % FIGURE_COUNT] += isnan(change) ? 0 : change;
  }
  return RH_OK;
}

rh_status leave_models_out(rh_arena *arena, predictions *all) {
  double changes[FIGURE_COUNT];
  for (prediction *p = all->items; p < all->items + all->count; p++) {
    if (p == all->items || !is_same_model(&p[-1].published->model, &p->published->model))
      RH_TRY(fit_figures(arena, all, &p->published->model, changes));
    p->left_out_error = error_after(p, changes);
  }
  return RH_OK;
}
