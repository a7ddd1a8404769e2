#include "sim/machine/machine_writer.h"

#include "runtime/context.h"
#include "sim/machine/link_overrides.h"
#include "sim/machine/parameters.h"

// JSON is YAML too, once the comma before the member is gone.
static void add_list(rh_text *text, const char *indent, const rh_wiring *wiring,
                     void (*describe)(const rh_wiring *wiring, rh_text *text)) {
  rh_text member = {.arena = text->arena};
  describe(wiring, &member);
  text->failed |= member.failed;
  if (member.length)
    rh_text_add(text, "%s%s\n", indent, member.data + 2);
}

void rh_machine_add_text(rh_text *text, const rh_machine *machine, const rh_machine *base) {
  for (const rh_figure *figure = rh_figures; figure->key; figure++) {
    if (rh_figure_opens_section(figure))
      rh_text_add(text, "\n%s:\n", figure->section);
    rh_text_add(text, "%s%s: %s", figure->section ? "  " : "", figure->key,
                rh_figure_phrase(machine, figure).text);
    if (rh_figure_of(machine, figure) != rh_figure_of(base, figure))
      rh_text_add(text, " # was %s", rh_figure_phrase(base, figure).text);
    rh_text_add(text, "\n");
    if (figure->offset == offsetof(rh_machine, nic_count))
      add_list(text, "  ", &machine->wiring, rh_wiring_describe_nics);
    if (figure->offset == offsetof(rh_machine, has_old_tuning))
      rh_text_add(text, "  algorithm: %s\n  protocol: %s\n",
                  rh_algorithm_name(machine->forced.algorithm),
                  rh_protocol_name(machine->forced.protocol));
  }
  add_list(text, "\n", &machine->wiring, rh_wiring_describe_links);
}

rh_status rh_machine_describe(rh_context *context, const rh_machine *machine, const char **json) {
  rh_text text = {.arena = &context->arena};
  rh_text_add(&text, "{\"machine\": 1");
  for (const rh_figure *figure = rh_figures; figure->key; figure++) {
    const double value = rh_figure_of(machine, figure);
    rh_text_add(&text, ", ");
    if (rh_figure_opens_section(figure))
      rh_text_add(&text, "\"%s\": {", figure->section);
    rh_text_add(&text, "\"%s\": ", figure->key);
    if (figure->form == RH_FIGURE_TIME)
      rh_text_add(&text, "\"%.0fns\"", value);
    else if (figure->form == RH_FIGURE_CHOICE)
      rh_text_add(&text, figure->choices == rh_switch_names ? "%s" : "\"%s\"",
                  figure->choices[(size_t)value]);
    else
      rh_text_add(&text, "%.17g", value);
    if (figure->offset == offsetof(rh_machine, nic_count))
      rh_wiring_describe_nics(&machine->wiring, &text);
    if (figure->offset == offsetof(rh_machine, has_old_tuning))
      rh_text_add(&text, ", \"algorithm\": \"%s\", \"protocol\": \"%s\"",
                  rh_algorithm_name(machine->forced.algorithm),
                  rh_protocol_name(machine->forced.protocol));
    if (rh_figure_closes_section(figure))
      rh_text_add(&text, "}");
  }
  rh_wiring_describe_links(&machine->wiring, &text);
  rh_text_add(&text, "}");
  return rh_text_finish(&text, json);
}
