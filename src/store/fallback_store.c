#include "store/fallback_store.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"

#define ENDING ".db"

// These two leave the store as it is if they fail, and drop their own error, since the user needs
// the first.
static bool adopt(rh_store *store, rh_store *fallback, rh_status opened, rh_store_writer *write,
                  const void *subject) {
  fallback->labels = store->labels;
  const rh_status status = rh_failed(opened) ? opened : write(fallback, subject);
  if (!rh_failed(status))
    rh_store_take_over(store, fallback);
  rh_store_close(fallback);
  return rh_succeeds(status);
}

static bool switch_to_file(rh_store *store, rh_store_writer *write, const void *subject) {
  const char *folder = getenv("TMPDIR");
  char *path;
  rh_store fallback;
  if (asprintf(&path, "%s/rehearse-XXXXXX" ENDING, folder && *folder ? folder : "/tmp") < 0)
    return false;
  const int file = mkstemps(path, sizeof ENDING - 1);
  if (file >= 0 && close(file) == 0 &&
      adopt(store, &fallback, rh_store_open(&fallback, path, RH_STORE_WRITE), write, subject)) {
    free(store->fallback_path);
    store->path = store->fallback_path = path;
    return true;
  }
  if (file >= 0)
    unlink(path);
  free(path);
  return false;
}

rh_status rh_store_write_or_fall_back(rh_store *store, rh_store_writer *write,
                                      const void *subject) {
  const rh_status status = write(store, subject);
  rh_store fallback;
  if (!rh_failed(status) || !store->listener.fail)
    return status;
  const char *cause = rh_status_message(status);
  rh_status news;
  if (switch_to_file(store, write, subject))
    news = RH_FAIL(RH_UNAVAILABLE,
                   "%s\n  This run and those after it are recorded in %s instead; 'rehearse merge' "
                   "brings them in",
                   cause, store->path);
  else if (adopt(store, &fallback, rh_store_open_memory(&fallback, store->path), write, subject))
    news = RH_FAIL(RH_UNAVAILABLE,
                   "%s\n  $TMPDIR cannot take a database either, so this run and those after it "
                   "are shown, but not recorded",
                   cause);
  else
    return status;
  rh_status_free(status);
  store->listener.fail(store->listener.state, news);
  return RH_OK;
}
