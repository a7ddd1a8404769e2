// A command, and what it is called with. Each has a file of its own.
#ifndef RH_CLI_COMMAND_H
#define RH_CLI_COMMAND_H

#include "base/arena.h"
#include "rehearse/types.h"
#include "store/store.h"

typedef enum rh_exit {
  RH_EXIT_AS_EXPECTED = 0,
  RH_EXIT_UNEXPECTED = 1,
  RH_EXIT_BAD_INPUT = 2,
  RH_EXIT_INCONCLUSIVE = 3,
  RH_EXIT_FAILED = 4,
} rh_exit;

typedef struct rh_option {
  const char *name;
  // Its placeholder in the help; NULL for a switch. One with "..]" marks a list, which may be given
  // again; its reader must then take every value.
  const char *value;
  const char *help;
  char letter; // its short form, or 0
} rh_option;

// clang-format off
#define RH_TAG_OPTION {"tag", "NAME", "label what is recorded, for compare and show"}
// clang-format on

typedef RH_VECTOR(const char *) rh_words;

typedef struct rh_given_option {
  const char *name;
  const char *value;
} rh_given_option;

typedef struct rh_invocation {
  rh_arena arena;
  RH_VECTOR(rh_given_option) options;
  rh_words operands;
  bool is_json;
  bool has_written_schedule;
  rh_store store;
  rh_exit exit;
  rh_words failures; // the messages that were reported
} rh_invocation;

typedef struct rh_command {
  const char *name;
  const char *operands;
  size_t fewest_operands;
  size_t most_operands;
  const char *summary;
  const char *example;
  const rh_option *options; // its own, up to one with no name
  bool ends_options_at_operand;
  rh_status (*run)(rh_invocation *cli);
} rh_command;

extern const rh_command rh_run_command, rh_check_command, rh_compare_command, rh_runs_command,
    rh_show_command, rh_query_command, rh_merge_command, rh_exec_command, rh_bench_command,
    rh_import_command, rh_calibrate_command, rh_diagnose_command, rh_report_command;

// Fills in the options and operands. `argv[0]` is the command's name.
rh_status rh_invocation_parse(rh_invocation *cli, const rh_command *command, int argc, char **argv);

// Up to one with no name.
extern const rh_option rh_common_options[];

// Its own and then the common ones. NULL after the last.
const rh_option *rh_command_option(const rh_command *command, size_t index);

// The value given for it, or the last of a list; "" for a switch, or NULL.
const char *rh_option_value(const rh_invocation *cli, const char *name);

// These leave the value as it is if the option was not given.
rh_status rh_option_whole(const rh_invocation *cli, const char *name, int64_t least,
                          int64_t *value);
rh_status rh_option_between(const rh_invocation *cli, const char *name, uint32_t least,
                            uint32_t most, uint32_t *value);
rh_status rh_option_time(const rh_invocation *cli, const char *name, rh_nanoseconds *time);

// Puts the option in front of a failure's message.
rh_status rh_option_blame(rh_status status, const char *name, const char *value);

const char *rh_invocation_database(const rh_invocation *cli);

// Opens the database of --db, unless it is open.
rh_status rh_invocation_open_store(rh_invocation *cli, rh_store_mode mode);

// The status that matters more.
rh_exit rh_more_severe_exit(rh_exit a, rh_exit b);

// Keeps the gravest.
void rh_invocation_note(rh_invocation *cli, rh_exit exit);

// Tells the user of a failure, notes its exit status and frees it. Accepts RH_OK.
void rh_invocation_report(rh_invocation *cli, rh_status status);

#endif
