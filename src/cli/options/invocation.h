// One call of the program: the options and operands that it was given, its database, and the exit
// status so far.
#ifndef RH_CLI_OPTIONS_INVOCATION_H
#define RH_CLI_OPTIONS_INVOCATION_H

#include "cli/options/option_ids.h"
#include "cli/print/verdict.h"
#include "import/find_files.h"
#include "rehearse/tools/types.h"
#include "store/store.h"

#define RH_DEFAULT_DATABASE "results/rehearse.db"

typedef rh_paths rh_words;

typedef struct rh_given_option {
  rh_option_id id;
  const char *value;
} rh_given_option;

typedef struct rh_invocation {
  rh_arena arena;
  RH_VECTOR(rh_given_option) options;
  rh_words operands;
  rh_words tags;
  bool is_json;
  rh_store store;
  rh_exit exit;
  rh_words failures; // the messages that were reported
} rh_invocation;

// The long name, without its dashes.
const char *rh_option_name(rh_option_id id);

// Returns the last value that was given, "" for a switch, or NULL if the option was not given.
const char *rh_option_value(const rh_invocation *cli, rh_option_id id);

// These leave the value as it is if the option was not given.
rh_status rh_option_whole(const rh_invocation *cli, rh_option_id id, int64_t least, int64_t *value);
rh_status rh_option_between(const rh_invocation *cli, rh_option_id id, uint32_t least,
                            uint32_t most, uint32_t *value);
rh_status rh_option_time(const rh_invocation *cli, rh_option_id id, rh_nanoseconds *time);

// Appends the items of an option that takes commas and may be given several times.
rh_status rh_option_list(rh_invocation *cli, rh_option_id id, rh_words *items);

// Appends the parts of `text` between commas that no parentheses enclose.
rh_status rh_split_at_commas(rh_arena *arena, const char *text, rh_words *parts);

// Puts the option in front of a failure's message.
rh_status rh_option_blame(rh_status status, rh_option_id id, const char *value);

const char *rh_invocation_database(const rh_invocation *cli);

// Gives the database of --db, which may not be open yet, to a library that opens it if it has to.
rh_store *rh_invocation_store(rh_invocation *cli);

// Opens the database of --db, unless it is open.
rh_status rh_invocation_open_store(rh_invocation *cli, rh_store_mode mode);

// Raises the exit status to `exit`, unless it is more severe already.
void rh_invocation_note(rh_invocation *cli, rh_exit exit);

// Prints a failure, notes its exit status and frees it. Accepts RH_OK.
void rh_invocation_report(rh_invocation *cli, rh_status status);

// Prints what a library has to say, and reports its failures.
rh_listener rh_invocation_listener(rh_invocation *cli);

#endif
