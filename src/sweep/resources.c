#include "sweep/resources.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

// The number at this position on the first line that starts with `key`, or else NaN.
static double number_in(const char *path, const char *key, int position) {
  char line[256];
  double number = NAN;
  FILE *file = fopen(path, "re");
  bool is_found = false;
  while (file && !is_found && fgets(line, sizeof line, file))
    is_found = rh_starts_with(line, key);
  for (char *at = line + strlen(key), *end; is_found && position-- >= 0; at = end) {
    number = strtod(at, &end);
    number = end > at && number >= 0 ? number : NAN;
  }
  if (file)
    fclose(file);
  return number;
}

static double limit_in(const char *folder, const char *name, int position) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return number_in(path, "", position);
}

// These know the files of both versions of control groups. fmin passes over a NaN.
static double memory_of_group(const char *folder) {
  return fmin(limit_in(folder, "memory.max", 0), limit_in(folder, "memory.limit_in_bytes", 0));
}

static double cores_of_group(const char *folder) {
  return fmin(limit_in(folder, "cpu.max", 0) / limit_in(folder, "cpu.max", 1),
              limit_in(folder, "cpu.cfs_quota_us", 0) / limit_in(folder, "cpu.cfs_period_us", 0));
}

// Lowers `limit` to that of each control group that holds this process.
static double within_groups(double limit, double (*limit_of)(const char *folder)) {
  static const char root[] = "/sys/fs/cgroup";
  char line[PATH_MAX], folder[sizeof root + PATH_MAX];
  FILE *groups = fopen("/proc/self/cgroup", "re");
  while (groups && fgets(line, sizeof line, groups)) {
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":");
    const char *group = strsep(&rest, "\n");
    if (!group)
      continue;
    snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, group);
    for (; strlen(folder) >= sizeof root - 1; *strrchr(folder, '/') = '\0')
      limit = fmin(limit, limit_of(folder));
  }
  if (groups)
    fclose(groups);
  return limit;
}

uint32_t rh_usable_cores(void) {
  cpu_set_t set;
  const double cores = sched_getaffinity(0, sizeof set, &set) == 0
                           ? CPU_COUNT(&set)
                           : (double)sysconf(_SC_NPROCESSORS_ONLN);
  return (uint32_t)fmax(1, ceil(within_groups(cores, cores_of_group)));
}

uint64_t rh_available_memory(void) {
  const double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  return (uint64_t)within_groups(
      fmin(physical, 1024 * number_in("/proc/meminfo", "MemAvailable:", 0)), memory_of_group);
}

uint64_t rh_own_memory(void) {
  return (uint64_t)fmax(0, 1024 * number_in("/proc/self/status", "RssAnon:", 0));
}
