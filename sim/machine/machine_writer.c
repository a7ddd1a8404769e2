#include "sim/machine/machine_writer.h"

#include "runtime/context/context.h"
#include "sim/machine/link_overrides.h"
#include "sim/machine/parameters.h"

// JSON is YAML too, once the comma before the member is gone.
static void add_list(rh_string_builder *text, const char *indent, const rh_link_overrides *wiring,
                     void (*describe)(const rh_link_overrides *wiring, rh_string_builder *text)) {
  rh_string_builder member = {.arena = text->arena};
  describe(wiring, &member);
  text->failed |= member.failed;
  if (member.length)
    rh_append(text, "%s%s\n", indent, member.data + 2);
}

void rh_machine_add_text(rh_string_builder *text, const rh_machine *machine,
                         const rh_machine *base) {
  for (const rh_parameter *figure = rh_parameters; figure->key; figure++) {
    if (rh_parameter_opens_section(figure))
      rh_append(text, "\n%s:\n", figure->section);
    rh_append(text, "%s%s: %s", figure->section ? "  " : "", figure->key,
              rh_format_parameter(machine, figure).text);
    if (rh_parameter_of(machine, figure) != rh_parameter_of(base, figure))
      rh_append(text, " # was %s", rh_format_parameter(base, figure).text);
    rh_append(text, "\n");
    if (figure->offset == offsetof(rh_machine, nic_count))
      add_list(text, "  ", &machine->wiring, rh_link_overrides_describe_nics);
    if (figure->offset == offsetof(rh_machine, has_old_tuning))
      rh_append(text, "  algorithm: %s\n  protocol: %s\n",
                rh_algorithm_name(machine->forced.algorithm),
                rh_protocol_name(machine->forced.protocol));
  }
  add_list(text, "\n", &machine->wiring, rh_link_overrides_describe_links);
}

rh_status rh_machine_describe(rh_context *context, const rh_machine *machine, const char **json) {
  rh_string_builder text = {.arena = &context->arena};
  rh_append(&text, "{\"machine\": 1");
  for (const rh_parameter *figure = rh_parameters; figure->key; figure++) {
    const double value = rh_parameter_of(machine, figure);
    rh_append(&text, ", ");
    if (rh_parameter_opens_section(figure))
      rh_append(&text, "\"%s\": {", figure->section);
    rh_append(&text, "\"%s\": ", figure->key);
    if (figure->form == RH_PARAMETER_TIME)
      rh_append(&text, "\"%.0fns\"", value);
    else if (figure->form == RH_PARAMETER_CHOICE)
      rh_append(&text, figure->choices == rh_switch_names ? "%s" : "\"%s\"",
                figure->choices[(size_t)value]);
    else
      rh_append(&text, "%.17g", value);
    if (figure->offset == offsetof(rh_machine, nic_count))
      rh_link_overrides_describe_nics(&machine->wiring, &text);
    if (figure->offset == offsetof(rh_machine, has_old_tuning))
      rh_append(&text, ", \"algorithm\": \"%s\", \"protocol\": \"%s\"",
                rh_algorithm_name(machine->forced.algorithm),
                rh_protocol_name(machine->forced.protocol));
    if (rh_parameter_closes_section(figure))
      rh_append(&text, "}");
  }
  rh_link_overrides_describe_links(&machine->wiring, &text);
  rh_append(&text, "}");
  return rh_string_finish(&text, json);
}
