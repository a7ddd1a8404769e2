#include "workers/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "backends/backends.h"
#include "base/map.h"

static int number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : 0;
}

static rh_status join(rh_mpi_family family, int size, rh_mpi *mpi) {
  rh_mpi started;
  RH_TRY(rh_mpi_family_start(family, &started));
  *mpi = started;
  if (mpi->size != size)
    return RH_FAIL(RH_UNAVAILABLE,
                   "the launcher started %d processes, but MPI sees %d; with srun, add --mpi=pmix "
                   "for Open MPI, or --mpi=pmi2 for MPICH",
                   size, mpi->size);
  return RH_OK;
}

// Without MPI, the first rank can run a virtual backend alone.
static rh_status join_mpirun(rh_mpi_family family, int rank, int size, unsigned needs,
                             rh_mpi *mpi) {
  if (rh_mpi_family_is_built(family) || (needs & RH_IS_REAL && rank == 0))
    return join(family, size, mpi);
  mpi->rank = rank;
  return RH_OK;
}

// The tasks of a step may each have a command of their own, and MPI would wait for them all. So
// they join only for a real backend, and never from a terminal.
static rh_status join_step(int size, unsigned needs, rh_mpi *mpi) {
  if (size <= 1 || !(needs & RH_IS_REAL) || getenv("SLURM_PTY_PORT"))
    return RH_OK;
  const bool has_pmix = getenv("PMIX_RANK");
  if (has_pmix || getenv("PMI_SIZE")) {
    // Either family can be built for either protocol.
    const rh_mpi_family usual = has_pmix ? RH_OPEN_MPI : RH_MPICH;
    const rh_mpi_family other = has_pmix ? RH_MPICH : RH_OPEN_MPI;
    return join(!rh_mpi_family_is_built(usual) && rh_mpi_family_is_built(other) ? other : usual,
                size, mpi);
  }
  if (needs & RH_NEEDS_GPUS && size > number_in("SLURM_STEP_NUM_NODES") &&
      !getenv("SLURM_GPUS_PER_TASK"))
    return RH_FAIL(RH_UNAVAILABLE,
                   "the %d tasks of this step cannot reach each other, and would share GPUs; give "
                   "srun --mpi=pmix for one job, or --gpus-per-task for a job each",
                   size);
  return RH_OK;
}

// In an allocation, a launcher starts its daemons as a step, whose variables stay behind.
static bool is_under_open_mpi(void) {
  return getenv("OMPI_COMM_WORLD_SIZE");
}

static bool is_under_mpich(void) {
  return getenv("PMI_SIZE") && (getenv("MPI_LOCALNRANKS") || !getenv("SLURM_STEP_NUM_TASKS"));
}

rh_status rh_launcher_join(unsigned needs, rh_mpi *mpi) {
  *mpi = (rh_mpi){0};
  if (is_under_open_mpi())
    return join_mpirun(RH_OPEN_MPI, number_in("OMPI_COMM_WORLD_RANK"),
                       number_in("OMPI_COMM_WORLD_SIZE"), needs, mpi);
  if (is_under_mpich())
    return join_mpirun(RH_MPICH, number_in("PMI_RANK"), number_in("PMI_SIZE"), needs, mpi);
  return join_step(number_in("SLURM_STEP_NUM_TASKS"), needs, mpi);
}

bool rh_launcher_has_ranks(void) {
  return is_under_open_mpi() || is_under_mpich();
}

static uint64_t key_of_variables(const char *const *names) {
  uint64_t key = 0;
  for (; *names; names++) {
    const char *value = getenv(*names);
    key = rh_key_of_bytes(value ? value : "", value ? strlen(value) : 0, key).low;
  }
  return key;
}

static uint64_t key_of_open_mpi_job(void) {
  static const char *const names[] = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports",
                                      NULL};
  return getenv(names[0]) ? key_of_variables(names) : 0;
}

// No variable tells one job of MPICH from the next. The proxy that started this rank has the
// launcher's address on its command line, and made the socket PMI_FD.
static uint64_t key_of_mpich_job(void) {
  struct ucred proxy;
  char *word = NULL;
  uint64_t key = 0;
  if (getsockopt(number_in("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &proxy,
                 &(socklen_t){sizeof proxy}) != 0)
    return 0;
  FILE *words = fopen(rh_format("/proc/%d/cmdline", proxy.pid).text, "re");
  bool is_address = false;
  for (size_t size = 0; words && !key && getdelim(&word, &size, '\0', words) > 0;) {
    key = is_address ? rh_key_of_text(word).low : 0;
    is_address = strcmp(word, "--control-port") == 0;
  }
  free(word);
  if (words)
    fclose(words);
  return key;
}

static rh_job_step step_of_ranks(rh_mpi_family family, int rank, int size) {
  if (size <= 1 || rh_mpi_family_is_built(family))
    return (rh_job_step){0};
  const uint64_t key = family == RH_OPEN_MPI ? key_of_open_mpi_job() : key_of_mpich_job();
  return (rh_job_step){key != 0, key + (uint64_t)size, (uint32_t)rank, 1};
}

rh_job_step rh_launcher_step(void) {
  // A requeued job counts its steps anew, and clusters may share a file system.
  static const char *const names[] = {"SLURM_CLUSTER_NAME",   "SLURM_JOB_ID",
                                      "SLURM_RESTART_COUNT",  "SLURM_STEP_ID",
                                      "SLURM_SRUN_COMM_PORT", NULL};
  if (is_under_open_mpi())
    return step_of_ranks(RH_OPEN_MPI, number_in("OMPI_COMM_WORLD_RANK"),
                         number_in("OMPI_COMM_WORLD_SIZE"));
  if (is_under_mpich())
    return step_of_ranks(RH_MPICH, number_in("PMI_RANK"), number_in("PMI_SIZE"));
  return (rh_job_step){number_in("SLURM_STEP_NUM_TASKS") > 1 && getenv("SLURM_PROCID") &&
                           !getenv("SLURM_PTY_PORT"),
                       key_of_variables(names), (uint32_t)number_in("SLURM_PROCID"),
                       (uint32_t)RH_MAX_OF(number_in("SLURM_CPUS_PER_TASK"), 1)};
}
