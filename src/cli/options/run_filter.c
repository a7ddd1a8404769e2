#include "cli/options/run_filter.h"

static rh_status read_date(rh_invocation *cli, rh_option_id id, const char **date) {
  const char *text = rh_option_value(cli, id);
  rh_short_string read;
  if (!text)
    return RH_OK;
  RH_TRY(rh_option_blame(rh_read_date(&cli->store, text, &read), id, text));
  return rh_arena_copy_string(&cli->arena, read.text, date);
}

rh_status rh_run_filter_read(rh_invocation *cli, rh_run_filter *filter) {
  *filter = (rh_run_filter){.tag = rh_option_value(cli, RH_OPT_TAG),
                            .scenario = rh_option_value(cli, RH_OPT_SCENARIO),
                            .backend = rh_option_value(cli, RH_OPT_BACKEND),
                            .only_unpassed = rh_option_value(cli, RH_OPT_FAILED)};
  RH_TRY(rh_option_whole(cli, RH_OPT_LAST, 1, &filter->last));
  RH_TRY(rh_option_whole(cli, RH_OPT_KEEP, 0, &filter->spared));
  RH_TRY(read_date(cli, RH_OPT_SINCE, &filter->since));
  return read_date(cli, RH_OPT_BEFORE, &filter->before);
}
