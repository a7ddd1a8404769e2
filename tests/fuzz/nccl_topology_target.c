// NCCL's topology is refused with its file, or gives a machine that loads.
#include "fuzz/importing.h"
#include "import/nccl_topology/machine.h"
#include "sim/machine/machine.h"

static void insist_is_machine(const rh_topology_machine *converted) {
  rh_context *context;
  rh_document document = {0};
  const rh_machine *machine;
  insist_ok(rh_context_create(&context));
  insist_ok(rh_document_parse(&document, "machine", converted->file, strlen(converted->file)));
  insist_ok(rh_machine_read(context, &document, document.root, NULL, &machine));
  insist(machine->gpus_per_node == converted->gpus, "%s", converted->file);
  rh_arena_free(&document.arena);
  rh_context_destroy(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_arena arena = {0};
  rh_topology_machine converted;
  if (is_accepted(rh_topology_to_machine(&arena, "topo.xml", (const char *)data, size, &converted),
                  "topo.xml:"))
    insist_is_machine(&converted);
  rh_arena_free(&arena);
  return 0;
}
