// The pass that removes devices. Those that stay are numbered anew, and all that names them
// follows.
#include "shrink/expression_table.h"
#include "shrink/shrinker.h"

// A removal of the devices from `start` up to `end`, which are flattened ids.
typedef struct cut {
  rh_shrinker *shrinker;
  rh_tree *draft;
  const rh_job *before;
  const rh_job *after;
  uint32_t start;
  uint32_t end;
  uint32_t count; // of those that stay
  // Each device goes on doing what it did. If not, `rank == ranks - 1` stays the last one.
  bool keeps_behaviour;
  const rh_part *part; // whose terms are being replaced
  int64_t *wanted;     // two tables, with room for all the devices of before
  int64_t *found;
} cut;

static uint32_t old_number(const cut *c, uint32_t device) {
  return device < c->start ? device : device + c->end - c->start;
}

// Returns -1 for a device that is removed.
static int64_t new_number(const cut *c, rh_device_id id) {
  const int64_t device = rh_device_list_find(c->before->assignment.devices, id);
  return device < c->start ? device : device < c->end ? -1 : device - (c->end - c->start);
}

static void set_number(const cut *c, rh_part *part, int64_t number) {
  rh_part_set_text(part, rh_tree_text(c->draft, "%lld", (long long)number));
}

static void cut_clique(const cut *c, rh_part *clique) {
  const rh_clique_def *clique_def = NULL;
  rh_status_free(rh_job_find_clique_def(c->before, clique->key, &clique_def));
  rh_part *mode = rh_part_get(clique, "mode");
  if (mode)
    mode->is_removed = true;
  const bool has_options = rh_part_get(clique, "id") || rh_part_get(clique, "split_from");
  rh_part *groups = has_options ? rh_tree_ensure(c->draft, clique, "groups", RH_LIST) : clique;
  rh_part_reset(groups, RH_LIST);
  for (uint32_t g = 0; clique_def && g < clique_def->groups->count; g++) {
    const rh_device_list *members = clique_def->groups->groups[g];
    rh_part *group = NULL;
    for (uint32_t m = 0; m < members->count; m++) {
      const int64_t device = new_number(c, members->ids[m]);
      if (device < 0)
        continue;
      group = group ? group : rh_tree_add(c->draft, groups, "", RH_LIST);
      set_number(c, rh_tree_add(c->draft, group, "", RH_SCALAR), device);
    }
  }
}

static void cut_rows(const cut *c, const rh_part *values) {
  uint32_t device = 0;
  for (rh_part *row = values->first; row; row = row->next, device++)
    row->is_removed = row->form == RH_LIST && device >= c->start && device < c->end;
}

static bool read_constant(const cut *c, const rh_part *part, int64_t *value) {
  return rh_succeeds(rh_read_whole(&c->before->constants, part->text,
                                   (rh_integer_range){"", 0, INT32_MAX}, value));
}

// The place of that rank among those of its group that stay, or -1.
static int64_t new_rank(const cut *c, const rh_device_list *group, int64_t rank) {
  if (!group || rank < 0 || rank >= group->count || new_number(c, group->ids[rank]) < 0)
    return -1;
  if (group == c->before->assignment.devices)
    return new_number(c, group->ids[rank]);
  int64_t place = 0;
  for (int64_t r = 0; r < rank; r++)
    place += new_number(c, group->ids[r]) >= 0;
  return place;
}

// Pairs are the same in all groups, so the first group that stays decides.
static void cut_pairs(const cut *c, const rh_part *pairs) {
  const rh_clique_def *clique_def = rh_clique_def_around(c->before, pairs);
  const rh_device_list *group = NULL;
  for (uint32_t d = 0; !group && d < c->count; d++)
    group = rh_group_of(c->before, clique_def, old_number(c, d));
  for (rh_part *pair = pairs->first; pair; pair = pair->next)
    for (rh_part *end = pair->first; end; end = end->next) {
      int64_t rank;
      rank = read_constant(c, end, &rank) ? new_rank(c, group, rank) : -1;
      pair->is_removed |= rank < 0;
      set_number(c, end, rank);
    }
}

// Edits the lists that must change before the scenario can be read at all.
static void cut_lists(const cut *c, rh_part *part) {
  const uint32_t old_count = c->before->assignment.devices->count;
  const uint32_t share = old_count / c->before->process_count;
  int64_t id;
  if (part->role == RH_ROLE_CLIQUE)
    cut_clique(c, part);
  else if (part->role == RH_ROLE_EXPECTATION ||
           (*part->key && rh_part_is_under(part, "init value equals")))
    cut_rows(c, part);
  else if (*part->key && rh_part_is_under(part, "pairs"))
    cut_pairs(c, part);
  else if (rh_part_is_under(part, "processes"))
    set_number(c, part,
               c->before->process_count -
                   ((c->end / share) - RH_MIN_OF(c->end / share, (c->start + share - 1) / share)));
  else if (rh_part_is_under(part, "device") && read_constant(c, part, &id))
    set_number(c, part, new_number(c, (rh_device_id){(int32_t)id}));
}

static bool tabulate_before(const cut *c, rh_token term) {
  if (!rh_tabulate(c->before, rh_clique_def_around(c->before, c->part), term, c->wanted))
    return false;
  for (uint32_t d = 0; d < c->count; d++)
    c->wanted[d] = c->wanted[old_number(c, d)];
  return true;
}

// The term itself, if it gives what is wanted.
static const char *fit(const cut *c, rh_token term) {
  if (rh_tabulate(c->after, rh_clique_def_around(c->after, c->part), term, c->found) &&
      rh_table_fits(c->wanted, c->found, c->count))
    return rh_tree_text(c->draft, "%.*s", (int)term.length, term.start);
  return rh_table_text(c->draft, c->part, c->wanted, c->count);
}

static const char *keep_behaviour(void *state, rh_token term) {
  return tabulate_before(state, term) ? fit(state, term) : NULL;
}

// A device whose peer is removed may take any other, so that a ring closes again.
static const char *keep_peer(const cut *c, rh_token term) {
  if (!tabulate_before(c, term))
    return NULL;
  const rh_clique_def *before = rh_clique_def_around(c->before, c->part);
  const rh_clique_def *after = rh_clique_def_around(c->after, c->part);
  for (uint32_t d = 0; d < c->count; d++) {
    const rh_device_list *old_group = rh_group_of(c->before, before, old_number(c, d));
    const rh_device_list *group = rh_group_of(c->after, after, d);
    const int64_t rank = c->wanted[d];
    const bool exists = old_group && group && rank >= 0 && rank < old_group->count;
    const int64_t peer = exists ? new_number(c, old_group->ids[rank]) : -1;
    c->wanted[d] = peer >= 0 ? rh_device_list_find(group, (rh_device_id){(int32_t)peer})
                   : rank == -1 && rh_part_is_under(c->part, "to") ? -1
                                                                   : RH_ANY_VALUE;
  }
  return fit(c, term);
}

// The thunk's argument that makes this buffer hold a block for each rank, or NULL.
static const rh_part *find_block_use(const cut *c, const char *buffer) {
  for (size_t i = 0; i < c->draft->parts.count; i++) {
    const rh_part *part = c->draft->parts.items[i];
    if (part->role != RH_ROLE_OPTION || strcmp(part->text, buffer) != 0)
      continue;
    if ((rh_part_is_under(part, "out") &&
         rh_part_is_under(part->parent, "all_gather all_to_all")) ||
        (rh_part_is_under(part, "in") &&
         rh_part_is_under(part->parent, "reduce_scatter all_to_all")))
      return part;
  }
  return NULL;
}

static const char *keep_blocks(const cut *c, const rh_part *use, rh_token term) {
  if (!tabulate_before(c, term))
    return NULL;
  const rh_clique_def *before = rh_clique_def_around(c->before, use);
  const rh_clique_def *after = rh_clique_def_around(c->after, use);
  for (uint32_t d = 0; d < c->count; d++) {
    const rh_device_list *old_group = rh_group_of(c->before, before, old_number(c, d));
    const rh_device_list *group = rh_group_of(c->after, after, d);
    if (old_group && group && c->wanted[d] > 0)
      c->wanted[d] = (c->wanted[d] + old_group->count - 1) / old_group->count * group->count;
  }
  return fit(c, term);
}

static void cut_expression(cut *c, rh_part *part) {
  const rh_token whole = {part->text, strlen(part->text)};
  const bool is_count = part->parent->role == RH_ROLE_BUFFER && rh_part_is_under(part, "count");
  const rh_part *use = is_count ? find_block_use(c, part->parent->key) : NULL;
  const char *text = NULL;
  c->part = part;
  if (use)
    text = keep_blocks(c, use, whole);
  else if (rh_part_is_under(part, "peer root to"))
    text = keep_peer(c, whole);
  else if (c->keeps_behaviour && rh_part_is_under(part, "when where times count init value"))
    text = rh_replace_terms(c->draft, part->text, keep_behaviour, c);
  if (text)
    rh_part_set_text(part, text);
}

static bool try_cut(cut *c) {
  rh_shrinker *s = c->shrinker;
  rh_part *root = rh_shrinker_edit(s, *s->view.parts.items);
  rh_part *devices = rh_tree_ensure(c->draft, root, "devices", RH_SCALAR);
  rh_part *parameter = rh_part_get(rh_part_get(root, "params"), devices->text);
  rh_shrink_candidate skeleton = {0};
  c->before = s->best.job;
  c->count = c->before->assignment.devices->count - (c->end - c->start);
  set_number(c, parameter && !c->keeps_behaviour ? parameter : devices, c->count);
  for (size_t i = 0; i < c->draft->parts.count; i++)
    cut_lists(c, c->draft->parts.items[i]);
  rh_shrinker_build(s, &skeleton);
  c->after = skeleton.job;
  for (size_t i = 0; c->after && i < c->draft->parts.count && !rh_shrinker_is_over(s); i++)
    if (rh_part_has_expression(c->draft->parts.items[i]))
      cut_expression(c, c->draft->parts.items[i]);
  if (!c->after)
    rh_shrinker_discard(s);
  rh_shrink_candidate_free(&skeleton);
  return rh_shrinker_try(s, RH_OTHER_DEVICES);
}

// Gives up once the devices would fall into more than `most_ranges` ranges.
static void remove_ranges(rh_shrinker *s, uint32_t most_ranges) {
  rh_arena arena = {0};
  uint32_t count = s->best.job->assignment.devices->count;
  cut c = {s, &s->draft};
  rh_shrinker_note(s, RH_NEW(&arena, c.wanted, count));
  rh_shrinker_note(s, RH_NEW(&arena, c.found, count));
  for (uint32_t size = (count + 1) / 2; size && count / size <= most_ranges;
       size = size > 8 ? (size + 1) / 2 : size - 1)
    for (c.end = count; c.end && size < count && !rh_shrinker_is_over(s); c.end = c.start) {
      c.start = c.end - RH_MIN_OF(size, c.end);
      c.keeps_behaviour = true;
      if (!try_cut(&c)) {
        c.keeps_behaviour = false;
        try_cut(&c);
      }
      count = s->best.job->assignment.devices->count;
    }
  rh_arena_free(&arena);
}

void rh_shrink_remove_device_blocks(rh_shrinker *s) {
  remove_ranges(s, 4);
}

void rh_shrink_remove_devices(rh_shrinker *s) {
  remove_ranges(s, UINT32_MAX);
}
