// The limits past which a YAML file is refused, so that a small file cannot exhaust memory or time.
#ifndef RH_YAML_LIMITS_H
#define RH_YAML_LIMITS_H

#include "rehearse/status.h"

enum {
  RH_LARGEST_FILE = 256 << 20,
  RH_DEEPEST_NESTING = 128,
  RH_MOST_NODES = 10000000,
  RH_MOST_DIRECTIVES = 1000
};

static inline rh_status rh_check_file_size(const char *path, size_t size) {
  if (size > RH_LARGEST_FILE)
    return RH_FAIL_IN_FILE(path, 1, 1,
                           "the file is past the size limit of 256 MiB; use 'repeat' and "
                           "expressions in place of long lists");
  return RH_OK;
}

#endif
