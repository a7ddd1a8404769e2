#include "import/journal/programs.h"

#include "import/journal/alignment.h"

enum {
  MOST_OUTLINES = 64, // in a program, one for each bit of a column
  PROGRAMS_TRIED = 8
};

// Classes whose launches differ at most in their sizes.
typedef struct outline {
  rh_form_list forms;
  RH_VECTOR(const rh_journal_class *) classes;
} outline;

typedef struct draft {
  rh_column_list columns;
  RH_VECTOR(const outline *) outlines;
} draft;

typedef struct finder {
  const rh_journal_job *job;
  rh_arena *arena;
  rh_trace *trace;
  rh_map groups; // the trace's, by the job's
  rh_map roles;
  RH_VECTOR(rh_journal_class *) classes;
  RH_VECTOR(outline *) outlines;
  RH_VECTOR(draft *) drafts;
} finder;

static const rh_trace_source source = {"journal", "journal", "journal", "group"};

static rh_status add_group(finder *f, const rh_journal_group *named,
                           rh_journal_programs *programs) {
  rh_trace_group *group;
  uint32_t *role;
  RH_TRY(RH_ENSURE(&f->groups, f->arena, rh_key_of(named, 0), group));
  if (group->members.count)
    return RH_OK;
  RH_TRY(RH_ENSURE(&f->roles, f->arena, rh_key_of(named->description, 0), role));
  *role = *role ? *role : f->roles.count;
  *group = (rh_trace_group){.description = named->description, .role = *role};
  for (size_t i = 0; i < named->members.count; i++) {
    const uint32_t rank = (uint32_t)named->members.items[i].value;
    f->trace->rank_count = RH_MAX_OF(f->trace->rank_count, rank + 1);
    RH_TRY(RH_PUSH(f->arena, group->members, (rh_trace_member){rank}));
  }
  if (named->is_gloo)
    RH_TRY(RH_PUSH(f->arena, programs->gloo_groups, group));
  return RH_PUSH(f->arena, f->trace->groups, group);
}

static rh_status add_to_class(finder *f, rh_map *classes, uint32_t index) {
  const rh_journal_rank *rank = &f->job->ranks.items[index];
  const rh_trace_clique **cliques;
  rh_journal_class *class;
  RH_TRY(RH_NEW(f->arena, cliques, rank->group_count));
  for (size_t i = 0; i < rank->group_count; i++) {
    const rh_trace_group *group = rh_map_get(&f->groups, rh_key_of(rank->groups[i].group, 0));
    cliques[i] = group->clique;
  }
  RH_TRY(RH_ENSURE(
      classes, f->arena,
      rh_key_of_bytes(cliques, rank->group_count * sizeof *cliques, (uintptr_t)rank->launches),
      class));
  if (!class->ranks.count) {
    *class = (rh_journal_class){rank->launches, cliques};
    RH_TRY(RH_PUSH(f->arena, f->classes, class));
  }
  return RH_PUSH(f->arena, class->ranks, (rh_device_id){(int32_t)index});
}

// Launches of one form can be one thunk, with expressions for their sizes.
static uint64_t form_of(const rh_journal_class *class, const rh_journal_op *op) {
  uint64_t form = 0;
  for (; op; op = op->next) {
    rh_journal_op bare = *op;
    bare.group = op->group ? class->cliques[op->group - 1]->id : 0;
    bare.next = NULL;
    memset(bare.sizes, 0, (op->uses ? 0 : RH_SIZE_CAUSAL) * sizeof *bare.sizes);
    form = rh_key_of_bytes(&bare, sizeof bare, form).low;
  }
  return form;
}

static rh_status add_to_outline(finder *f, rh_map *outlines, const rh_journal_class *class,
                                rh_form_list *forms) {
  outline *found;
  forms->count = 0;
  for (size_t i = 0; i < class->launches->count; i++)
    RH_TRY(RH_PUSH(f->arena, *forms, form_of(class, class->launches->items[i])));
  RH_TRY(RH_ENSURE(outlines, f->arena,
                   rh_key_of_bytes(forms->items, forms->count * sizeof *forms->items, 0), found));
  if (!found->classes.count) {
    found->forms = *forms;
    *forms = (rh_form_list){0};
    RH_TRY(RH_PUSH(f->arena, f->outlines, found));
  }
  return RH_PUSH(f->arena, found->classes, class);
}

static rh_status add_to_draft(finder *f, const outline *added) {
  bool is_aligned = false;
  draft *d = NULL;
  for (size_t tried = 0; !is_aligned && tried < RH_MIN_OF(f->drafts.count, PROGRAMS_TRIED);) {
    d = f->drafts.items[f->drafts.count - ++tried];
    if (d->outlines.count < MOST_OUTLINES)
      RH_TRY(rh_align_forms(f->arena, &d->columns, &added->forms, (uint64_t)1 << d->outlines.count,
                            &is_aligned));
  }
  if (!is_aligned) {
    RH_TRY(RH_NEW(f->arena, d, 1));
    RH_TRY(RH_PUSH(f->arena, f->drafts, d));
    for (size_t i = 0; i < added->forms.count; i++)
      RH_TRY(RH_PUSH(f->arena, d->columns, (rh_column){added->forms.items[i], 1}));
  }
  return RH_PUSH(f->arena, d->outlines, added);
}

static rh_status finish_draft(finder *f, const draft *d, rh_journal_program *program) {
  size_t passed[MOST_OUTLINES] = {0};
  rh_map leaves = {0};
  const rh_journal_op **launches = NULL;
  for (size_t o = 0; o < d->outlines.count; o++)
    for (size_t i = 0; i < d->outlines.items[o]->classes.count; i++)
      RH_TRY(RH_PUSH(f->arena, program->classes, d->outlines.items[o]->classes.items[i]));
  for (size_t c = 0; c < d->columns.count; c++) {
    rh_loop_node *leaf;
    size_t at = 0;
    if (!launches)
      RH_TRY(RH_NEW(f->arena, launches, program->classes.count));
    for (size_t o = 0; o < d->outlines.count; o++) {
      const bool is_present = d->columns.items[c].lists >> o & 1;
      for (size_t i = 0; i < d->outlines.items[o]->classes.count; i++, at++)
        launches[at] = is_present ? program->classes.items[at]->launches->items[passed[o]] : NULL;
      passed[o] += is_present;
    }
    RH_TRY(RH_ENSURE(&leaves, f->arena, rh_key_of_bytes(launches, at * sizeof *launches, 0), leaf));
    if (!leaf->leaf) {
      leaf->leaf = launches;
      launches = NULL;
    }
    RH_TRY(RH_PUSH(f->arena, program->nodes, leaf));
  }
  return rh_reroll_loops(&(rh_loop_reroller){f->arena}, &program->nodes);
}

rh_status rh_journal_find_programs(const rh_journal_job *job, rh_journal_programs *programs) {
  finder f = {job, job->names.arena, &programs->trace};
  rh_map classes = {0}, outlines = {0};
  rh_form_list forms = {0};
  *programs = (rh_journal_programs){{f.arena, &source, (uint32_t)job->ranks.count}};
  for (size_t r = 0; r < job->ranks.count; r++)
    for (size_t g = 0; g < job->ranks.items[r].group_count; g++)
      RH_TRY(add_group(&f, job->ranks.items[r].groups[g].group, programs));
  RH_TRY(rh_trace_find_cliques(f.trace));
  for (uint32_t r = 0; r < job->ranks.count; r++)
    if (job->ranks.items[r].launches && job->ranks.items[r].launches->count)
      RH_TRY(add_to_class(&f, &classes, r));
  for (size_t i = 0; i < f.classes.count; i++)
    RH_TRY(add_to_outline(&f, &outlines, f.classes.items[i], &forms));
  for (size_t i = 0; i < f.outlines.count; i++)
    RH_TRY(add_to_draft(&f, f.outlines.items[i]));
  for (size_t i = 0; i < f.drafts.count; i++) {
    rh_journal_program *program;
    RH_TRY(RH_NEW(f.arena, program, 1));
    RH_TRY(finish_draft(&f, f.drafts.items[i], program));
    RH_TRY(RH_PUSH(f.arena, programs->all, program));
  }
  return RH_OK;
}
