// A best-first search. The candidate with the least bound gets the next better bound, and at last
// its whole simulation. The search ends when no bound is below the last of the wanted times.
#include "planner/ranking.h"

#include <assert.h>
#include <pthread.h>

#include "base/units.h"
#include "cpu/thread_pool.h"
#include "planner/bounds.h"

enum {
  KEPT_TRIALS = 16
};

// What a candidate gets next, from the cheapest to the dearest.
typedef enum stage {
  MEMORY,
  RECOMPUTED_PIECES,
  OUTLINE,
  WHOLE_STEP,
} stage;

// What layouts are ranked by, in this order. Each is a lower bound until it is known.
typedef struct standing {
  bool is_too_large;
  rh_nanoseconds time;
  uint64_t memory;
  size_t index; // among the layouts
} standing;

typedef struct candidate {
  standing standing;
  const rh_llm_layout *layout;
  rh_piece_bounds *pieces; // without recomputation, and shared; NULL if no bound is wanted
  stage next;
  rh_piece_kind kind;
} candidate;

typedef struct search {
  const rh_ranking_request *request;
  rh_ranking *ranking;
  size_t top;
  RH_VECTOR(candidate) heap;
  RH_VECTOR(candidate) kinds; // one candidate for each kind of pieces

  pthread_mutex_t lock; // guards the heap, the ranking and what follows
  standing *standings;  // of the ranking's items
  size_t timed_kinds;
  rh_status status;
} search;

static bool is_before(const standing *a, const standing *b) {
  if (a->is_too_large != b->is_too_large)
    return b->is_too_large;
  if (a->time != b->time)
    return a->time < b->time;
  return a->memory != b->memory ? a->memory < b->memory : a->index < b->index;
}

// The heap has room, since it once held all candidates.
static void push(search *s, candidate c) {
  candidate *heap = s->heap.items;
  size_t at = s->heap.count++;
  for (; at && is_before(&c.standing, &heap[(at - 1) / 2].standing); at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = c;
}

static candidate pop(search *s) {
  candidate *heap = s->heap.items;
  const candidate first = heap[0];
  const candidate last = heap[--s->heap.count];
  size_t at = 0;
  for (size_t child; (child = 2 * at + 1) < s->heap.count; at = child) {
    child +=
        child + 1 < s->heap.count && is_before(&heap[child + 1].standing, &heap[child].standing);
    if (!is_before(&heap[child].standing, &last.standing))
      break;
    heap[at] = heap[child];
  }
  heap[at] = last;
  return first;
}

static rh_llm_step step_of(const search *s, const candidate *c) {
  rh_llm_step step = *s->request->step;
  step.layout = *c->layout;
  return step;
}

static void notify(const search *s, rh_short_string text) {
  const rh_listener *listener = &s->request->listener;
  if (listener->notify)
    listener->notify(listener->state, RH_NOTICE_PROGRESS, text.text);
}

static void notify_of_simulation(const search *s, const candidate *c) {
  const rh_ranking *r = s->ranking;
  const rh_short_string best = rh_format("%zu simulated, the best in %s; ", r->simulated_layouts,
                                         rh_format_time((double)r->items[0].time).text);
  notify(s, rh_format("%strying %s", r->count ? best.text : "", rh_format_layout(c->layout).text));
}

static void note_failure(search *s, const candidate *c, rh_status status) {
  if (rh_failed(status) && !rh_failed(s->status))
    s->status = RH_PREFIX(status, "the layout %s: ", rh_format_layout(c->layout).text);
  else
    rh_status_free(status);
}

static void time_kind(void *state, uint64_t index, uint64_t count) {
  search *s = state;
  const candidate *c = &s->kinds.items[index];
  rh_llm_step step = step_of(s, c);
  step.layout.recompute = RH_LLM_RECOMPUTE_NONE;
  assert(count == 1);
  const rh_status status = rh_time_pieces(s->request->target->machine, &step, c->pieces);
  pthread_mutex_lock(&s->lock);
  note_failure(s, c, status);
  notify(s, rh_format("%zu/%zu: timing layers", ++s->timed_kinds, s->kinds.count));
  pthread_mutex_unlock(&s->lock);
}

static int compare_pieces(const void *a, const void *b) {
  return memcmp(&((const candidate *)a)->kind, &((const candidate *)b)->kind,
                sizeof(rh_piece_kind));
}

static rh_status bound_all(search *s) {
  rh_arena *arena = &s->ranking->arena;
  candidate *all = s->heap.items;
  const size_t count = s->heap.count;
  for (size_t i = 0; i < count; i++) {
    const rh_llm_step step = step_of(s, &all[i]);
    all[i].kind = rh_piece_kind_of(&step);
  }
  RH_SORT(s->heap, compare_pieces);
  for (size_t i = 0; i < count; i++) {
    if (i && compare_pieces(&all[i], &all[i - 1]) == 0) {
      all[i].pieces = all[i - 1].pieces;
      continue;
    }
    RH_TRY(RH_NEW(arena, all[i].pieces, 1));
    RH_TRY(RH_PUSH(arena, s->kinds, all[i]));
  }
  rh_parallel_for(s->request->cpu, time_kind, s, s->kinds.count, 1);
  s->heap.count = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_llm_step step = step_of(s, &all[i]);
    all[i].standing.time = rh_bound_by_sum(&step, all[i].pieces);
    push(s, all[i]);
  }
  return RH_OK;
}

static bool could_rank(const search *s, const standing *bound) {
  return s->ranking->count < s->top || is_before(bound, &s->standings[s->top - 1]);
}

// Takes ownership of the trial.
static void rank(search *s, const standing *known, rh_ranked ranked) {
  rh_ranking *r = s->ranking;
  r->simulated_layouts++;
  size_t at = r->count++;
  for (; at && is_before(known, &s->standings[at - 1]); at--) {
    r->items[at] = r->items[at - 1];
    s->standings[at] = s->standings[at - 1];
  }
  r->items[at] = ranked;
  s->standings[at] = *known;
  const size_t dropped = RH_MAX_OF(at, RH_MIN_OF(s->top, KEPT_TRIALS));
  if (dropped < r->count) {
    rh_trial_destroy(r->items[dropped].trial);
    r->items[dropped].trial = NULL;
  }
  r->count = RH_MIN_OF(r->count, s->top);
}

static void note_memory(search *s, const candidate *c, const rh_ranked *found) {
  rh_ranked *smallest = &s->ranking->smallest;
  if (!smallest->memory.total || c->standing.memory < smallest->memory.total ||
      (c->standing.memory == smallest->memory.total &&
       memcmp(c->layout, &smallest->step.layout, sizeof *c->layout) < 0))
    *smallest = *found;
}

static rh_status raise_bound(const rh_machine *machine, const rh_llm_step *step, candidate *c) {
  rh_piece_bounds pieces = *c->pieces;
  if (step->layout.recompute != RH_LLM_RECOMPUTE_NONE)
    RH_TRY(rh_time_pieces(machine, step, &pieces));
  rh_nanoseconds bound = rh_bound_by_sum(step, &pieces);
  if (c->next == OUTLINE)
    RH_TRY(rh_bound_by_outline(machine, step, &pieces, &bound));
  c->standing.time = RH_MAX_OF(c->standing.time, bound);
  c->next++;
  return RH_OK;
}

// Takes the candidate through its next stage. The last one gives `found` a trial.
static rh_status refine(const rh_target *target, candidate *c, rh_ranked *found) {
  if (c->next == RECOMPUTED_PIECES || c->next == OUTLINE)
    return raise_bound(target->machine, &found->step, c);
  RH_TRY(rh_llm_peak_memory(&found->step, &found->memory));
  found->fits = (double)found->memory.total <= target->machine->memory;
  c->standing.memory = found->memory.total;
  c->standing.is_too_large = !found->fits;
  if (c->next == MEMORY) {
    c->next = c->pieces ? RECOMPUTED_PIECES : WHOLE_STEP;
    return RH_OK;
  }
  RH_TRY(rh_trial_of_step(target, &found->step, &found->trial));
  assert(found->trial);
  c->standing.time = found->time = rh_result_time(found->trial->result);
  return RH_OK;
}

// Any number of threads may do this at once. One that has taken a candidate sees it through.
static void work(void *state, uint64_t first, uint64_t count) {
  search *s = state;
  (void)first;
  (void)count;
  pthread_mutex_lock(&s->lock);
  while (!rh_failed(s->status) && s->heap.count && could_rank(s, &s->heap.items[0].standing)) {
    candidate c = pop(s);
    rh_ranked found = {step_of(s, &c)};
    if (c.next >= OUTLINE)
      notify_of_simulation(s, &c);
    pthread_mutex_unlock(&s->lock);
    const rh_status status = refine(s->request->target, &c, &found);
    pthread_mutex_lock(&s->lock);
    if (rh_failed(status)) {
      rh_trial_destroy(found.trial);
      note_failure(s, &c, status);
    } else if (found.trial) {
      rank(s, &c.standing, found);
    } else {
      if (found.memory.total)
        note_memory(s, &c, &found);
      push(s, c);
    }
  }
  pthread_mutex_unlock(&s->lock);
}

static rh_status rank_all(search *s) {
  rh_ranking *ranking = s->ranking;
  const rh_layouts layouts = *s->request->layouts;
  s->heap.count = layouts.count;
  s->top = RH_MIN_OF(s->request->top, layouts.count);
  RH_TRY(RH_NEW(&ranking->arena, s->heap.items, layouts.count));
  RH_TRY(RH_NEW(&ranking->arena, ranking->items, s->top + 1));
  RH_TRY(RH_NEW(&ranking->arena, s->standings, s->top + 1));
  for (size_t i = 0; i < layouts.count; i++)
    s->heap.items[i] = (candidate){{.index = i}, &layouts.items[i]};
  // Where all are wanted, a bound spares nothing.
  if (s->top < layouts.count)
    RH_TRY(bound_all(s));
  rh_parallel_for(s->request->cpu, work, s, RH_MIN_OF(layouts.count, RH_MOST_THREADS), 1);
  return RH_OK;
}

rh_status rh_rank_layouts(const rh_ranking_request *request, rh_ranking *ranking) {
  assert(request->top > 0 && request->layouts->count > 0);
  search s = {request, ranking, .lock = PTHREAD_MUTEX_INITIALIZER};
  const rh_status status = rank_all(&s);
  pthread_mutex_destroy(&s.lock);
  assert(!rh_failed(status) || !rh_failed(s.status));
  return rh_failed(status) ? status : s.status;
}

void rh_ranking_release(rh_ranking *ranking) {
  for (size_t i = 0; i < ranking->count; i++)
    rh_trial_destroy(ranking->items[i].trial);
  rh_arena_free(&ranking->arena);
}
