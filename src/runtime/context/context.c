#include "runtime/context/context.h"

#include <stdlib.h>

rh_status rh_context_create(rh_context **context) {
  static const rh_collectives_table nothing = {0};
  rh_cpu_options options;
  rh_cpu *cpu;
  *context = NULL;
  RH_TRY(rh_cpu_options_from_environment(&options));
  RH_TRY(rh_cpu_create(options, &cpu));
  *context = malloc(sizeof **context);
  if (!*context) {
    rh_cpu_destroy(cpu);
    return RH_OUT_OF_MEMORY;
  }
  **context = (rh_context){.stub = {.table = &nothing, .name = "stub"}, .cpu = cpu};
  return RH_OK;
}

void rh_context_destroy(rh_context *context) {
  if (!context)
    return;
  rh_cpu_destroy(context->cpu);
  rh_arena_free(&context->arena);
  free(context);
}

rh_run_id rh_context_next_run_id(rh_context *context) {
  return (rh_run_id){context->run_count++};
}

rh_collectives *rh_collectives_stub(rh_context *context) {
  return &context->stub;
}
