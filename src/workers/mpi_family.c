#include "workers/mpi_family.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static const struct family {
  const char *name;
  const char *module;
  const char *packages;     // Debian's
  const char *mark;         // a program that only this family has, in its launcher's folder
  const char *launchers[2]; // Debian gives the plain name to either family
  const char *options[12];  // the count of ranks follows the last
} families[] = {
    [RH_OPEN_MPI] = {"Open MPI",
                     "rehearse-openmpi.so",
                     "openmpi-bin and libopenmpi-dev",
                     "ompi_info",
                     {"mpirun.openmpi", "mpirun"},
                     {"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host",
                      "localhost", "-n"}},
    [RH_MPICH] = {"MPICH",
                  "rehearse-mpich.so",
                  "mpich and libmpich-dev",
                  "mpiexec.hydra",
                  {"mpiexec.hydra"},
                  {"-launcher", "fork", "-hosts", "localhost", "-n"}},
};

bool rh_mpi_family_is_built(rh_mpi_family family) {
  return access(rh_beside_program(families[family].module).text, F_OK) == 0;
}

rh_status rh_mpi_family_start(rh_mpi_family family, rh_mpi *mpi) {
  const struct family *f = &families[family];
  if (!rh_mpi_family_is_built(family))
    return RH_FAIL(RH_UNAVAILABLE,
                   "the launcher needs %s, which this build lacks; install %s, and build again",
                   f->name, f->packages);
  RH_TRY(rh_mpi_load(rh_beside_program(f->module).text, mpi));
  return rh_mpi_start(mpi);
}

static bool has_program(const char *folder, size_t length, const char *name, rh_path *path) {
  snprintf(path->text, sizeof path->text, "%.*s/%s", (int)length, folder, name);
  return access(path->text, X_OK) == 0;
}

static bool find_launcher(const struct family *f, rh_path *path) {
  const char *folder = getenv("PATH");
  for (size_t length; folder && *folder; folder += length + (folder[length] == ':')) {
    length = strcspn(folder, ":");
    if (!has_program(folder, length, f->mark, path))
      continue;
    for (size_t i = 0; i < RH_LENGTH(f->launchers) && f->launchers[i]; i++)
      if (has_program(folder, length, f->launchers[i], path))
        return true;
  }
  return false;
}

static rh_status add_word(rh_arena *arena, rh_command_line *words, const char *word,
                          size_t length) {
  const char *copy = rh_arena_copy_text(arena, word, length);
  RH_TRY(rh_allocated(copy));
  return RH_PUSH(arena, *words, copy);
}

// A launcher that saw an allocation would start daemons on its other nodes, and ranks that saw an
// outer launcher would try to join its job.
static rh_status hide_outer_job(rh_arena *arena, rh_command_line *words) {
  static const char *const prefixes[] = {"SLURM", "PBS_", "LSB_", "PE_HOSTFILE", "PMI_", "PMIX_"};
  for (char **entry = environ; *entry; entry++)
    for (size_t i = 0; i < RH_LENGTH(prefixes); i++)
      if (rh_starts_with(*entry, prefixes[i]) && !rh_starts_with(*entry, "PMIX_MCA_")) {
        RH_TRY(RH_PUSH(arena, *words, "-u"));
        RH_TRY(add_word(arena, words, *entry, strcspn(*entry, "=")));
      }
  return RH_OK;
}

static rh_status add_command(rh_arena *arena, const struct family *f, const char *launcher,
                             uint32_t count, rh_command_line *words) {
  // The ranks share memory and need no network, and there is no reason to wait for those that the
  // supervisor has killed. The user's own settings take precedence.
  static const char *const settings[][2] = {
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_btl", "self,vader"},
      {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
      {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
      {"OMPI_MCA_orte_execute_quiet", "1"},
  };
  for (size_t i = 0; i < RH_LENGTH(settings); i++)
    setenv(settings[i][0], settings[i][1], 0);
  RH_TRY(RH_PUSH(arena, *words, "/usr/bin/env"));
  RH_TRY(hide_outer_job(arena, words));
  RH_TRY(add_word(arena, words, launcher, strlen(launcher)));
  for (const char *const *option = f->options; *option; option++)
    RH_TRY(RH_PUSH(arena, *words, *option));
  const rh_short_string ranks = rh_format("%u", count);
  return add_word(arena, words, ranks.text, strlen(ranks.text));
}

rh_status rh_mpi_local_command(rh_arena *arena, uint32_t count, rh_command_line *words,
                               rh_mpi_family *family) {
  const struct family *built = NULL;
  for (*family = 0; *family < RH_MPI_FAMILY_COUNT; ++*family) {
    const struct family *f = &families[*family];
    rh_path launcher;
    if (!rh_mpi_family_is_built(*family))
      continue;
    if (find_launcher(f, &launcher))
      return add_command(arena, f, launcher.text, count, words);
    built = built ? built : f;
  }
  if (built)
    return RH_FAIL(RH_UNAVAILABLE, "cannot start mpirun: that of %s is not on the PATH",
                   built->name);
  return RH_FAIL(RH_UNAVAILABLE, "this build has no MPI; install %s, and build again",
                 families[RH_OPEN_MPI].packages);
}
