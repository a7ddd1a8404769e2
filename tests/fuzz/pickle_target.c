// Flight Recorder dumps, as pickles and as JSON.
#include "fuzz/diagnosing.h"
#include "import/flight_recorder/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // Here no NUL follows the bytes, so that a read past their end is seen.
  rh_arena arena = {0};
  rh_dump_value root;
  is_accepted(rh_pickle_read(&arena, (const char *)data, size, &root), "byte ");
  rh_arena_free(&arena);
  insist_on_job(data, size);
  return 0;
}
