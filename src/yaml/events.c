#include "yaml/events.h"

#include "yaml/limits.h"
#include "yaml/quoting_hints.h"

static bool has_too_many_directives(const yaml_parser_t *parser) {
  return parser->tag_directives.top - parser->tag_directives.start > RH_MOST_DIRECTIVES;
}

// libyaml compares each %TAG with all before it, and gives no event until the last. Only its read
// handler can stop that quadratic work.
static int read_input(void *data, unsigned char *buffer, size_t room, size_t *size) {
  rh_yaml *yaml = data;
  *size = RH_MIN_OF(room, yaml->document->size - yaml->offset);
  memcpy(buffer, yaml->document->source + yaml->offset, *size);
  yaml->offset += *size;
  return !has_too_many_directives(&yaml->parser);
}

rh_status rh_yaml_open(rh_yaml *yaml, const rh_document *document) {
  *yaml = (rh_yaml){.document = document};
  if (!yaml_parser_initialize(&yaml->parser))
    return RH_OUT_OF_MEMORY;
  yaml_parser_set_input(&yaml->parser, read_input, yaml);
  return RH_OK;
}

static rh_status syntax_error(const rh_document *document, const yaml_parser_t *parser) {
  const rh_node place = rh_place_of(parser->problem_mark);
  const bool began_earlier = parser->context && parser->context_mark.line + 1 < place.line;
  const rh_short_string context =
      began_earlier ? rh_format(" %s from line %zu", parser->context, parser->context_mark.line + 1)
                    : (rh_short_string){""};
  return RH_FAIL_NODE(document, &place, "this is not valid YAML (%s%s); %s", parser->problem,
                      context.text, rh_syntax_hint(document, place.line));
}

// For a fault in the bytes, libyaml knows only the offset.
static rh_status encoding_error(const rh_document *document, const yaml_parser_t *parser) {
  const size_t width = parser->encoding == YAML_UTF8_ENCODING ? 1 : 2;
  rh_node place = {.line = 1, .column = 1};
  for (size_t i = parser->encoding == YAML_UTF16BE_ENCODING;
       i < parser->problem_offset && i < document->size; i += width) {
    const char byte = document->source[i];
    place.line += byte == '\n';
    place.column = byte == '\n' ? 1 : place.column + (width == 2 || (byte & 0xc0) != 0x80);
  }
  if (!strstr(parser->problem, "control"))
    return RH_FAIL_NODE(document, &place, "%s; save the file as UTF-8 text", parser->problem);
  if (parser->problem_value == 0)
    return RH_FAIL_NODE(document, &place,
                        "here is a NUL byte, as in a binary file, UTF-32, or UTF-16 with no byte "
                        "order mark; save the file as UTF-8 text");
  return RH_FAIL_NODE(document, &place, "here is the control character U+%04X; remove it",
                      (unsigned)parser->problem_value);
}

rh_status rh_yaml_next(rh_yaml *yaml, yaml_event_t *event) {
  yaml_parser_t *parser = &yaml->parser;
  if (yaml_parser_parse(parser, event))
    return RH_OK;
  if (parser->error == YAML_MEMORY_ERROR)
    return RH_OUT_OF_MEMORY;
  if (has_too_many_directives(parser))
    return RH_FAIL_IN_FILE(yaml->document->path, 1, 1,
                           "the file is past the limit of %d %%TAG directives; remove them",
                           RH_MOST_DIRECTIVES);
  return parser->error == YAML_READER_ERROR ? encoding_error(yaml->document, parser)
                                            : syntax_error(yaml->document, parser);
}
