#include "runtime/job/step_estimate.h"

#include <math.h>
#include <string.h>

#include "runtime/job/thunk.h"

enum {
  MOST_TURNS_SUMMED = 64,
  SPARE_TURNS = 4096 // bounds the walk of nested loops
};

typedef struct walk {
  int64_t variables[RH_MAX_VARIABLES];
  uint32_t reads;
  int64_t spare_turns;
} walk;

static double steps_of_block(walk *w, const rh_block *block);

static double steps_of_turn(walk *w, const rh_thunk *repeat, int64_t turn) {
  w->variables[repeat->loop->variable] = turn;
  return 1 + steps_of_block(w, repeat->blocks.items[0]);
}

// A long loop whose turns differ is judged by two in its middle. The shorter counts, since the
// other may be one of a few that do extra work.
static double steps_of_turns(walk *w, const rh_thunk *repeat, int64_t times) {
  const int64_t middle = times / 2;
  const uint32_t reads_outside = w->reads;
  w->reads = 0;
  double steps = steps_of_turn(w, repeat, middle);
  const bool may_differ = w->reads & RH_BY_LOOP;
  w->reads |= reads_outside;
  if (!may_differ || w->spare_turns <= 0)
    return steps * (double)times;
  if (times > MOST_TURNS_SUMMED) {
    w->spare_turns--;
    return fmin(steps, steps_of_turn(w, repeat, middle + 1)) * (double)times;
  }
  w->spare_turns -= times;
  for (int64_t turn = 0; turn < times; turn++)
    steps += turn == middle ? 0 : steps_of_turn(w, repeat, turn);
  return steps;
}

// An expression that fails gives 0, since the run will end there.
static double value_of(walk *w, const rh_expression *expression) {
  rh_number number;
  w->reads |= expression->reads;
  return rh_expression_try(expression, w->variables, &number) ? 0 : rh_number_real(number);
}

static double steps_inside(walk *w, const rh_thunk *thunk) {
  if (thunk->info.kind == RH_THUNK_WHILE || (thunk->when && value_of(w, thunk->when) == 0))
    return 0;
  if (thunk->info.kind == RH_THUNK_REPEAT) {
    const double times = value_of(w, thunk->amount);
    return times >= 1 ? steps_of_turns(w, thunk, times < 0x1p63 ? (int64_t)times : INT64_MAX) : 0;
  }
  double longest = 0;
  for (size_t i = 0; i < thunk->blocks.count; i++)
    longest = fmax(longest, steps_of_block(w, thunk->blocks.items[i]));
  return 1 + longest;
}

static double steps_of_block(walk *w, const rh_block *block) {
  double steps = 0;
  for (const rh_thunk *thunk = block->first; thunk; thunk = thunk->next)
    steps += 1 + (thunk->blocks.count ? steps_inside(w, thunk) : 0);
  return steps;
}

double rh_estimate_steps(const rh_program *program, const int64_t *variables, uint32_t *reads) {
  walk w = {.spare_turns = SPARE_TURNS};
  memcpy(w.variables, variables, RH_VARIABLE_LOOPS * sizeof *variables);
  const double steps = steps_of_block(&w, &program->block);
  *reads |= w.reads;
  return steps;
}
