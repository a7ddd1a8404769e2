// A regression tree: the usual value, and a choice for each device or iteration that departs from
// it.
#include <inttypes.h>
#include <math.h>

#include "import/torch_profiler/profile/profile.h"
#include "import/torch_profiler/to_scenario/grid.h"

// More choices in a row would be slow to evaluate, and would nest too deeply.
enum {
  LONGEST_CHAIN = 8
};

typedef struct cell {
  size_t index;      // in the grid
  size_t coordinate; // on the axis by which the cells were last sorted
  int64_t value;
} cell;

typedef struct cells {
  cell *items;
  size_t count;
} cells;

typedef struct fitter {
  const rh_thunk_grid *grid;
  bool is_time;
  rh_tolerance tolerance;
  int64_t *values;
  int64_t *spare;   // room for all values
  uint64_t settled; // a bit for each axis along which the cells at hand were found to be usual
  rh_string_builder text;
} fitter;

// The statistics with which a node's cells are compared.
typedef struct centre {
  double median;
  double mean;    // of those near the median
  double devices; // how many the cells are of
} centre;

rh_short_string rh_time_literal(double nanoseconds, int64_t *rounded) {
  const double step = nanoseconds < 1e4 ? 1 : pow(10, floor(log10(nanoseconds)) - 3);
  *rounded = llround(round(nanoseconds / step) * step);
  const double time = (double)*rounded;
  return !*rounded    ? rh_format("0")
         : time < 1e6 ? rh_format("%gus", time / 1e3)
                      : rh_format("%.12gms", time / 1e6);
}

static int compare_cells(const void *first, const void *second) {
  const cell *a = first, *b = second;
  return a->coordinate != b->coordinate ? RH_ORDER(a->coordinate, b->coordinate)
                                        : RH_ORDER(a->index, b->index);
}

static void sort_along(const rh_thunk_grid *grid, size_t axis, cells all) {
  size_t stride = 1;
  for (size_t later = axis + 1; later < grid->axis_count; later++)
    stride *= grid->axes[later].extent;
  for (size_t i = 0; i < all.count; i++)
    all.items[i].coordinate = all.items[i].index / stride % grid->axes[axis].extent;
  RH_SORT(all, compare_cells);
}

// Returns the cells from `start` on that share its coordinate.
static cells slice_at(cells all, size_t start) {
  cells slice = {all.items + start, 1};
  while (start + slice.count < all.count &&
         slice.items[slice.count].coordinate == slice.items->coordinate)
    slice.count++;
  return slice;
}

static centre centre_of(const fitter *f, cells all) {
  centre c = {0};
  double near = 0;
  for (size_t i = 0; i < all.count; i++)
    f->spare[i] = all.items[i].value;
  c.median = (double)rh_quantile(f->spare, all.count, 0.5);
  for (size_t i = 0; i < all.count; i++) {
    if (fabs((double)all.items[i].value - c.median) <= f->tolerance.each) {
      c.mean += (double)all.items[i].value;
      near++;
    }
  }
  c.mean /= near;
  sort_along(f->grid, 0, all);
  for (size_t at = 0; at < all.count; at += slice_at(all, at).count)
    c.devices++;
  return c;
}

// Estimates how many values must be written for a slice, which is 0 if the usual one will do.
static size_t cost_of(const fitter *f, const centre *c, size_t axis, cells slice) {
  double sum = 0, least = INFINITY, most = -INFINITY;
  size_t outliers = 0;
  for (size_t i = 0; i < slice.count; i++) {
    const double value = (double)slice.items[i].value;
    sum += value - c->mean;
    least = fmin(least, value);
    most = fmax(most, value);
    outliers += fabs(value - c->median) > f->tolerance.each;
  }
  if (!outliers)
    return fabs(sum) / (axis == 0 ? 1 : c->devices) > f->tolerance.sum;
  return most - least <= f->tolerance.each ? 1 : outliers + 1;
}

// Returns the axis along which the fewest values must be written, or the count of axes if the usual
// value will do for all.
static size_t choose_axis(const fitter *f, const centre *c, cells all) {
  size_t best = f->grid->axis_count, least = SIZE_MAX;
  for (size_t axis = 0; axis < f->grid->axis_count; axis++) {
    size_t cost = 0;
    if (f->settled >> axis & 1)
      continue;
    sort_along(f->grid, axis, all);
    if (all.items[0].coordinate == all.items[all.count - 1].coordinate)
      continue;
    for (size_t at = 0; at < all.count; at += slice_at(all, at).count)
      cost += cost_of(f, c, axis, slice_at(all, at));
    if (cost && cost < least) {
      best = axis;
      least = cost;
    }
  }
  return best;
}

static void add_mean(fitter *f, cells all) {
  double sum = 0;
  for (size_t i = 0; i < all.count; i++)
    sum += (double)all.items[i].value;
  int64_t mean = all.items->value;
  if (f->is_time)
    rh_append(&f->text, "%s", rh_time_literal(sum / (double)all.count, &mean).text);
  else
    rh_append(&f->text, "%" PRId64, mean);
  for (size_t i = 0; i < all.count; i++)
    f->values[all.items[i].index] = mean;
}

static void add_test(fitter *f, size_t axis, const char *relation, size_t coordinate) {
  const rh_axis *along = &f->grid->axes[axis];
  rh_append(&f->text, "%s %s %zu ? ", along->variable, relation,
            along->labels ? (size_t)along->labels[coordinate].value : coordinate);
}

static void express(fitter *f, cells all, bool is_operand);

static void add_halves(fitter *f, size_t axis, cells all) {
  const size_t middle = (all.items[0].coordinate + all.items[all.count - 1].coordinate + 1) / 2;
  size_t below = 0;
  while (all.items[below].coordinate < middle)
    below++;
  add_test(f, axis, "<", middle);
  express(f, (cells){all.items, below}, true);
  rh_append(&f->text, " : ");
  express(f, (cells){all.items + below, all.count - below}, false);
}

// The usual cells gather at the front, over those that have been written.
static void add_chain(fitter *f, const centre *c, size_t axis, cells all) {
  cells usual = {all.items, 0};
  for (size_t at = 0; at < all.count;) {
    const cells slice = slice_at(all, at);
    at += slice.count;
    if (!cost_of(f, c, axis, slice)) {
      memmove(usual.items + usual.count, slice.items, slice.count * sizeof *slice.items);
      usual.count += slice.count;
    } else if (at == all.count && !usual.count) {
      express(f, slice, false);
    } else {
      add_test(f, axis, "==", slice.items->coordinate);
      express(f, slice, true);
      rh_append(&f->text, " : ");
    }
  }
  if (!usual.count)
    return;
  f->settled ^= (uint64_t)1 << axis;
  express(f, usual, false);
  f->settled ^= (uint64_t)1 << axis;
}

static void express(fitter *f, cells all, bool is_operand) {
  const centre c = centre_of(f, all);
  const size_t axis = choose_axis(f, &c, all);
  if (axis == f->grid->axis_count) {
    add_mean(f, all);
    return;
  }
  size_t unusual = 0;
  sort_along(f->grid, axis, all);
  for (size_t at = 0; at < all.count; at += slice_at(all, at).count)
    unusual += cost_of(f, &c, axis, slice_at(all, at)) > 0;
  rh_append(&f->text, "%s", is_operand ? "(" : "");
  if (unusual > LONGEST_CHAIN)
    add_halves(f, axis, all);
  else
    add_chain(f, &c, axis, all);
  rh_append(&f->text, "%s", is_operand ? ")" : "");
}

rh_status rh_grid_express(rh_arena *arena, const rh_thunk_grid *grid, bool is_time,
                          rh_tolerance tolerance, int64_t *values, const char **expression) {
  fitter f = {grid, is_time, tolerance, .text = {arena}};
  cells all = {0};
  f.values = values;
  RH_TRY(RH_NEW(arena, all.items, grid->size));
  RH_TRY(RH_NEW(arena, f.spare, grid->size));
  for (size_t i = 0; i < grid->size; i++)
    if (values[i] != RH_ABSENT)
      all.items[all.count++] = (cell){i, 0, values[i]};
  express(&f, all, true);
  return rh_string_finish(&f.text, expression);
}
