#include "shapes/journal_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

rh_status rh_journal_folder_create(rh_path *folder) {
  const char *parent = getenv("TMPDIR");
  parent = parent && *parent == '/' ? parent : "/tmp";
  snprintf(folder->text, sizeof folder->text, "%s/rehearse-XXXXXX", parent);
  return mkdtemp(folder->text) ? RH_OK
                               : RH_FAIL(RH_UNAVAILABLE, "cannot make a temporary folder in %s: %s",
                                         parent, strerror(errno));
}

void rh_journal_folder_remove(const rh_path *folder) {
  rh_remove_folder(AT_FDCWD, folder->text);
}
