// Stands in for libFuzzer's main: gives a target each file that is named, once.
#include <sys/stat.h>

#include "fuzz/target.h"

static void replay(const char *path) {
  struct stat about;
  FILE *file = fopen(path, "rb");
  insist(file && fstat(fileno(file), &about) == 0, "cannot open %s", path);
  const size_t size = (size_t)about.st_size;
  // No byte is spare, so that AddressSanitizer sees a read past the end.
  uint8_t *data = malloc(RH_MAX_OF(size, 1));
  insist(data && fread(data, 1, size, file) == size, "cannot read %s", path);
  fclose(file);
  fprintf(stderr, "%s\n", path);
  LLVMFuzzerTestOneInput(data, size);
  free(data);
}

int main(int count, char **arguments) {
  insist(count > 1, "name the files to replay");
  for (int i = 1; i < count; i++)
    replay(arguments[i]);
  return 0;
}
