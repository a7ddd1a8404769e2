#include "workers/install_paths.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

rh_path rh_program_path(void) {
  rh_path path = {""};
  return readlink("/proc/self/exe", path.text, sizeof path.text - 1) > 0 ? path
                                                                         : (rh_path){"./rehearse"};
}

rh_path rh_beside_program(const char *name) {
  rh_path path = rh_program_path();
  char *file = strrchr(path.text, '/') + 1;
  snprintf(file, (size_t)(path.text + sizeof path.text - file), "%s", name);
  return path;
}

rh_path rh_adapter_folder(void) {
  return rh_beside_program("adapter");
}

rh_path rh_lookalike_folder(void) {
  return rh_beside_program("lookalike");
}
