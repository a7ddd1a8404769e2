#include "cli/options/invocation.h"

#include "cli/options/advice.h"
#include "cli/print/progress.h"
#include "expression/cursor.h"
#include "expression/expression.h"
#include "store/record.h"

const char *rh_option_name(rh_option_id id) {
#define NAME(id, name) [id] = (name),
  static const char *const names[] = {RH_EACH_OPTION(NAME)};
  return names[id];
}

rh_status rh_split_at_commas(rh_arena *arena, const char *text, rh_words *parts) {
  for (;; text++) {
    rh_skip_spaces(&text);
    const char *start = text;
    for (int depth = 0; *text && (*text != ',' || depth > 0); text++)
      depth += (*text == '(') - (*text == ')');
    const char *end = text;
    while (end > start && end[-1] == ' ')
      end--;
    const char *part = rh_arena_copy_text(arena, start, (size_t)(end - start));
    RH_TRY(rh_allocated(part));
    RH_TRY(RH_PUSH(arena, *parts, part));
    if (!*text)
      return RH_OK;
  }
}

rh_status rh_option_list(rh_invocation *cli, rh_option_id id, rh_words *items) {
  for (size_t i = 0; i < cli->options.count; i++)
    if (cli->options.items[i].id == id)
      RH_TRY(rh_split_at_commas(&cli->arena, cli->options.items[i].value, items));
  return RH_OK;
}

const char *rh_option_value(const rh_invocation *cli, rh_option_id id) {
  for (size_t i = cli->options.count; i-- > 0;)
    if (cli->options.items[i].id == id)
      return cli->options.items[i].value;
  return NULL;
}

rh_status rh_option_blame(rh_status status, rh_option_id id, const char *value) {
  return rh_failed(status) ? RH_PREFIX(status, "--%s %s: ", rh_option_name(id), value) : status;
}

rh_status rh_option_whole(const rh_invocation *cli, rh_option_id id, int64_t least,
                          int64_t *value) {
  const char *text = rh_option_value(cli, id);
  return text ? rh_option_blame(
                    rh_read_whole(NULL, text, (rh_integer_range){"it", least, INT64_MAX}, value),
                    id, text)
              : RH_OK;
}

rh_status rh_option_between(const rh_invocation *cli, rh_option_id id, uint32_t least,
                            uint32_t most, uint32_t *value) {
  const char *text = rh_option_value(cli, id);
  int64_t whole = *value;
  if (text)
    RH_TRY(rh_option_blame(rh_read_whole(NULL, text, (rh_integer_range){"it", least, most}, &whole),
                           id, text));
  *value = (uint32_t)whole;
  return RH_OK;
}

// On a command line a bare number is seconds, as for timeout(1).
static rh_status read_time(const char *text, rh_nanoseconds *time) {
  const bool is_bare = !text[strspn(text, "0123456789_.eE+-")];
  RH_TRY(rh_read_time(NULL, rh_format("%s%s", text, is_bare ? "s" : "").text, time));
  return *time ? RH_OK : RH_FAIL(RH_INVALID_ARGUMENT, "it must be more than 0");
}

rh_status rh_option_time(const rh_invocation *cli, rh_option_id id, rh_nanoseconds *time) {
  const char *text = rh_option_value(cli, id);
  return text ? rh_option_blame(read_time(text, time), id, text) : RH_OK;
}

const char *rh_invocation_database(const rh_invocation *cli) {
  const char *path = rh_option_value(cli, RH_OPT_DB);
  return path ? path : RH_DEFAULT_DATABASE;
}

static void note_failure(rh_invocation *cli, rh_status status) {
  rh_invocation_note(cli, status.code == RH_INVALID_ARGUMENT || status.code == RH_NOT_FOUND
                              ? RH_EXIT_BAD_INPUT
                              : RH_EXIT_FAILED);
  rh_string_builder text = {.arena = &cli->arena};
  const char *message;
  rh_append(&text, "%s%s", rh_status_message(status), rh_advice_for(rh_status_reason(status)));
  if (!rh_failed(rh_string_finish(&text, &message)))
    rh_status_free(RH_PUSH(&cli->arena, cli->failures, message));
  rh_status_free(status);
}

// The message has a second line, which says where the runs go instead.
static void report_fallback(void *cli, rh_status status) {
  rh_print_error("rehearse: ");
  rh_print_message(rh_print_error, rh_status_message(status));
  note_failure(cli, status);
}

rh_store *rh_invocation_store(rh_invocation *cli) {
  if (!cli->store.db)
    cli->store = (rh_store){.path = rh_invocation_database(cli),
                            .listener = {NULL, report_fallback, cli},
                            .labels = {cli->tags.items, cli->tags.count, rh_random_uuid()}};
  return &cli->store;
}

rh_status rh_invocation_open_store(rh_invocation *cli, rh_store_mode mode) {
  if (cli->store.db)
    return RH_OK;
  RH_TRY(rh_store_ensure_open(rh_invocation_store(cli), mode));
  if (cli->store.is_missing)
    rh_print_error("rehearse: nothing is recorded in %s yet\n", cli->store.path);
  return RH_OK;
}

void rh_invocation_note(rh_invocation *cli, rh_exit exit) {
  cli->exit = rh_more_severe_exit(cli->exit, exit);
}

void rh_invocation_report(rh_invocation *cli, rh_status status) {
  if (!rh_failed(status))
    return;
  // A message that starts with its file and line stays as editors expect it.
  rh_print_error("%s%s%s\n",
                 rh_status_position(status).path ? "" : "rehearse: ", rh_status_message(status),
                 rh_advice_for(rh_status_reason(status)));
  note_failure(cli, status);
}

static void print_notice(void *cli, rh_notice kind, const char *text) {
  (void)cli;
  if (kind == RH_NOTICE_PROGRESS)
    rh_progress_show("%s", text);
  else
    rh_print_error("%s%s\n", kind == RH_NOTICE_INPUT ? "" : "rehearse: ", text);
}

static void report_failure(void *cli, rh_status status) {
  rh_invocation_report(cli, status);
}

rh_listener rh_invocation_listener(rh_invocation *cli) {
  return (rh_listener){print_notice, report_failure, cli};
}
