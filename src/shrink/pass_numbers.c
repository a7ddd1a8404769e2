// The pass that lowers numbers: parameters, loop counts, sizes, and what conditions compare with.
#include "expression/literal.h"
#include "runtime/job/job.h"
#include "shrink/expression_tokens.h"
#include "shrink/shrinker.h"

// Numbers that depend on each other can only come down together.
typedef enum number_group {
  EQUALS,     // anywhere, and its multiples: the 512 of `devices` and of `% 512`
  NEIGHBOURS, // `times: 1000` and `step < 999`
  MULTIPLES,  // `count: 1024` and `x[0:512]`
  ALONE,
  NUMBER_GROUP_COUNT,
} number_group;

typedef enum number_use {
  ITERATIONS = 1,
  SIZES = 2,
  OTHER = 4,
} number_use;

typedef struct reduction {
  rh_shrinker *shrinker;
  size_t part;  // with `place`, the number that is being lowered
  size_t place; // among the numbers of that part
  int64_t from;
  int64_t to;
  number_group number_group;
  const rh_part *scanned; // these two are the state of a scan
  size_t seen;
} reduction;

// What a `while` counts down is a loop count too.
static bool affects_control_flow(const rh_job *job, const rh_part *part) {
  const rh_part *entry = rh_part_within(part, RH_ROLE_BUFFER);
  const rh_buffer *buffer = NULL;
  if (entry && rh_part_is_under(part, "init"))
    rh_status_free(rh_job_find_buffer(job, entry->key, strlen(entry->key), &buffer));
  return buffer && buffer->affects_control_flow;
}

// The uses of the numbers in a part, or 0 if they must not change.
static unsigned uses_of(const rh_shrinker *s, const rh_part *part) {
  if (!rh_part_has_expression(part) || rh_part_within(part, RH_ROLE_EXPECT))
    return 0;
  if (part->role == RH_ROLE_PARAMETER)
    return ITERATIONS | SIZES;
  if (rh_part_is_condition(part) || rh_part_is_under(part, "times launch_queue") ||
      affects_control_flow(s->best.job, part))
    return ITERATIONS;
  if (rh_part_is_slice(part) || rh_part_is_under(part, "count send_buffering"))
    return SIZES;
  return rh_part_is_under(part, "devices replicas partitions processes peer root to") ? OTHER : 0;
}

// -1 for a name, a fraction or a time.
static int64_t value_of(rh_token word) {
  rh_number number = {0};
  const char *at = word.start;
  if (*at < '0' || *at > '9' || at[word.length - 1] == 's')
    return -1;
  return rh_succeeds(rh_literal_read(&at, &number)) && rh_number_make_whole(&number)
             ? RH_MAX_OF(number.integer, -1)
             : -1;
}

static const char *find_number(void *state, rh_token word) {
  reduction *l = state;
  if (value_of(word) >= 0 && l->seen++ == l->place)
    l->from = value_of(word);
  return NULL;
}

static const char *lower_word(void *state, rh_token word) {
  reduction *l = state;
  int64_t value = value_of(word);
  if (value < 0)
    return NULL;
  const bool leads = l->seen++ == l->place && l->scanned->index == l->part;
  if (leads || (l->number_group == NEIGHBOURS && value >= l->from && value - l->from <= 2))
    value -= l->from - l->to;
  else if ((l->number_group == MULTIPLES || l->number_group == EQUALS) && value &&
           value % l->from == 0)
    value = value / l->from * l->to;
  else
    return NULL;
  // Elsewhere a zero would empty a buffer, a slice or a loop.
  if (value == 0 && !rh_part_is_condition(l->scanned) && word.start[word.length] != ':')
    return NULL;
  return rh_tree_text(&l->shrinker->draft, "%lld", (long long)value);
}

static bool try_reduction(reduction *l) {
  rh_shrinker *s = l->shrinker;
  const unsigned uses = l->number_group == EQUALS ? ~0U : uses_of(s, s->view.parts.items[l->part]);
  rh_shrink_change allowed = RH_SAME_WORK;
  for (size_t i = 0; i < s->view.parts.count; i++) {
    const rh_part *part = s->view.parts.items[i];
    l->scanned = part;
    l->seen = 0;
    if (l->number_group == ALONE ? i != l->part : !(uses_of(s, part) & uses))
      continue;
    rh_part *copy = rh_shrinker_edit(s, part);
    const char *text =
        rh_replace_words(&s->draft, part->text, rh_part_is_slice(part), lower_word, l);
    if (text != part->text && !rh_part_is_condition(part))
      allowed = RH_OTHER_NUMBERS;
    rh_part_set_text(copy, text);
  }
  return rh_shrinker_try(s, allowed);
}

// The order is the small values, powers of two up to the half, and then ever closer to `from`.
static int64_t next_value(int64_t to, int64_t from) {
  if (to < 4)
    return to + 1;
  return to <= from / 4 ? 2 * to : to + (from - to + 1) / 2;
}

static bool try_values(reduction *l) {
  const rh_part *part = l->shrinker->view.parts.items[l->part];
  const bool may_be_zero = rh_part_is_condition(part) || rh_part_is_slice(part);
  // Outside a loop a small number names a device or a rank, and another would gain nothing.
  const rh_part *thunk = rh_part_within(part, RH_ROLE_THUNK);
  if (rh_part_is_condition(part) && l->from < 4 &&
      !(thunk && rh_part_within(thunk->parent, RH_ROLE_THUNK)))
    return false;
  for (l->to = !may_be_zero; l->to < l->from; l->to = next_value(l->to, l->from))
    for (l->number_group = 0; l->number_group < NUMBER_GROUP_COUNT; l->number_group++) {
      if (l->to == 0 && (l->number_group == EQUALS || l->number_group == MULTIPLES))
        continue;
      if (rh_shrinker_is_over(l->shrinker))
        return false;
      if (try_reduction(l))
        return true;
    }
  return false;
}

void rh_shrink_lower_numbers(rh_shrinker *s) {
  for (reduction l = {s}; l.part < s->view.parts.count && !rh_shrinker_is_over(s);) {
    const rh_part *part = s->view.parts.items[l.part];
    l.from = -1;
    l.seen = 0;
    // A peer or a root changes only along with another number, or it would be another program.
    if (uses_of(s, part) && !rh_part_is_under(part, "peer root to"))
      rh_replace_words(&s->view, part->text, rh_part_is_slice(part), find_number, &l);
    if (l.from < 0)
      l = (reduction){s, .part = l.part + 1};
    else if (!try_values(&l))
      l.place++;
  }
}
