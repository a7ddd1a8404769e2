#include "runtime/job/program.h"

#include <string.h>

#include "base/suggest.h"

rh_status rh_job_add_program(rh_job *job, const rh_program_spec *spec, rh_program **program) {
  RH_TRY(rh_job_check_open(job));
  const rh_scope names = rh_job_names(job);
  rh_program *added;
  RH_TRY(RH_NEW(job->arena, added, 1));
  *added = (rh_program){
      .job = job,
      .index = (uint32_t)job->programs.count,
      .acquire = spec->acquire,
      .exclusive_lock = spec->exclusive_lock,
      .skip_collectives = spec->skip_collectives,
      .block = {.program = added, .stream = "main"},
      .variable_count = RH_VARIABLE_LOOPS,
  };
  RH_TRY(rh_expression_parse(job->arena, &names, spec->where, &added->where));
  RH_TRY(rh_job_name(job, RH_NAMES_OF_PROGRAMS, spec->name, added, &added->name));
  *program = added;
  return RH_PUSH(job->arena, job->programs, added);
}

rh_block *rh_program_block(rh_program *program) {
  return &program->block;
}

// Whether `later` is `earlier`, or runs after it through any chain.
static rh_status follows(rh_arena *scratch, const rh_program *later, const rh_program *earlier,
                         bool *found) {
  RH_VECTOR(const rh_program *) reached = {0};
  bool *seen;
  RH_TRY(RH_NEW(scratch, seen, later->job->programs.count));
  RH_TRY(RH_PUSH(scratch, reached, later));
  seen[later->index] = true;
  for (size_t next = 0; next < reached.count; next++) {
    const rh_program *program = reached.items[next];
    for (size_t i = 0; i < program->after.count; i++) {
      if (!seen[program->after.items[i]->index])
        RH_TRY(RH_PUSH(scratch, reached, program->after.items[i]));
      seen[program->after.items[i]->index] = true;
    }
  }
  *found = seen[earlier->index];
  return RH_OK;
}

rh_status rh_program_run_after(rh_program *program, const char *earlier) {
  const rh_job *job = program->job;
  RH_TRY(rh_job_check_open(job));
  if (!earlier)
    return RH_FAIL(RH_INVALID_ARGUMENT, "'after' needs the name of a program");
  rh_program *other =
      rh_map_get(&job->by_name, rh_key_of_name(RH_NAMES_OF_PROGRAMS, earlier, strlen(earlier)));
  if (!other) {
    rh_suggester suggester = {.word = earlier};
    for (size_t i = 0; i < job->programs.count; i++)
      rh_suggester_offer(&suggester, job->programs.items[i]->name);
    return RH_FAIL_UNKNOWN(&suggester, "program");
  }
  rh_arena scratch = {0};
  bool is_cycle = other == program;
  // A new link at either end of a chain closes no cycle, so a long chain is not walked for each.
  const rh_status status = program->is_followed && other->after.count
                               ? follows(&scratch, other, program, &is_cycle)
                               : RH_OK;
  rh_arena_free(&scratch);
  RH_TRY(status);
  if (is_cycle)
    return RH_FAIL_AT(
        earlier,
        "'%s' after '%s' makes a cycle in which no program could start; remove one 'after'",
        program->name, earlier);
  other->is_followed = true;
  return RH_PUSH(job->arena, program->after, other);
}

// The number that `name` has in its namespace. A new name gets `next`.
static rh_status number_of(rh_program *program, rh_namespace space, const char *name, size_t next,
                           uint32_t *number) {
  uint32_t *successor;
  RH_TRY(RH_ENSURE(&program->numbers, program->job->arena,
                   rh_key_of_name(space, name, strlen(name)), successor));
  if (*successor == 0)
    *successor = (uint32_t)next + 1;
  *number = *successor - 1;
  return RH_OK;
}

rh_status rh_program_slot(rh_program *program, const rh_clique_def *clique_def, uint32_t *slot) {
  rh_clique_use use = {.clique_def = clique_def};
  if (clique_def->parent)
    RH_TRY(rh_program_slot(program, clique_def->parent, &use.parent_slot));
  RH_TRY(number_of(program, RH_NAMES_OF_CLIQUES, clique_def->name, program->slots.count, slot));
  return *slot < program->slots.count ? RH_OK : RH_PUSH(program->job->arena, program->slots, use);
}

rh_status rh_program_request(rh_program *program, uint32_t slot) {
  rh_clique_use *use = &program->slots.items[slot];
  if (use->is_requested)
    return RH_OK;
  use->is_requested = true;
  if (use->clique_def->parent)
    RH_TRY(rh_program_request(program, use->parent_slot));
  return RH_PUSH(program->job->arena, program->requests, slot);
}

rh_status rh_program_stream(rh_program *program, const char *name, uint32_t *stream) {
  RH_TRY(number_of(program, RH_NAMES_OF_STREAMS, name, program->streams.count, stream));
  if (*stream < program->streams.count)
    return RH_OK;
  const char *copy;
  RH_TRY(rh_arena_copy_string(program->job->arena, name, &copy));
  return RH_PUSH(program->job->arena, program->streams, copy);
}

rh_status rh_program_event(rh_program *program, rh_namespace space, const char *name,
                           uint32_t *event) {
  RH_TRY(number_of(program, space, name, program->event_count, event));
  program->event_count += *event == program->event_count;
  return RH_OK;
}

static rh_key key_of_grouping(const rh_clique_def *clique_def) {
  return (rh_key){clique_def->groups->ranked_fingerprint, clique_def->id};
}

// Notes in `overlapping` each way of grouping that has a clique in common with another.
static rh_status find_overlapping(rh_program *program, rh_arena *scratch, rh_map *overlapping) {
  rh_map first_users = {0};
  for (size_t i = 0; i < program->requests.count; i++) {
    rh_clique_use *use = &program->slots.items[program->requests.items[i]];
    const rh_device_groups *groups = use->clique_def->groups;
    for (uint32_t g = 0; g < groups->count; g++) {
      const rh_key key = rh_key_of(groups->groups[g], use->clique_def->id);
      const rh_clique_use *first = rh_map_get(&first_users, key);
      if (!first) {
        RH_TRY(rh_map_put(&first_users, scratch, key, use));
      } else if (first->clique_def->groups->ranked_fingerprint != groups->ranked_fingerprint) {
        RH_TRY(rh_map_put(overlapping, scratch, key_of_grouping(first->clique_def), use));
        RH_TRY(rh_map_put(overlapping, scratch, key_of_grouping(use->clique_def), use));
      }
    }
  }
  return RH_OK;
}

// A split needs all of the parent's ranks at one point in their order of acquisition. Groups of
// unequal size come at different points, and ranks that share a clique with another definition have
// it already and stay away. Such cliques are created, which needs no one but a group's own ranks.
rh_status rh_program_plan_splits(rh_program *program, rh_arena *scratch) {
  rh_map overlapping = {0};
  RH_TRY(find_overlapping(program, scratch, &overlapping));
  for (size_t i = 0; i < program->slots.count; i++) {
    rh_clique_use *use = &program->slots.items[i];
    use->may_split = use->clique_def->groups->is_even &&
                     !rh_map_get(&overlapping, key_of_grouping(use->clique_def));
  }
  return RH_OK;
}

const rh_clique_use *rh_program_find_clique(const rh_program *program, rh_device_id device,
                                            const rh_clique_key *key) {
  const rh_clique_use *found = NULL;
  for (size_t i = 0; i < program->slots.count && !(found && found->is_requested); i++) {
    const rh_clique_def *clique_def = program->slots.items[i].clique_def;
    if (clique_def->id == key->communication_id &&
        rh_device_groups_find(clique_def->groups, device) == key->devices)
      found = &program->slots.items[i];
  }
  return found;
}

bool rh_program_locks(const rh_program *program, const char *mutex) {
  return rh_map_get(&program->numbers, rh_key_of_name(RH_NAMES_OF_MUTEXES, mutex, strlen(mutex)));
}
