#include "workers/environment.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/tuning_settings.h"

static char *dump(json_t *environment) {
  char *text = json_dumps(environment, 0);
  json_decref(environment);
  return text;
}

static json_t *nccl_settings(void) {
  json_t *settings = json_object();
  for (char **entry = environ; *entry; entry++) {
    const size_t length = strcspn(*entry, "=");
    const rh_short_string name = rh_format("%.*s", (int)length, *entry);
    if ((*entry)[length] && rh_is_tuning_setting(name.text, *entry + length + 1))
      json_object_set_new(settings, name.text, json_string(*entry + length + 1));
  }
  return settings;
}

static json_t *cuda_version(int version) {
  return json_sprintf("%d.%d", version / 1000, version % 1000 / 10);
}

// The runtime tells only which CUDA the driver supports, not its own release.
static json_t *kernel_driver(void) {
  char release[32] = "";
  FILE *file = fopen("/sys/module/nvidia/version", "r");
  const bool is_read = file && fscanf(file, "%31s", release) == 1;
  if (file)
    fclose(file);
  return is_read ? json_string(release) : json_null();
}

char *rh_environment_of_nccl(const rh_nccl_driver *driver) {
  const int nccl = driver->features.nccl_version;
  return dump(json_pack("{s:{s:o, s:o, s:o, s:o, s:o}, s:{s:s, s:i}}", "versions", "driver",
                        kernel_driver(), "driver_cuda", cuda_version(driver->driver_version),
                        "cuda", cuda_version(driver->cuda_version), "nccl",
                        json_sprintf("%d.%d.%d", nccl / 10000, nccl / 100 % 100, nccl % 100),
                        "settings", nccl_settings(), "hardware", "gpu", driver->gpu_name, "gpus",
                        driver->gpu_count));
}

char *rh_environment_of_mpi(const rh_mpi *mpi) {
  rh_short_string library;
  mpi->table->describe_library(library.text, sizeof library.text);
  library.text[strcspn(library.text, ",\n")] = '\0';
  return dump(json_pack("{s:{s:s}, s:{}}", "versions", "mpi", library.text, "hardware"));
}
