// PyTorch's watchdog. tests/diagnose/console_test.c checks the corpus's verdicts.
#include "fuzz/diagnosing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  insist_on_job(data, size);
  return 0;
}
