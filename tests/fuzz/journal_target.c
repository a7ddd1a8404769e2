// The journals of a job's ranks, with a form feed between two.
#include "fuzz/target.h"
#include "import/journal/to_scenario.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = text_of(data, size);
  rh_arena arena = {0};
  rh_journal_job job = {{&arena}};
  const char *scenario;
  rh_status status = RH_OK;
  uint32_t rank = 0;
  for (char *rest = text, *journal; !rh_failed(status) && (journal = strsep(&rest, "\f"));) {
    FILE *file = *journal ? fmemopen(journal, strlen(journal), "r") : NULL;
    if (!file)
      continue;
    status = rh_journal_job_add(&job, rank++, file);
    fclose(file);
  }
  if (!rh_failed(status) && rank)
    insist_ok(rh_journal_to_scenario(&job, &scenario));
  rh_status_free(status);
  rh_arena_free(&arena);
  free(text);
  return 0;
}
