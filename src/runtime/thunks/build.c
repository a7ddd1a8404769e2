// Builds thunks from their specs.
#include "base/element.h"
#include "runtime/job/graph.h"
#include "runtime/thunks/classes.h"

enum {
  DEEPEST_BLOCK = RH_MAX_VARIABLES - RH_VARIABLE_LOOPS - 1
};

static rh_status add_slice(rh_thunk *thunk, const char *text, rh_access access) {
  if (!text)
    return RH_OK;
  const rh_job *job = thunk->parent_block->program->job;
  const rh_scope names = rh_thunk_names(thunk);
  rh_slice slice;
  RH_TRY(rh_slice_parse(job, &names, text, access, &slice));
  return RH_PUSH(job->arena, thunk->slices, slice);
}

static rh_status add_slices_of(rh_thunk *thunk, const rh_thunk_spec *spec,
                               const rh_argument *argument) {
  const void *field = (const char *)spec + argument->offset;
  const rh_texts texts =
      argument->type == RH_ARGUMENT_TEXTS ? *(const rh_texts *)field : (rh_texts){field, 1};
  for (size_t i = 0; i < texts.count; i++)
    RH_TRY(add_slice(thunk, texts.items[i], argument->access));
  return RH_OK;
}

static rh_status declare_uses(rh_thunk *thunk, const rh_thunk_spec *spec) {
  for (const rh_argument *argument = thunk->class->arguments; argument->key; argument++)
    if (argument->access)
      RH_TRY(add_slices_of(thunk, spec, argument));
  const char *in = spec->in ? spec->in : spec->buffer;
  const char *out = !spec->out && RH_ARGUMENT_FOR(thunk->class, out) ? in : spec->out;
  RH_TRY(add_slice(thunk, in, RH_READ));
  RH_TRY(add_slice(thunk, out, thunk->class->accumulates ? RH_READ_WRITE : RH_WRITE));
  if (out)
    thunk->out = &thunk->slices.items[thunk->slices.count - 1];
  if (in)
    thunk->in = &thunk->slices.items[thunk->slices.count - (out ? 2 : 1)];
  const rh_slice *typed = out ? thunk->out : thunk->in;
  thunk->type = typed ? typed->buffer->type : RH_U8;
  thunk->is_well_typed =
      (!in || thunk->in->buffer->type == thunk->type) &&
      !((thunk->op == RH_MIN || thunk->op == RH_MAX) && rh_type_is_complex(thunk->type));
  return RH_OK;
}

static bool has_argument(const rh_thunk *thunk, rh_argument_type type) {
  const rh_argument *argument = thunk->class->arguments;
  while (argument->key && argument->type != type)
    argument++;
  return argument->key != NULL;
}

static rh_status place(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_program *program = thunk->parent_block->program;
  if (RH_ARGUMENT_FOR(thunk->class, clique)) {
    RH_TRY(rh_job_find_clique_def(program->job, spec->clique ? spec->clique : "world",
                                  &thunk->clique_def));
    RH_TRY(rh_program_slot(program, thunk->clique_def, &thunk->slot));
    thunk->info.clique = thunk->clique_def->name;
  }
  // An executor takes a frame for the thunk's block even if it is never given one.
  if (has_argument(thunk, RH_ARGUMENT_BLOCK) || has_argument(thunk, RH_ARGUMENT_BRANCHES))
    program->deepest_block = RH_MAX_OF(program->deepest_block, thunk->parent_block->depth + 1);
  thunk->names_stream = spec->stream != NULL;
  thunk->stream_name =
      thunk->class->default_stream ? thunk->class->default_stream : thunk->parent_block->stream;
  if (spec->stream)
    RH_TRY(rh_arena_copy_string(program->job->arena, spec->stream, &thunk->stream_name));
  if (thunk->class->place == RH_ON_STREAM)
    RH_TRY(rh_thunk_use_stream(thunk, thunk->stream_name, &thunk->stream));
  return RH_OK;
}

static rh_status build(rh_thunk *thunk, const rh_thunk_spec *spec) {
  rh_arena *arena = thunk->parent_block->program->job->arena;
  RH_TRY(rh_arena_copy_string(arena, spec->name, &thunk->info.name));
  RH_TRY(rh_arena_copy_string(arena, spec->label, &thunk->info.label));
  thunk->info.source = thunk->parent_block->source;
  if (spec->source)
    RH_TRY(rh_arena_copy_string(arena, spec->source, &thunk->info.source));
  RH_TRY(place(thunk, spec));
  const rh_scope names = rh_thunk_names(thunk);
  RH_TRY(rh_expression_parse(arena, &names, spec->when, &thunk->when));
  RH_TRY(declare_uses(thunk, spec));
  if (thunk->class->prepare)
    RH_TRY(thunk->class->prepare(thunk));
  return thunk->class->initialize ? thunk->class->initialize(thunk, spec) : RH_OK;
}

rh_status rh_block_add(rh_block *block, const rh_thunk_spec *spec, rh_thunk **thunk) {
  rh_job *job = block->program->job;
  RH_TRY(rh_job_check_open(job));
  RH_TRY(rh_thunk_spec_check(spec));
  RH_TRY(rh_graph_check_place(block, spec->kind, rh_thunk_classes[spec->kind]));
  rh_thunk *added;
  RH_TRY(RH_NEW(job->arena, added, 1));
  *added = (rh_thunk){
      .info = {spec->kind, (uint32_t)job->thunks.count, spec->line,
               .program = block->program->name},
      .class = rh_thunk_classes[spec->kind],
      .parent_block = block,
      .op = spec->op,
      .loop = block->loop,
      .graph = block->graph,
  };
  RH_TRY(build(added, spec));
  RH_TRY(RH_PUSH(job->arena, job->thunks, added));
  *(block->last ? &block->last->next : &block->first) = added;
  block->last = added;
  if (thunk)
    *thunk = added;
  return RH_OK;
}

rh_status rh_thunk_add_block(rh_thunk *thunk, rh_block **block) {
  rh_program *program = thunk->parent_block->program;
  RH_TRY(rh_job_check_open(program->job));
  if (!has_argument(thunk, RH_ARGUMENT_BRANCHES) &&
      (thunk->blocks.count || !has_argument(thunk, RH_ARGUMENT_BLOCK)))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s takes no further block", thunk->class->name);
  if (thunk->parent_block->depth == DEEPEST_BLOCK)
    return RH_FAIL(RH_INVALID_ARGUMENT, "thunks are past the nesting limit of %d", DEEPEST_BLOCK);
  RH_TRY(RH_NEW(program->job->arena, *block, 1));
  **block = (rh_block){.program = program,
                       .stream = thunk->stream_name,
                       .loop = thunk->loop,
                       .group = thunk->parent_block->group || thunk->info.kind != RH_THUNK_GROUP
                                    ? thunk->parent_block->group
                                    : thunk,
                       .graph = thunk->graph,
                       .source = thunk->info.source,
                       .depth = thunk->parent_block->depth + 1};
  return RH_PUSH(program->job->arena, thunk->blocks, *block);
}
