#include "runtime/context.h"

#include <stdlib.h>

rh_status rh_context_create(rh_context **context) {
  static const rh_collectives_table nothing = {0};
  *context = calloc(1, sizeof **context);
  RH_TRY(rh_allocated(*context));
  (*context)->stub = (rh_collectives){.table = &nothing, .name = "stub"};
  return RH_OK;
}

void rh_context_destroy(rh_context *context) {
  if (context)
    rh_arena_free(&context->arena);
  free(context);
}

rh_run_id rh_context_next_run_id(rh_context *context) {
  return (rh_run_id){context->run_count++};
}

rh_collectives *rh_collectives_stub(rh_context *context) {
  return &context->stub;
}
