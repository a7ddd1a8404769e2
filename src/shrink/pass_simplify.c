// The passes that simplify a scenario: they unwrap blocks, inline parameters and evaluate
// expressions.
#include "shrink/expression_table.h"
#include "shrink/shrinker.h"

static void inherit_arguments(rh_tree *draft, const rh_part *arguments, rh_part *inner) {
  const char *stream = rh_part_get_text(arguments, "stream");
  const char *when = rh_part_get_text(arguments, "when");
  const char *own_when = rh_part_get_text(inner, "when");
  if (!stream && strcmp(arguments->key, "async_start") == 0)
    stream = "comm";
  if (stream && !rh_part_get(inner, "stream"))
    rh_part_set_text(rh_tree_add(draft, inner, "stream", RH_SCALAR), stream);
  if (when)
    rh_part_set_text(rh_tree_ensure(draft, inner, "when", RH_SCALAR),
                     own_when ? rh_tree_text(draft, "(%s) && (%s)", when, own_when) : when);
}

static void unwrap_block(rh_shrinker *s, const rh_part *part) {
  const rh_part *thunk = rh_part_within(part, RH_ROLE_THUNK);
  const char *variable = rh_part_get_text(thunk->first, "as");
  rh_part *block = rh_shrinker_edit(s, part);
  if (variable && strcmp(thunk->first->key, "repeat") == 0)
    rh_substitute(&s->draft, block, variable, "0");
  for (rh_part *item = block->first; item; item = item->next)
    inherit_arguments(&s->draft, thunk->first, item->first);
  rh_shrinker_edit(s, thunk)->stand_in = block;
}

// A single program becomes `thunks`.
static void unwrap_program(rh_shrinker *s, const rh_part *program) {
  const char *acquire = rh_part_get_text(program, "acquire");
  rh_part *root = rh_shrinker_edit(s, program->parent->parent);
  rh_shrinker_edit(s, program->parent)->key = "thunks";
  rh_shrinker_edit(s, program)->stand_in = rh_shrinker_edit(s, rh_part_get(program, "thunks"));
  if (acquire)
    rh_part_set_text(rh_tree_ensure(&s->draft, root, "acquire", RH_SCALAR), acquire);
}

void rh_shrink_unwrap_blocks(rh_shrinker *s) {
  for (size_t i = 0; i < s->view.parts.count && !rh_shrinker_is_over(s); i++) {
    const rh_part *part = s->view.parts.items[i];
    if (part->role == RH_ROLE_BLOCK && rh_part_within(part, RH_ROLE_THUNK))
      unwrap_block(s, part);
    else if (part->role == RH_ROLE_PROGRAM && part->parent->first == part->parent->last)
      unwrap_program(s, part);
    rh_shrinker_try(s, RH_SAME_WORK);
  }
}

void rh_shrink_inline_parameters(rh_shrinker *s) {
  for (size_t i = 0; i < s->view.parts.count && !rh_shrinker_is_over(s);) {
    const rh_part *part = s->view.parts.items[i];
    if (part->role == RH_ROLE_PARAMETER) {
      rh_shrinker_edit(s, part)->is_removed = true;
      rh_substitute(&s->draft, rh_shrinker_edit(s, *s->view.parts.items), part->key, part->text);
    }
    i += !rh_shrinker_try(s, RH_SAME_WORK);
  }
}

typedef struct simplifier {
  rh_shrinker *shrinker;
  const rh_part *part;
  int64_t *values;
} simplifier;

static const char *evaluate_term(void *state, rh_token term) {
  const simplifier *f = state;
  const rh_job *job = f->shrinker->best.job;
  if (!strncmp(term.start, "true", term.length) || !strncmp(term.start, "false", term.length) ||
      !rh_tabulate(job, rh_clique_def_around(job, f->part), term, f->values))
    return NULL;
  const char *text =
      rh_table_text(&f->shrinker->view, f->part, f->values, job->assignment.devices->count);
  return text && strlen(text) < term.length ? text : NULL;
}

static bool try_text(rh_shrinker *s, const rh_part *part, const char *text) {
  if (text == part->text)
    return false;
  rh_part_set_text(rh_shrinker_edit(s, part), text);
  return rh_shrinker_try(s, RH_SAME_WORK);
}

// Tries each side of an `&&`, `||` or `?:` alone, and without the parentheses around the whole.
static bool try_fewer_terms(rh_shrinker *s, const rh_part *part) {
  const char *text = part->text;
  const int length = (int)strlen(text);
  if (*text == '(' && text[length - 1] == ')' &&
      try_text(s, part, rh_tree_text(&s->view, "%.*s", length - 2, text + 1)))
    return true;
  for (const char *at = text + rh_term_length(text); *at; at += rh_term_length(at)) {
    const char *rest = at + RH_MAX_OF(strspn(at, " \n&|?:"), 1);
    if (try_text(s, part, rh_tree_text(&s->view, "%.*s", (int)(at - text), text)) ||
        try_text(s, part, rest))
      return true;
    at = rest;
  }
  return false;
}

static bool simplify(simplifier *f) {
  rh_shrinker *s = f->shrinker;
  const rh_part *part = f->part;
  const char *replicas = rh_part_get_text(part, "replicas");
  if (part->role == RH_ROLE_OPTION && replicas && try_text(s, part, replicas))
    return true;
  const bool is_value = rh_part_is_under(part, "init value");
  // What is expected was worked out from these values, and would be wrong for others.
  const bool must_stay = rh_part_within(part, RH_ROLE_EXPECT) ||
                         (is_value && rh_first_finding(s->best.result, RH_FINDING_WRONG_VALUE));
  if (is_value && !must_stay && part->role == RH_ROLE_OPTION && strlen(part->text) != 1 &&
      try_text(s, part, "1"))
    return true;
  if (!rh_part_has_expression(part) || part->role == RH_ROLE_PARAMETER ||
      rh_part_within(part, RH_ROLE_CLIQUE) || strlen(part->text) == 1)
    return false;
  const int name_length = (int)strcspn(part->text, "[");
  if (rh_part_is_slice(part) && part->text[name_length] &&
      try_text(s, part, rh_tree_text(&s->view, "%.*s", name_length, part->text)))
    return true;
  return try_text(s, part, rh_replace_terms(&s->view, part->text, evaluate_term, f)) ||
         (!must_stay && try_fewer_terms(s, part));
}

void rh_shrink_simplify_expressions(rh_shrinker *s) {
  rh_arena arena = {0};
  simplifier f = {.shrinker = s};
  rh_shrinker_note(s, RH_NEW(&arena, f.values, s->best.job->assignment.devices->count));
  for (size_t i = 0; i < s->view.parts.count && !rh_shrinker_is_over(s);) {
    f.part = s->view.parts.items[i];
    i += !simplify(&f);
  }
  rh_arena_free(&arena);
}
