#include "import/journal/alignment.h"

#include <stddef.h>

// The edits allowed are a few and a share of the shorter list, up to a limit on the search's cost.
enum {
  FEW_EDITS = 8,
  FORMS_AN_EDIT = 8,
  MOST_EDITS = 1000
};

// After some edits, of which `dropped` skip a column and the others add a form, `reach[edits]
// [dropped]` is the most columns that can have been passed. A path may run past a list's end.
typedef struct search {
  const rh_column_list *columns;
  const rh_form_list *forms;
  size_t *reach[MOST_EDITS + 1];
} search;

static bool came_by_dropping(const search *s, size_t edits, size_t dropped) {
  return dropped == edits ||
         (dropped && s->reach[edits - 1][dropped - 1] >= s->reach[edits - 1][dropped]);
}

static size_t start_of(const search *s, size_t edits, size_t dropped) {
  if (!edits)
    return 0;
  return came_by_dropping(s, edits, dropped) ? s->reach[edits - 1][dropped - 1] + 1
                                             : s->reach[edits - 1][dropped];
}

// Returns whether the path has passed both lists.
static bool extend(search *s, size_t edits, size_t dropped) {
  size_t column = start_of(s, edits, dropped), form = column + edits - 2 * dropped;
  for (; column < s->columns->count && form < s->forms->count &&
         s->columns->items[column].form == s->forms->items[form];
       form++)
    column++;
  s->reach[edits][dropped] = column;
  return column == s->columns->count && form == s->forms->count;
}

// Fills `merged` from its end.
static void trace_back(const search *s, size_t edits, size_t dropped, uint64_t bit,
                       rh_column *merged) {
  for (;; edits--) {
    const size_t start = start_of(s, edits, dropped);
    for (size_t column = s->reach[edits][dropped]; column > start; merged->lists |= bit)
      *--merged = s->columns->items[--column];
    if (!edits)
      return;
    const bool drops = came_by_dropping(s, edits, dropped);
    *--merged = drops ? s->columns->items[start - 1]
                      : (rh_column){s->forms->items[start + edits - 2 * dropped - 1], bit};
    dropped -= drops;
  }
}

static rh_status align(rh_arena *arena, rh_arena *scratch, rh_column_list *columns,
                       const rh_form_list *forms, uint64_t bit, bool *is_aligned) {
  const size_t allowed = FEW_EDITS + RH_MIN_OF(columns->count, forms->count) / FORMS_AN_EDIT;
  search s = {columns, forms};
  for (size_t edits = 0; edits <= RH_MIN_OF(allowed, MOST_EDITS); edits++) {
    RH_TRY(RH_NEW(scratch, s.reach[edits], edits + 1));
    for (size_t dropped = 0; dropped <= edits; dropped++) {
      if (!extend(&s, edits, dropped))
        continue;
      rh_column_list merged = {.count = columns->count + edits - dropped};
      RH_TRY(RH_NEW(arena, merged.items, merged.capacity = merged.count));
      trace_back(&s, edits, dropped, bit, merged.items + merged.count);
      *columns = merged;
      *is_aligned = true;
      return RH_OK;
    }
  }
  return RH_OK;
}

rh_status rh_align_forms(rh_arena *arena, rh_column_list *columns, const rh_form_list *forms,
                         uint64_t bit, bool *is_aligned) {
  rh_arena scratch = {0};
  *is_aligned = false;
  const rh_status status = align(arena, &scratch, columns, forms, bit, is_aligned);
  rh_arena_free(&scratch);
  return status;
}
