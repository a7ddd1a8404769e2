// NCCL's logs. The corpus has several ranks in a file, and several files in an input.
#include "fuzz/diagnosing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  insist_on_job(data, size);
  return 0;
}
