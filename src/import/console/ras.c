#include "import/console/ras.h"

rh_short_string rh_ras_group(const char *hash) {
  return rh_format("communicator %s", hash + strspn(hash, "0x"));
}

rh_status rh_ras_place(rh_arena *arena, rh_map *ranks, const char *device, rh_fact *fact) {
  const rh_key host = rh_key_of_bytes(fact->host, strlen(fact->host), fact->process);
  const rh_key key = rh_key_of_bytes(device, strlen(device), host.low);
  uint32_t *rank = rh_map_get(ranks, key);
  if (!rank && fact->is_world) {
    RH_TRY(RH_ENSURE(ranks, arena, key, rank));
    *rank = fact->position;
  }
  fact->rank = rank ? *rank : RH_NONE;
  fact->is_world &= fact->rank == fact->position;
  return RH_OK;
}

void rh_ras_set_error(rh_fact *fact, const char *error, rh_short_string *text) {
  *text = rh_format("%s reports: %s", fact->group, error);
  fact->kind = RH_FACT_FAILED;
  fact->text = text->text;
  fact->error = strcasestr(error, "remote")    ? RH_ERROR_SECONDARY
                : strcasestr(error, "system")  ? RH_ERROR_SYSTEM
                : strcasestr(error, "invalid") ? RH_ERROR_USAGE
                                               : RH_ERROR_OTHER;
}

void rh_ras_set_status(rh_fact *fact, const char *status, rh_short_string *text) {
  *text =
      rh_format("ncclras gives rank %u of %s the status %s", fact->position, fact->group, status);
  fact->kind = RH_FACT_WARNED;
  fact->text = text->text;
}
