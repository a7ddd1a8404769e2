// The passes that take parts away.
#include "runtime/job/thunk.h"
#include "shrink/expression_tokens.h"
#include "shrink/shrinker.h"

// Every pair costs a run, so only a scenario that is small already can afford them.
enum {
  MOST_THUNKS_FOR_PAIRS = 48
};

typedef RH_VECTOR(const rh_part *) part_list;

// Lists parts of the view in `arena`.
typedef rh_status lister(const rh_shrinker *s, rh_role role, rh_arena *arena, part_list *parts);

static rh_status list_as_written(const rh_shrinker *s, rh_role role, rh_arena *arena,
                                 part_list *parts) {
  for (size_t i = 0; i < s->view.parts.count; i++)
    if (s->view.parts.items[i]->role == role)
      RH_TRY(RH_PUSH(arena, *parts, s->view.parts.items[i]));
  return RH_OK;
}

// Matched calls finish together, so this order makes them neighbours wherever they are written.
static rh_status list_as_finished(const rh_shrinker *s, rh_role role, rh_arena *arena,
                                  part_list *parts) {
  part_list thunks = {0}; // in the job's order
  RH_TRY(list_as_written(s, role, arena, &thunks));
  for (size_t i = 0; i < s->best.result->ops.count; i++) {
    const rh_op *op = &s->best.result->ops.items[i];
    const uint32_t index = op->site.thunk->info.index;
    if (op->finished == RH_NEVER || index >= thunks.count || !thunks.items[index])
      continue;
    RH_TRY(RH_PUSH(arena, *parts, thunks.items[index]));
    thunks.items[index] = NULL;
  }
  return RH_OK;
}

static void remove_mentions(rh_shrinker *s, const char *key, const char *text) {
  for (size_t i = 0; i < s->view.parts.count; i++) {
    const rh_part *part = s->view.parts.items[i];
    if (part->form == RH_SCALAR && rh_part_is_under(part, key) && strcmp(part->text, text) == 0)
      rh_shrinker_edit(s, part)->is_removed = true;
  }
}

static void remove_part(rh_shrinker *s, const rh_part *part) {
  const char *name = part->role == RH_ROLE_PROGRAM ? rh_part_get_text(part, "name") : NULL;
  rh_shrinker_edit(s, part)->is_removed = true;
  if (name)
    remove_mentions(s, "after", name);
}

// The length of the ranges to try after `size`. The lengths vary, so that one of them fits whatever
// pattern repeats.
static size_t next_range_length(size_t size) {
  return size > 8 ? size * 2 / 3 : size - 1;
}

// Delta debugging: tries to remove all the parts, and then ever shorter ranges of them.
static void remove_ranges(rh_shrinker *s, rh_role role, lister *list) {
  rh_arena arena = {0};
  part_list parts = {0};
  rh_shrinker_note(s, list(s, role, &arena, &parts));
  for (size_t size = parts.count; size; size = RH_MIN_OF(next_range_length(size), parts.count)) {
    // It starts at the end, since later parts depend on earlier ones.
    for (size_t end = parts.count; end && !rh_shrinker_is_over(s);) {
      const size_t start = end - RH_MIN_OF(size, end);
      for (size_t i = start; i < end; i++)
        remove_part(s, parts.items[i]);
      if (rh_shrinker_try(s, RH_SAME_WORK)) {
        parts.count = 0;
        rh_shrinker_note(s, list(s, role, &arena, &parts));
      }
      end = RH_MIN_OF(start, parts.count);
    }
  }
  rh_arena_free(&arena);
}

void rh_shrink_remove_thunks(rh_shrinker *s) {
  remove_ranges(s, RH_ROLE_PROGRAM, list_as_written);
  remove_ranges(s, RH_ROLE_THUNK, list_as_finished);
  remove_ranges(s, RH_ROLE_THUNK, list_as_written);
}

// A send and its receive, or a lock and its unlock, can only go together.
void rh_shrink_remove_thunk_pairs(rh_shrinker *s) {
  rh_arena arena = {0};
  part_list thunks = {0};
  rh_shrinker_note(s, list_as_written(s, RH_ROLE_THUNK, &arena, &thunks));
  for (size_t a = 0; a < thunks.count && thunks.count <= MOST_THUNKS_FOR_PAIRS; a++)
    for (size_t b = a + 1; b < thunks.count && !rh_shrinker_is_over(s); b++) {
      remove_part(s, thunks.items[a]);
      remove_part(s, thunks.items[b]);
      if (!rh_shrinker_try(s, RH_SAME_WORK))
        continue;
      thunks.count = 0;
      rh_shrinker_note(s, list_as_written(s, RH_ROLE_THUNK, &arena, &thunks));
      b = a;
    }
  rh_arena_free(&arena);
}

void rh_shrink_remove_conditions(rh_shrinker *s) {
  remove_ranges(s, RH_ROLE_REQUIREMENTS, list_as_written);
  remove_ranges(s, RH_ROLE_EXPECTATION, list_as_written);
  remove_ranges(s, RH_ROLE_FAULT, list_as_written);
  remove_ranges(s, RH_ROLE_ASSUMPTION, list_as_written);
}

void rh_shrink_remove_declarations(rh_shrinker *s) {
  remove_ranges(s, RH_ROLE_BUFFER, list_as_written);
  remove_ranges(s, RH_ROLE_CLIQUE, list_as_written);
  remove_ranges(s, RH_ROLE_PARAMETER, list_as_written);
}

// Names stay, for they tell people where a thunk came from. Without `init`, `after` or a condition
// that selects something, the scenario would have a second fault, which the first might hide.
static bool is_optional(const rh_part *part) {
  if (part->role == RH_ROLE_OPTION && rh_part_is_condition(part))
    return !strcmp(part->text, "1") || !strcmp(part->text, "true");
  if (part->role == RH_ROLE_OPTION && rh_part_is_under(part, "after"))
    return part->form == RH_LIST && !part->first;
  if (part->role == RH_ROLE_OPTION)
    return !rh_part_is_under(part, "name init");
  if (!part->parent || part->parent->form != RH_LIST)
    return false;
  const bool is_case = part->parent->role == RH_ROLE_EXPECTATION && part->form == RH_MAP;
  return is_case || part->parent->role == RH_ROLE_BRANCHES ||
         rh_part_is_under(part->parent, "in out");
}

void rh_shrink_remove_options(rh_shrinker *s) {
  for (size_t i = 0; i < s->view.parts.count && !rh_shrinker_is_over(s);) {
    const rh_part *part = s->view.parts.items[i];
    bool is_gone = false;
    // Both sides of a call have to leave their clique, or their type, at once.
    if (is_optional(part) && part->form == RH_SCALAR && *part->key) {
      remove_mentions(s, part->key, part->text);
      rh_shrinker_edit(s, part)->is_removed = true;
      is_gone = rh_shrinker_try(s, RH_SAME_WORK);
    }
    if (!is_gone && is_optional(part)) {
      remove_part(s, part);
      is_gone = rh_shrinker_try(s, RH_SAME_WORK);
    }
    i += !is_gone;
  }
}
