#include "runtime/job/thunk.h"

#include "runtime/job/graph.h"

const rh_thunk_info *rh_thunk_get_info(const rh_thunk *thunk) {
  return &thunk->info;
}

size_t rh_thunk_use_count(const rh_thunk *thunk) {
  return thunk->slices.count;
}

rh_buffer_use rh_thunk_use(const rh_thunk *thunk, size_t index) {
  return thunk->slices.items[index].use;
}

rh_scope rh_thunk_names(const rh_thunk *thunk) {
  rh_scope names = rh_job_names(thunk->parent_block->program->job);
  names.loop = thunk->parent_block->loop;
  names.loops_read = thunk->parent_block->graph ? thunk->parent_block->graph->loops_read : NULL;
  if (thunk->clique_def)
    names.variables |= RH_BY_RANK;
  return names;
}

rh_status rh_thunk_use_stream(const rh_thunk *thunk, const char *name, uint32_t *stream) {
  RH_TRY(rh_program_stream(thunk->parent_block->program, name, stream));
  return rh_graph_note_stream(thunk, *stream);
}

rh_status rh_thunk_request_clique(rh_thunk *thunk) {
  RH_TRY(rh_graph_note_clique(thunk));
  return rh_program_request(thunk->parent_block->program, thunk->slot);
}
