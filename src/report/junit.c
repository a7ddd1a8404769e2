#include "report/junit.h"

#include "base/map.h"
#include "base/text.h"
#include "base/utf8.h"

// After [[, this makes both Jenkins and GitLab attach a file.
#define ATTACHMENT "[ATTACHMENT|"

// XML has no way to write most control characters, so they are spelt out.
static void add_escaped(rh_string_builder *xml, const char *text, bool keeps_lines) {
  while (*text) {
    uint32_t code;
    const int length = rh_utf8_decode(text, &code);
    if (!length || (code < ' ' && !(code == '\n' && keeps_lines)))
      rh_append(xml, "\\x%02x", (unsigned char)*text);
    else if ((code >= 0x7f && code < 0xa0) || code == 0xfffe || code == 0xffff)
      rh_append(xml, "\\u%04x", code);
    else if (strchr("<>&\"", *text))
      rh_append(xml, "&#%d;", *text);
    else if (*text == '[' && rh_starts_with(text + 1, ATTACHMENT))
      rh_append(xml, "[ ");
    else
      rh_append(xml, "%.*s", length, text);
    text += RH_MAX_OF(length, 1);
  }
}

static void add_attribute(rh_string_builder *xml, const char *name, const char *value) {
  rh_append(xml, " %s=\"", name);
  add_escaped(xml, value, false);
  rh_append(xml, "\"");
}

static void add_totals(rh_string_builder *xml, const rh_junit_case *cases, size_t count) {
  size_t totals[RH_JUNIT_VERDICT_COUNT] = {0};
  double seconds = 0;
  for (size_t i = 0; i < count; i++) {
    totals[cases[i].verdict]++;
    seconds += cases[i].seconds;
  }
  rh_append(xml, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
            count, totals[RH_JUNIT_FAILURE], totals[RH_JUNIT_ERROR], totals[RH_JUNIT_SKIPPED],
            seconds);
}

// GitLab keeps only one case of a name, so the later ones are numbered.
static rh_status add_name(rh_string_builder *xml, rh_map *uses, const char *name) {
  size_t *count;
  RH_TRY(RH_ENSURE(uses, xml->arena, rh_key_of_text(name), count));
  rh_append(xml, " name=\"");
  add_escaped(xml, name, false);
  if (++*count > 1)
    rh_append(xml, " #%zu", *count);
  rh_append(xml, "\"");
  return RH_OK;
}

// GitLab shows an element's text and not its message, so the text says it all.
static rh_status add_case(rh_string_builder *xml, rh_map *uses, const rh_junit_case *c) {
  static const char *const elements[] = {[RH_JUNIT_PASSED] = "system-out",
                                         [RH_JUNIT_FAILURE] = "failure",
                                         [RH_JUNIT_ERROR] = "error",
                                         [RH_JUNIT_SKIPPED] = "skipped"};
  rh_append(xml, "    <testcase");
  add_attribute(xml, "classname", c->group);
  RH_TRY(add_name(xml, uses, c->name));
  add_attribute(xml, "file", c->file);
  rh_append(xml, " time=\"%.3f\">\n      <%s", c->seconds, elements[c->verdict]);
  if (c->verdict != RH_JUNIT_PASSED)
    add_attribute(xml, "message", c->message);
  rh_append(xml, ">");
  add_escaped(xml, c->detail, true);
  rh_append(xml, "</%s>\n    </testcase>\n", elements[c->verdict]);
  return RH_OK;
}

rh_status rh_junit_write(rh_arena *arena, const rh_junit_case *cases, size_t count,
                         const char **text) {
  rh_string_builder xml = {.arena = arena};
  rh_map uses = {0};
  rh_append(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"rehearse\"");
  add_totals(&xml, cases, count);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && strcmp(cases[end].file, cases[first].file) == 0)
      end++;
    rh_append(&xml, "  <testsuite");
    add_attribute(&xml, "name", cases[first].file);
    add_totals(&xml, cases + first, end - first);
    for (size_t i = first; i < end; i++)
      RH_TRY(add_case(&xml, &uses, &cases[i]));
    rh_append(&xml, "  </testsuite>\n");
  }
  rh_append(&xml, "</testsuites>\n");
  return rh_string_finish(&xml, text);
}
