#include "steps_fit.h"

#include <math.h>

// It takes so many until the fit no longer depends on the shipped figures, at which it starts.
#define ROUNDS 1000

// Smaller errors count by their square. A corner in the cost would let the fit stop short.
#define SMALL_ERROR 0.01

// Where the steps that remain cannot tell a GPU's two slowdowns apart, they are taken to be equal.
// A group of steps weighs 1.
#define EQUALITY_WEIGHT 0.003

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
    {"megatron 1 / dropout", "megatron", AT(framework.dropout_efficiency), .is_rate = true},
    {"megatron bias_gradient_cost", "megatron", AT(framework.bias_gradient_cost)},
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
    weights[i] =
        !step->is_fitted || (left_out && is_same_model(&step->model, left_out)) ? 0 : 1 / rows;
  }
}

// A group is one version of a framework on one cluster, so its models err together.
static void level_groups(const predictions *all, const double *in_group, double *weights) {
  for (size_t i = 0; i < all->count; i++) {
    const published_step *step = all->items[i].published;
    double models = 0;
    for (size_t j = 0; j < all->count; j++)
      models += strcmp(step->group, all->items[j].published->group) == 0 ? in_group[j] : 0;
    weights[i] = in_group[i] > 0 ? in_group[i] / models : 0;
  }
}

static double error_after(const prediction *p, const double *changes) {
  double error = p->error;
  for (size_t f = 0; f < FIGURE_COUNT; f++)
    error += p->slopes[f] * changes[f];
  return error;
}

// What one figure's errors ask of it, in iteratively reweighted least squares.
typedef struct demand {
  double gradient, curvature;
} demand;

static void add_error(demand *d, double weight, double error, double slope) {
  weight /= fmax(fabs(error), SMALL_ERROR);
  d->gradient += weight * slope * error;
  d->curvature += weight * slope * slope;
}

// In `figures` a GPU's slowdown in fp8 follows its other one.
static void add_equality(demand *d, const predictions *all, size_t figure, const double *changes) {
  const size_t f8 = figures[figure].offset == SLOWDOWN ? figure + 1 : figure;
  if (figures[f8].offset != F8_SLOWDOWN)
    return;
  for (const prediction *p = all->items; p < all->items + all->count; p++)
    if (p->slopes[f8] != 0) {
      add_error(d, EQUALITY_WEIGHT, log(p->f8_ratio) + changes[f8] - changes[f8 - 1],
                figure == f8 ? 1 : -1);
      return;
    }
}

static void improve(const predictions *all, const double *weights, size_t figure, double *errors,
                    double *changes) {
  demand d = {0};
  for (size_t i = 0; i < all->count; i++)
    if (all->items[i].slopes[figure] != 0)
      add_error(&d, weights[i], errors[i], all->items[i].slopes[figure]);
  add_equality(&d, all, figure, changes);
  const double change = d.curvature > 0 ? -d.gradient / d.curvature : 0;
  changes[figure] += change;
  for (size_t i = 0; i < all->count; i++)
    errors[i] += all->items[i].slopes[figure] * change;
}

rh_status fit_figures(rh_arena *arena, const predictions *all, const rh_llm_model *left_out,
                      double changes[FIGURE_COUNT]) {
  double *in_group;
  double *weights;
  double *errors;
  RH_TRY(RH_NEW(arena, weights, all->count));
  RH_TRY(RH_NEW(arena, errors, all->count));
  RH_TRY(RH_NEW(arena, in_group, all->count));
  weigh(all, left_out, in_group);
  level_groups(all, in_group, weights);
  for (size_t i = 0; i < all->count; i++)
    errors[i] = all->items[i].error;
  memset(changes, 0, FIGURE_COUNT * sizeof *changes);
  for (size_t turn = 0; turn < (size_t)ROUNDS * FIGURE_COUNT; turn++)
    improve(all, weights, turn % FIGURE_COUNT, errors, changes);
  return RH_OK;
}

rh_status leave_models_out(rh_arena *arena, predictions *all) {
  prediction *end = all->items + all->count;
  for (prediction *p = all->items; p < end; p++) {
    const rh_llm_model *model = &p->published->model;
    const prediction *first = all->items;
    double changes[FIGURE_COUNT];
    while (!is_same_model(&first->published->model, model))
      first++;
    if (first < p)
      continue;
    RH_TRY(fit_figures(arena, all, model, changes));
    for (prediction *same = p; same < end; same++)
      if (is_same_model(&same->published->model, model))
        same->left_out_error = error_after(same, changes);
  }
  return RH_OK;
}
