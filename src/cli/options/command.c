#include "cli/options/command.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#include "base/suggest.h"

enum {
  MOST_OPTIONS = 48,
  FIRST_OPTION_CODE = 256,
  OPERAND_CODE = 1
};

const rh_option rh_common_options[] = {
    {RH_OPT_DB, "FILE", "the results database (default " RH_DEFAULT_DATABASE ")"},
    {RH_OPT_JSON, NULL, "print one JSON object a line"},
    {RH_OPT_HELP, NULL, "print the command's options", 'h'},
    {0},
};

const rh_option *rh_command_option(const rh_command *command, size_t index) {
  size_t own = 0;
  while (command->options && command->options[own].id)
    own++;
  const rh_option *option =
      index < own ? &command->options[index] : &rh_common_options[index - own];
  return option->id ? option : NULL;
}

static const rh_option *find_option(const rh_command *command, int code) {
  const rh_option *option;
  for (size_t i = 0; code && (option = rh_command_option(command, i)); i++)
    if (code == option->letter || code == FIRST_OPTION_CODE + (int)i)
      return option;
  return NULL;
}

// Fills in getopt_long's table, and returns its string of short options.
static rh_short_string fill_table(const rh_command *command, struct option table[MOST_OPTIONS]) {
  rh_short_string letters = rh_format("%s", command->ends_options_at_operand ? "+" : "-");
  const rh_option *option;
  for (size_t i = 0; (option = rh_command_option(command, i)); i++) {
    assert(i < MOST_OPTIONS);
    table[i] =
        (struct option){rh_option_name(option->id), option->value ? required_argument : no_argument,
                        NULL, FIRST_OPTION_CODE + (int)i};
    if (option->letter)
      letters = rh_format("%s%c%s", letters.text, option->letter, option->value ? ":" : "");
  }
  return letters;
}

static rh_status refuse_option(const rh_command *command, const char *word) {
  const rh_option *option = find_option(command, optopt);
  if (option) {
    return RH_FAIL(RH_INVALID_ARGUMENT, "--%s %s%s", rh_option_name(option->id),
                   option->value ? "needs a value: " : "takes no value",
                   option->value ? option->value : "");
  }
  const rh_short_string given =
      optopt ? rh_format("-%c", optopt) : rh_format("%.*s", (int)strcspn(word, "="), word);
  rh_suggester suggester = {.word = given.text + strspn(given.text, "-")};
  for (size_t i = 0; (option = rh_command_option(command, i)); i++)
    rh_suggester_offer(&suggester, rh_option_name(option->id));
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
  const char *earlier = rh_option_value(cli, option->id);
  if (value && !*value)
    return RH_FAIL(RH_INVALID_ARGUMENT, "--%s is empty; give it a value",
                   rh_option_name(option->id));
  if (value && earlier && strcmp(value, earlier) != 0 && !option->repeats &&
      !strstr(option->value, "..]"))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--%s is given twice, as '%s' and '%s'; it takes one value",
                   rh_option_name(option->id), earlier, value);
  return RH_PUSH(&cli->arena, cli->options, (rh_given_option){option->id, value ? value : ""});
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
  for (size_t i = 0; i < cli->options.count; i++)
    if (cli->options.items[i].id == RH_OPT_TAG)
      RH_TRY(RH_PUSH(&cli->arena, cli->tags, cli->options.items[i].value));
  cli->is_json = rh_option_value(cli, RH_OPT_JSON) != NULL;
  const size_t operands = cli->operands.count;
  if (rh_option_value(cli, RH_OPT_HELP))
    return RH_OK;
  if (operands < command->fewest_operands || operands > command->most_operands)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s takes %s, but was given %zu operand%s; for example: rehearse %s %s",
                   command->name, *command->operands ? command->operands : "only options", operands,
                   rh_plural(operands), command->name, command->example);
  return command->check_options ? command->check_options(cli) : RH_OK;
}
