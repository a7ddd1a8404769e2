// The context's contents: interned device lists, and the registries of collectives and backends.
#ifndef RH_RUNTIME_CONTEXT_CONTEXT_H
#define RH_RUNTIME_CONTEXT_CONTEXT_H

#include "base/map.h"
#include "cpu/cpu.h"
#include "rehearse/collectives.h"

typedef struct rh_registration {
  const char *platform;
  const char *name;
  int32_t priority;
  rh_collectives *collectives;
} rh_registration;

struct rh_fold;
struct rh_job;
struct rh_run_mode;
struct rh_run_options;

// What the library's own backends have beyond rh_backend. An outside backend has all of it zero.
typedef struct rh_backend_extension {
  const rh_backend *backend;

  // It has an observer, follows a run mode, and can run a job again to the same end.
  bool is_virtual;
  const struct rh_host_observer *observer;

  // Gives the job of the next `open`, and its run mode and its fold, either of which may be NULL.
  void (*bind_job)(rh_backend *backend, const struct rh_job *job, const struct rh_run_mode *mode,
                   const struct rh_fold *fold);

  // A virtual backend's part in finding a fold.
  rh_status (*color)(const rh_backend *backend, struct rh_fold *fold);

  // Runs a sealed job from start to end with no cluster, or is NULL. After any failure but that of
  // the time limit, the result is to be dropped and the job run on a cluster. The fold may be NULL.
  rh_status (*run_compiled)(rh_backend *backend, const struct rh_job *job,
                            const struct rh_fold *fold, const rh_backend_setup *setup,
                            const struct rh_run_options *options);
} rh_backend_extension;

struct rh_context {
  rh_arena arena;
  rh_map device_lists; // by their ids
  rh_map overlaps;     // by a pair of lists: how many devices they share
  RH_VECTOR(rh_registration) registry;
  RH_VECTOR(rh_backend_extension) extensions;
  rh_collectives stub;
  int64_t run_count;
  rh_cpu *cpu;
  void (*on_progress)(double share); // or NULL

  // Gives the YAML of a machine whose file is XML. It is NULL unless the tools set it, since the
  // core has no XML library.
  rh_status (*machine_from_xml)(rh_arena *arena, const char *path, const char *text, size_t size,
                                const char **yaml);
};

// Says what share of a run is done, by an estimate. It is 0 at the run's start, and if not known.
static inline void rh_context_report_progress(const rh_context *context, double share) {
  if (context->on_progress)
    context->on_progress(share);
}

// A backend adds its extension when it is created, and removes it when it is destroyed.
rh_status rh_registry_add_extension(rh_context *context, rh_backend_extension extension);
void rh_registry_remove_extension(rh_context *context, const rh_backend *backend);
rh_backend_extension rh_registry_extension(const rh_context *context, const rh_backend *backend);

// How many devices two lists without repeats share.
rh_status rh_device_list_overlap(rh_context *context, const rh_device_list *a,
                                 const rh_device_list *b, uint32_t *count);

// The position in `list` of its device with the `index`th smallest id.
static inline uint32_t rh_device_list_position(const rh_device_list *list, uint32_t index) {
  return list->by_id ? list->by_id[index] : index;
}

#endif
