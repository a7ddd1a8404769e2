#include "cli/command.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#include "base/suggest.h"
#include "cli/options/option_effects.h"
#include "cli/print/output.h"
#include "expression/expression.h"

#define DEFAULT_DATABASE "results/rehearse.db"

enum {
  MOST_OPTIONS = 48,
  FIRST_OPTION_CODE = 256,
  OPERAND_CODE = 1
};

const rh_option rh_common_options[] = {
    {"db", "FILE", "the results database (default " DEFAULT_DATABASE ")"},
    {"json", NULL, "print one JSON object a line"},
    {"help", NULL, "print the command's options", 'h'},
    {0},
};

const rh_option *rh_command_option(const rh_command *command, size_t index) {
  size_t own = 0;
  while (command->options && command->options[own].name)
    own++;
  const rh_option *option =
      index < own ? &command->options[index] : &rh_common_options[index - own];
  return option->name ? option : NULL;
}

static const rh_option *find_option(const rh_command *command, int code) {
  const rh_option *option;
  for (size_t i = 0; code && (option = rh_command_option(command, i)); i++)
    if (code == option->letter || code == FIRST_OPTION_CODE + (int)i)
      return option;
  return NULL;
}

// Returns getopt's letters.
static rh_short_string fill_table(const rh_command *command, struct option table[MOST_OPTIONS]) {
  rh_short_string letters = rh_format("%s", command->ends_options_at_operand ? "+" : "-");
  const rh_option *option;
  for (size_t i = 0; (option = rh_command_option(command, i)); i++) {
    assert(i < MOST_OPTIONS);
    table[i] = (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                               FIRST_OPTION_CODE + (int)i};
    if (option->letter)
      letters = rh_format("%s%c%s", letters.text, option->letter, option->value ? ":" : "");
  }
  return letters;
}

static rh_status refuse_option(const rh_command *command, const char *word) {
  const rh_option *option = find_option(command, optopt);
  if (option) {
    return RH_FAIL(RH_INVALID_ARGUMENT, "--%s %s%s", option->name,
                   option->value ? "needs a value: " : "takes no value",
                   option->value ? option->value : "");
  }
  const rh_short_string given =
      optopt ? rh_format("-%c", optopt) : rh_format("%.*s", (int)strcspn(word, "="), word);
  rh_suggester suggester = {.word = given.text + strspn(given.text, "-")};
  for (size_t i = 0; (option = rh_command_option(command, i)); i++)
    rh_suggester_offer(&suggester, option->name);
  return RH_FAIL(RH_INVALID_ARGUMENT, "%s has no option %s; %s", command->name, given.text,
                 rh_suggester_hint(&suggester).text);
}

// No option's name holds a space, so SQL that starts with a `--` comment is an operand.
static int next_code(int argc, char **argv, const char *letters, const struct option *table) {
  const char *word = optind < argc ? argv[optind] : NULL;
  if (!word || strncmp(word, "--", 2) != 0 || strcspn(word, " \t\r\n") >= strcspn(word, "="))
    return getopt_long(argc, argv, letters, table, NULL);
  optarg = argv[optind++];
  return OPERAND_CODE;
}

static rh_status add_option(rh_invocation *cli, const rh_option *option, const char *value) {
  const char *earlier = rh_option_value(cli, option->name);
  if (value && !*value)
    return RH_FAIL(RH_INVALID_ARGUMENT, "--%s is empty; give it a value", option->name);
  if (value && earlier && strcmp(value, earlier) != 0 && !strstr(option->value, "..]"))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--%s is given twice, as '%s' and '%s'; it takes one value",
                   option->name, earlier, value);
  return RH_PUSH(&cli->arena, cli->options, (rh_given_option){option->name, value ? value : ""});
}

rh_status rh_invocation_parse(rh_invocation *cli, const rh_command *command, int argc,
                              char **argv) {
  struct option table[MOST_OPTIONS + 1] = {{0}};
  const rh_short_string letters = fill_table(command, table);
  opterr = 0;
  for (int code; (code = next_code(argc, argv, letters.text, table)) != -1;) {
    if (code == '?')
      return refuse_option(command, argv[optind - 1]);
    if (code == OPERAND_CODE) {
      RH_TRY(RH_PUSH(&cli->arena, cli->operands, optarg));
      continue;
    }
    RH_TRY(add_option(cli, find_option(command, code), optarg));
  }
  for (int i = optind; i < argc; i++)
    RH_TRY(RH_PUSH(&cli->arena, cli->operands, argv[i]));
  cli->is_json = rh_option_value(cli, "json") != NULL;
  const size_t operands = cli->operands.count;
  if (rh_option_value(cli, "help"))
    return RH_OK;
  if (operands < command->fewest_operands || operands > command->most_operands)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s takes %s, but was given %zu operand%s; for example: rehearse %s %s",
                   command->name, *command->operands ? command->operands : "only options", operands,
                   rh_plural(operands), command->name, command->example);
  return rh_check_option_effects(cli, command);
}

const char *rh_option_value(const rh_invocation *cli, const char *name) {
  for (size_t i = cli->options.count; i-- > 0;)
    if (strcmp(cli->options.items[i].name, name) == 0)
      return cli->options.items[i].value;
  return NULL;
}

rh_status rh_option_blame(rh_status status, const char *name, const char *value) {
  return rh_failed(status) ? RH_PREFIX(status, "--%s %s: ", name, value) : status;
}

rh_status rh_option_whole(const rh_invocation *cli, const char *name, int64_t least,
                          int64_t *value) {
  const char *text = rh_option_value(cli, name);
  return text ? rh_option_blame(rh_read_whole(NULL, text, (rh_span){"it", least, INT64_MAX}, value),
                                name, text)
              : RH_OK;
}

rh_status rh_option_between(const rh_invocation *cli, const char *name, uint32_t least,
                            uint32_t most, uint32_t *value) {
  const char *text = rh_option_value(cli, name);
  int64_t whole = *value;
  if (text)
    RH_TRY(rh_option_blame(rh_read_whole(NULL, text, (rh_span){"it", least, most}, &whole), name,
                           text));
  *value = (uint32_t)whole;
  return RH_OK;
}

// On a command line a bare number is seconds, as for timeout(1).
static rh_status read_time(const char *text, rh_nanoseconds *time) {
  const bool is_bare = !text[strspn(text, "0123456789_.eE+-")];
  RH_TRY(rh_read_time(NULL, rh_format("%s%s", text, is_bare ? "s" : "").text, time));
  return *time ? RH_OK : RH_FAIL(RH_INVALID_ARGUMENT, "it must be more than 0");
}

rh_status rh_option_time(const rh_invocation *cli, const char *name, rh_nanoseconds *time) {
  const char *text = rh_option_value(cli, name);
  return text ? rh_option_blame(read_time(text, time), name, text) : RH_OK;
}

const char *rh_invocation_database(const rh_invocation *cli) {
  const char *path = rh_option_value(cli, "db");
  return path ? path : DEFAULT_DATABASE;
}

static void note_failure(rh_invocation *cli, rh_status status) {
  const char *message = rh_status_message(status);
  rh_invocation_note(cli, status.code == RH_INVALID_ARGUMENT || status.code == RH_NOT_FOUND
                              ? RH_EXIT_BAD_INPUT
                              : RH_EXIT_FAILED);
  if (!rh_failed(rh_arena_keep(&cli->arena, message, &message)))
    rh_status_free(RH_PUSH(&cli->arena, cli->failures, message));
  rh_status_free(status);
}

// The store adds a line of advice.
static void report_trouble(void *cli, rh_status status) {
  rh_print_error("rehearse: ");
  rh_print_message(rh_print_error, rh_status_message(status));
  note_failure(cli, status);
}

rh_status rh_invocation_open_store(rh_invocation *cli, rh_store_mode mode) {
  if (cli->store.db)
    return RH_OK;
  const rh_status status = rh_store_open(&cli->store, rh_invocation_database(cli), mode);
  cli->store.listener = (rh_store_listener){report_trouble, cli};
  if (rh_failed(status))
    rh_store_close(&cli->store);
  else if (cli->store.is_missing)
    rh_print_error("rehearse: nothing is recorded in %s yet\n", cli->store.path);
  return status;
}

rh_exit rh_more_severe_exit(rh_exit a, rh_exit b) {
  static const int weights[] = {[RH_EXIT_INCONCLUSIVE] = 1,
                                [RH_EXIT_UNEXPECTED] = 2,
                                [RH_EXIT_FAILED] = 3,
                                [RH_EXIT_BAD_INPUT] = 4};
  return weights[b] > weights[a] ? b : a;
}

void rh_invocation_note(rh_invocation *cli, rh_exit exit) {
  cli->exit = rh_more_severe_exit(cli->exit, exit);
}

void rh_invocation_report(rh_invocation *cli, rh_status status) {
  if (!rh_failed(status))
    return;
  // A message that starts with its file and line stays as editors expect it.
  const char *message = rh_status_message(status);
  const char *colon = strchr(message, ':');
  const bool has_place = colon && colon[1] >= '1' && colon[1] <= '9';
  rh_print_error("%s%s\n", has_place ? "" : "rehearse: ", message);
  note_failure(cli, status);
}
