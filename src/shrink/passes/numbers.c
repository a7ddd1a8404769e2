// The pass that lowers numbers: parameters, loop counts, sizes, and what conditions compare with.
#include "expression/literal.h"
#include "runtime/job/job.h"
#include "shrink/expression_tokens.h"
#include "shrink/shrinker.h"

// Numbers that depend on each other can only come down together.
typedef enum company {
  EQUALS,     // anywhere, and its multiples: the 512 of `devices` and of `% 512`
  NEIGHBOURS, // `times: 1000` and `step < 999`
  MULTIPLES,  // `count: 1024` and `x[0:512]`
  ALONE,
  COMPANY_COUNT,
} company;

typedef enum topic {
  TURNS = 1,
  SIZES = 2,
  OTHER = 4,
} topic;

typedef struct lowering {
  rh_shrinker *shrinker;
  size_t part;  // with the next, the number that leads
  size_t place; // among the numbers of that part
  int64_t from;
  int64_t to;
  company company;
  const rh_part *scanned; // these two follow a scan
  size_t seen;
} lowering;

// What a `while` counts down is a loop count too.
static bool is_steering_value(const rh_job *job, const rh_part *part) {
  const rh_part *entry = rh_part_within(part, RH_ROLE_BUFFER);
  const rh_buffer *buffer = NULL;
  if (entry && rh_part_is_under(part, "init"))
    rh_status_free(rh_job_find_buffer(job, entry->key, strlen(entry->key), &buffer));
  return buffer && buffer->affects_control_flow;
}

// The topics of the numbers in a part, or 0 if they are to stay.
static unsigned topics_of(const rh_shrinker *s, const rh_part *part) {
  if (!rh_part_has_expression(part) || rh_part_within(part, RH_ROLE_EXPECT))
    return 0;
  if (part->role == RH_ROLE_PARAMETER)
    return TURNS | SIZES;
  if (rh_part_is_condition(part) || rh_part_is_under(part, "times launch_queue") ||
      is_steering_value(s->best.job, part))
    return TURNS;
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
  const rh_status status = rh_literal_read(&at, &number);
  rh_status_free(status);
  return !rh_failed(status) && rh_number_make_whole(&number) ? RH_MAX_OF(number.integer, -1) : -1;
}

static const char *find_leader(void *state, rh_token word) {
  lowering *l = state;
  if (value_of(word) >= 0 && l->seen++ == l->place)
    l->from = value_of(word);
  return NULL;
}

static const char *lower_word(void *state, rh_token word) {
  lowering *l = state;
  int64_t value = value_of(word);
  if (value < 0)
    return NULL;
  const bool leads = l->seen++ == l->place && l->scanned->index == l->part;
  if (leads || (l->company == NEIGHBOURS && value >= l->from && value - l->from <= 2))
    value -= l->from - l->to;
  else if ((l->company == MULTIPLES || l->company == EQUALS) && value && value % l->from == 0)
    value = value / l->from * l->to;
  else
    return NULL;
  // Elsewhere a zero would empty a buffer, a slice or a loop.
  if (value == 0 && !rh_part_is_condition(l->scanned) && word.start[word.length] != ':')
    return NULL;
  return rh_tree_text(&l->shrinker->draft, "%lld", (long long)value);
}

static bool try_lowering(lowering *l) {
  rh_shrinker *s = l->shrinker;
  const unsigned topics = l->company == EQUALS ? ~0U : topics_of(s, s->view.parts.items[l->part]);
  rh_allowed_change leeway = RH_SAME_WORK;
  for (size_t i = 0; i < s->view.parts.count; i++) {
    const rh_part *part = s->view.parts.items[i];
    l->scanned = part;
    l->seen = 0;
    if (l->company == ALONE ? i != l->part : !(topics_of(s, part) & topics))
      continue;
    rh_part *copy = rh_shrinker_edit(s, part);
    const char *text =
        rh_replace_words(&s->draft, part->text, rh_part_is_slice(part), lower_word, l);
    if (text != part->text && !rh_part_is_condition(part))
      leeway = RH_OTHER_NUMBERS;
    rh_part_set_text(copy, text);
  }
  return rh_shrinker_try(s, leeway);
}

// The small values, powers of two up to the half, and then ever closer to `from`.
static int64_t next_value(int64_t to, int64_t from) {
  if (to < 4)
    return to + 1;
  return to <= from / 4 ? 2 * to : to + (from - to + 1) / 2;
}

static bool try_values(lowering *l) {
  const rh_part *part = l->shrinker->view.parts.items[l->part];
  const bool may_be_zero = rh_part_is_condition(part) || rh_part_is_slice(part);
  // Outside a loop a small number names a device or a rank, and another would gain nothing.
  const rh_part *thunk = rh_part_within(part, RH_ROLE_THUNK);
  if (rh_part_is_condition(part) && l->from < 4 &&
      !(thunk && rh_part_within(thunk->parent, RH_ROLE_THUNK)))
    return false;
  for (l->to = !may_be_zero; l->to < l->from; l->to = next_value(l->to, l->from))
    for (l->company = 0; l->company < COMPANY_COUNT; l->company++) {
      if (l->to == 0 && (l->company == EQUALS || l->company == MULTIPLES))
        continue;
      if (rh_shrinker_is_over(l->shrinker))
        return false;
      if (try_lowering(l))
        return true;
    }
  return false;
}

void rh_lower_numbers(rh_shrinker *s) {
  for (lowering l = {s}; l.part < s->view.parts.count && !rh_shrinker_is_over(s);) {
    const rh_part *part = s->view.parts.items[l.part];
    l.from = -1;
    l.seen = 0;
    // Another peer or root is another program. They only follow.
    if (topics_of(s, part) && !rh_part_is_under(part, "peer root to"))
      rh_replace_words(&s->view, part->text, rh_part_is_slice(part), find_leader, &l);
    if (l.from < 0)
      l = (lowering){s, .part = l.part + 1};
    else if (!try_values(&l))
      l.place++;
  }
}
