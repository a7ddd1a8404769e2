// The look-alike's recording, which a program that overwrites memory can garble.
#include <stdlib.h>

#include "fuzz/target.h"
#include "import/recording/to_result.h"

static rh_status convert(rh_arena *arena, FILE *file, rh_context **context, rh_result **result) {
  rh_recording recording;
  rh_recorded_scenario scenario;
  RH_TRY(rh_recording_read(arena, file, 4, &recording));
  RH_TRY(rh_recording_to_scenario(&recording, &scenario));
  RH_TRY(rh_context_create(context));
  return rh_recording_to_result(&recording, &scenario, *context, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FILE *file = tmpfile();
  if (!file || fwrite(data, 1, size, file) != size || fseek(file, 0, SEEK_SET) != 0)
    abort();
  rh_arena arena = {0};
  rh_context *context = NULL;
  rh_result *result = NULL;
  rh_status_free(convert(&arena, file, &context, &result));
  rh_result_destroy(result);
  rh_context_destroy(context);
  rh_arena_free(&arena);
  fclose(file);
  return 0;
}
