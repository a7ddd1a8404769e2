#include "import/console/record.h"

#include <ctype.h>

enum {
  MOST_LABELS = 8,
  LONGEST_LABEL = 120
};

bool rh_scan_time(const char **at, int64_t *time) {
  const char *text = *at;
  uint64_t year, month, day, hour, minute, second;
  if (rh_scan(&text, "%u-", &year) && year > 999) {
    if (!rh_scan(&text, "%u-%u", &month, &day) || !*text || !strchr(" T_", *text++))
      return false;
  } else {
    if (!**at || !strchr("IWEF", **at))
      return false;
    text = *at + 1;
    if (!rh_scan(&text, "%u ", &day))
      return false;
    month = day / 100 % 100;
    day %= 100;
  }
  if (!rh_scan(&text, "%u:%u:%u", &hour, &minute, &second) || month > 12 || day > 31 || hour > 23 ||
      minute > 59 || second > 60)
    return false;
  *time = (int64_t)((((month * 31 + day) * 24 + hour) * 60 + minute) * 60 + second) * 1000000;
  if (*text == '.' || *text == ',')
    for (int unit = 100000; isdigit((unsigned char)*++text); unit /= 10)
      *time += (int64_t)unit * (*text - '0');
  *at = text + (*text == 'Z');
  return true;
}

// Finds PyTorch's tag, and gives what follows it. A progress bar or a torn line can stand before.
static const char *find_tag(rh_text_span line, uint64_t *rank, const char **after) {
  while ((line.start = rh_span_after(line, "[rank"))) {
    *after = line.start;
    if (rh_scan(after, "%u]:", rank))
      return line.start - strlen("[rank");
  }
  return NULL;
}

// A collector's time comes first. It counts, since every line has it, and the writer's own may be
// of another time zone.
static bool skip_time(const char **at, rh_console_record *record) {
  const char *text = *at + (**at == '[');
  int64_t time;
  if (!rh_scan_time(&text, &time))
    return false;
  record->time = record->time ? record->time : time;
  *at = text + strspn(text, "]:");
  return true;
}

// Returns the end of "3:" (srun), "node01:" (pdsh), "[default3]:" (torchrun), "[3]" (MPICH),
// "[pod/a]" (kubectl), "a-1 |" (Compose), "stderr F" (containerd) or "(Worker pid=7, ip=a)" (Ray),
// or else NULL.
static const char *skip_label(const char *at, rh_console_record *record) {
  const rh_text_span ahead = rh_span_ahead(at, LONGEST_LABEL);
  const char *end = at;
  rh_short_string word;
  uint64_t number;
  if (*at == '(' && (end = rh_span_after(ahead, ")"))) {
    const char *field = rh_span_after((rh_text_span){at, end}, "pid=");
    if (!field || !rh_scan(&field, "%u", &number))
      return NULL;
    record->process = (uint32_t)number;
    (void)rh_scan(&field, ", ip=%w", &record->host);
    return end;
  }
  if (strncmp(at, "stderr F", 8) == 0 || strncmp(at, "stdout F", 8) == 0)
    return at + 8;
  end = at;
  if (rh_scan(&end, "[%w]", &word))
    return strncmp(word.text, "rank", 4) == 0 ? NULL : end + (*end == ':');
  if (rh_scan(&end, "%u:", &number))
    return isdigit((unsigned char)*end) ? NULL : end;
  const size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789-_.");
  if (length == 0 || length > LONGEST_LABEL || strcspn(at, "0123456789:| \r\n") >= length)
    return NULL;
  end = at + length;
  if (end[0] == ':' && end[1] == ' ') {
    record->host = rh_format_span((rh_text_span){at, end});
    return end + 1;
  }
  end += strspn(end, " ");
  return *end == '|' ? end + 1 : NULL;
}

// Returns where the writer's own text starts.
static const char *skip_prefixes(rh_text_span line, rh_console_record *record) {
  const char *body = line.start;
  for (int i = 0; i < MOST_LABELS; i++) {
    const char *at = body + strspn(body, " \t"), *label = at;
    if (at >= line.end)
      break;
    if (*at == '>') {
      at++; // a quotation in Markdown or a mail
    } else if (!skip_time(&at, record)) {
      if (!(at = skip_label(label, record)))
        break;
      record->writer = rh_key_of_bytes(label, (size_t)(at - label), record->writer.low);
    }
    body = RH_MIN_OF(at, line.end);
  }
  return body;
}

void rh_console_record_take(rh_text_span *line, rh_console_record *record) {
  uint64_t rank;
  const char *after;
  *record = (rh_console_record){.line = record->line, .rank = RH_NONE, .time = record->time};
  const char *body = skip_prefixes(*line, record);
  const char *tag = find_tag((rh_text_span){body, line->end}, &rank, &after);
  if (tag && tag == body + strspn(body, " \t")) {
    record->rank = rh_rank_or_none(rank);
    record->writer = rh_key_of(NULL, rank + 1);
    body = after;
    (void)skip_time(&after, record);
    tag = find_tag((rh_text_span){body, line->end}, &rank, &after);
  }
  line->start = tag ? tag : line->end;
  record->body = (rh_text_span){body, line->start};
}
