// XLA's group texts. A refusal points into the text. Each mode either refuses what is read or
// gives each device at most one group.
#include "fuzz/target.h"
#include "rehearse/rehearse.h"

enum {
  REPLICAS = 4,
  PARTITIONS = 6
};

static uint32_t id_count(const rh_replica_groups *groups) {
  return groups->starts[groups->count];
}

// An iota, or a mesh with no ids of its own, only rearranges 0, 1, 2...
static void check_permutation(const rh_replica_groups *groups) {
  bool *seen = calloc(id_count(groups), sizeof *seen);
  insist(seen, "out of memory");
  for (uint32_t i = 0; i < id_count(groups); i++) {
    const uint32_t id = groups->ids[i];
    insist(id < id_count(groups) && !seen[id], "id %u", id);
    seen[id] = true;
  }
  free(seen);
}

static void check_mode(rh_context *context, const rh_replica_groups *groups, rh_group_mode mode) {
  rh_assignment assignment;
  const rh_device_groups *made;
  insist_ok(rh_assignment_create_like_xla(context, REPLICAS, PARTITIONS, &assignment));
  const rh_status status = rh_device_groups_create(context, &assignment, groups, mode, &made);
  insist(!rh_failed(status) || status.code == RH_INVALID_ARGUMENT, "%s", rh_status_message(status));
  rh_status_free(status);
  for (uint32_t g = 0; !rh_failed(status) && g < made->count; g++)
    for (uint32_t i = 0; i < made->groups[g]->count; i++)
      insist(rh_device_groups_find(made, made->groups[g]->ids[i]) == made->groups[g], "group %u",
             g);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = text_of(data, size);
  rh_context *context;
  rh_replica_groups groups;
  insist_ok(rh_context_create(&context));
  const rh_status status = rh_replica_groups_parse(context, text, &groups);
  if (rh_failed(status)) {
    insist_blames(status, text);
  } else {
    if (text[strspn(text, " \t\r\n")] != '{' && !strstr(text, "device_ids"))
      check_permutation(&groups);
    for (rh_group_mode mode = 0; mode < RH_GROUP_MODE_COUNT; mode++)
      check_mode(context, &groups, mode);
  }
  rh_context_destroy(context);
  free(text);
  return 0;
}
