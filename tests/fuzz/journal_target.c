// The look-alike's journal, which a program that overwrites memory can garble.
#include <stdlib.h>

#include "fuzz/target.h"
#include "import/recording/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FILE *file = tmpfile();
  if (!file || fwrite(data, 1, size, file) != size || fseek(file, 0, SEEK_SET) != 0)
    abort();
  rh_arena arena = {0};
  rh_journal journal;
  rh_status_free(rh_journal_read(&arena, file, 4, &journal));
  rh_arena_free(&arena);
  fclose(file);
  return 0;
}
