// Every option of every command. Code names an option by its id, so a misspelt one does not
// compile.
#ifndef RH_CLI_OPTIONS_OPTION_IDS_H
#define RH_CLI_OPTIONS_OPTION_IDS_H

#define RH_EACH_OPTION(X)                          \
  X(RH_OPT_AGG_ITERS, "agg_iters")                 \
  X(RH_OPT_ALGORITHM, "algorithm")                 \
  X(RH_OPT_ALLOW_UNPAIRED, "allow-unpaired")       \
  X(RH_OPT_ASSUME, "assume")                       \
  X(RH_OPT_AVERAGE, "average")                     \
  X(RH_OPT_BACKEND, "backend")                     \
  X(RH_OPT_BASH_COMPLETION, "bash-completion")     \
  X(RH_OPT_BEFORE, "before")                       \
  X(RH_OPT_BLOCKING, "blocking")                   \
  X(RH_OPT_BUDGET, "budget")                       \
  X(RH_OPT_CHECK, "check")                         \
  X(RH_OPT_COLLECTIVE, "collective")               \
  X(RH_OPT_CP, "cp")                               \
  X(RH_OPT_CSV, "csv")                             \
  X(RH_OPT_CUDAGRAPH, "cudagraph")                 \
  X(RH_OPT_DATATYPE, "datatype")                   \
  X(RH_OPT_DB, "db")                               \
  X(RH_OPT_DEVICES, "devices")                     \
  X(RH_OPT_EP, "ep")                               \
  X(RH_OPT_FAIL_SLOWER, "fail-slower")             \
  X(RH_OPT_FAILED, "failed")                       \
  X(RH_OPT_FORCE, "force")                         \
  X(RH_OPT_FRAMEWORK, "framework")                 \
  X(RH_OPT_GLOBAL_BATCH, "global-batch")           \
  X(RH_OPT_GPUS_PER_NODE, "gpus-per-node")         \
  X(RH_OPT_GPUS_PER_THREAD, "gpus-per-thread")     \
  X(RH_OPT_HELP, "help")                           \
  X(RH_OPT_ITERS, "iters")                         \
  X(RH_OPT_JOBS, "jobs")                           \
  X(RH_OPT_JSON, "json")                           \
  X(RH_OPT_JUNIT, "junit")                         \
  X(RH_OPT_KEEP, "keep")                           \
  X(RH_OPT_LAST, "last")                           \
  X(RH_OPT_MACHINE, "machine")                     \
  X(RH_OPT_MAN, "man")                             \
  X(RH_OPT_MAX_MEMORY, "max-memory")               \
  X(RH_OPT_MAX_STEPS, "max-steps")                 \
  X(RH_OPT_MAXBYTES, "maxbytes")                   \
  X(RH_OPT_MICRO_BATCH, "micro-batch")             \
  X(RH_OPT_MINBYTES, "minbytes")                   \
  X(RH_OPT_MODEL, "model")                         \
  X(RH_OPT_NGPUS, "ngpus")                         \
  X(RH_OPT_NO_FOLD, "no-fold")                     \
  X(RH_OPT_NO_RACES, "no-races")                   \
  X(RH_OPT_NTHREADS, "nthreads")                   \
  X(RH_OPT_OP, "op")                               \
  X(RH_OPT_OUTPUT, "output")                       \
  X(RH_OPT_OVERLAP, "overlap")                     \
  X(RH_OPT_PP, "pp")                               \
  X(RH_OPT_PRECISION, "precision")                 \
  X(RH_OPT_PROTOCOL, "protocol")                   \
  X(RH_OPT_RECOMPUTE, "recompute")                 \
  X(RH_OPT_RECORD, "record")                       \
  X(RH_OPT_REMOVE, "remove")                       \
  X(RH_OPT_REPEAT, "repeat")                       \
  X(RH_OPT_REPORT_CPUTIME, "report_cputime")       \
  X(RH_OPT_ROOT, "root")                           \
  X(RH_OPT_RUN_CYCLES, "run_cycles")               \
  X(RH_OPT_SCENARIO, "scenario")                   \
  X(RH_OPT_SCHEDULE, "schedule")                   \
  X(RH_OPT_SEED, "seed")                           \
  X(RH_OPT_SEQUENCE, "sequence")                   \
  X(RH_OPT_SEQUENCE_PARALLEL, "sequence-parallel") \
  X(RH_OPT_SET, "set")                             \
  X(RH_OPT_SHARDING, "sharding")                   \
  X(RH_OPT_SHAPES_ONLY, "shapes-only")             \
  X(RH_OPT_SHARE_GPU, "share-gpu")                 \
  X(RH_OPT_SHRINK, "shrink")                       \
  X(RH_OPT_SHRINK_BUDGET, "shrink-budget")         \
  X(RH_OPT_SINCE, "since")                         \
  X(RH_OPT_STEPBYTES, "stepbytes")                 \
  X(RH_OPT_STEPFACTOR, "stepfactor")               \
  X(RH_OPT_STRICT, "strict")                       \
  X(RH_OPT_TAG, "tag")                             \
  X(RH_OPT_TIMEOUT, "timeout")                     \
  X(RH_OPT_TIMING, "timing")                       \
  X(RH_OPT_TOP, "top")                             \
  X(RH_OPT_TP, "tp")                               \
  X(RH_OPT_TRACE, "trace")                         \
  X(RH_OPT_VPP, "vpp")                             \
  X(RH_OPT_WARMUP, "warmup")                       \
  X(RH_OPT_WARMUP_ITERS, "warmup_iters")           \
  X(RH_OPT_YES, "yes")

#define RH_OPTION_ID(id, name) id,
typedef enum rh_option_id {
  RH_NO_OPTION,
  RH_EACH_OPTION(RH_OPTION_ID)
} rh_option_id;

#endif
