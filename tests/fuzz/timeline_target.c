// A device's packed ops. Whatever they hold, they unpack to rows or count as damage.
#include <zlib.h>

#include "fuzz/target.h"
#include "store/statement.h"

typedef struct input {
  const uint8_t *data;
  size_t size;
} input;

static rh_status replace_timeline(rh_statement *statement, void *state) {
  const input *in = state;
  uLongf size = compressBound(in->size);
  unsigned char *packed = malloc(size);
  insist(packed && compress(packed, &size, in->data, in->size) == Z_OK, "out of memory");
  rh_bind_integer(statement, (int64_t)in->size);
  rh_bind_blob(statement, packed, size);
  free(packed);
  return rh_statement_run(statement);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static rh_store store;
  size_t count = 0;
  if (!store.db)
    insist_ok(rh_store_open_memory(&store, "fuzz.db"));
  insist_ok(rh_with_statement(&store, "REPLACE INTO timelines VALUES ('a', 0, '0', 1, ?, ?)",
                              replace_timeline, &(input){data, size}));
  const rh_status status =
      rh_count_rows(&store, "SELECT * FROM timeline_ops('a')", NULL, NULL, &count);
  insist(rh_failed(status) ? strstr(rh_status_message(status), "damaged") != NULL
                           : count > 0 && count < size,
         "%zu rows", count);
  rh_status_free(status);
  return 0;
}
