#include "sim/machine/machine_writer.h"

#include "base/utf8.h"
#include "sim/machine/link_overrides.h"
#include "yaml/emitter.h"

static void visit_nics(const rh_link_overrides *overrides, const rh_machine_visitor *v,
                       void *state) {
  v->open(state, "of_gpu", RH_LIST);
  for (size_t i = 0; i < overrides->nic_of_gpu.count; i++)
    v->number(state, NULL, overrides->nic_of_gpu.items[i]);
  v->close(state, RH_LIST);
}

static void visit_links(const rh_link_overrides *overrides, const rh_machine_visitor *v,
                        void *state) {
  v->open(state, "links", RH_LIST);
  for (size_t i = 0; i < overrides->links.count; i++) {
    const rh_link_override *link = &overrides->links.items[i];
    v->open(state, NULL, RH_MAP);
    v->number(state, rh_link_key(link->id.kind), link->id.number);
    if (link->id.kind == RH_LINK_NIC)
      v->number(state, "nic", link->id.nic);
    if (link->factor > 0)
      v->number(state, "factor", link->factor);
    else
      v->number(state, "bandwidth", link->bandwidth);
    v->close(state, RH_MAP);
  }
  v->close(state, RH_LIST);
}

void rh_machine_visit(const rh_machine *machine, const rh_machine_visitor *v, void *state) {
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++) {
    if (rh_parameter_opens_section(parameter))
      v->open(state, parameter->section, RH_MAP);
    v->parameter(state, parameter);
    if (parameter->offset == offsetof(rh_machine, nic_count) && machine->overrides.nic_of_gpu.count)
      visit_nics(&machine->overrides, v, state);
    if (parameter->offset == offsetof(rh_machine, has_old_tuning)) {
      v->text(state, "algorithm", rh_algorithm_name(machine->forced.algorithm));
      v->text(state, "protocol", rh_protocol_name(machine->forced.protocol));
    }
    if (rh_parameter_closes_section(parameter))
      v->close(state, RH_MAP);
  }
  if (machine->overrides.links.count)
    visit_links(&machine->overrides, v, state);
}

typedef struct writer {
  const rh_machine *machine;
  const rh_machine *base;
  rh_emitter emitter;
} writer;

static void write_open(void *state, const char *key, rh_node_form form) {
  writer *w = state;
  if (key)
    rh_emit_text(&w->emitter, key);
  rh_emit_open(&w->emitter, form, form == RH_LIST);
}

static void write_close(void *state, rh_node_form form) {
  writer *w = state;
  rh_emit_close(&w->emitter, form);
}

static void write_text(void *state, const char *key, const char *value) {
  writer *w = state;
  if (key)
    rh_emit_text(&w->emitter, key);
  rh_emit_text(&w->emitter, value);
}

static void write_number(void *state, const char *key, double value) {
  write_text(state, key, rh_format("%.17g", value).text);
}

static void write_parameter(void *state, const rh_parameter *parameter) {
  writer *w = state;
  write_text(w, parameter->key, rh_format_parameter(w->machine, parameter).text);
  if (rh_parameter_of(w->machine, parameter) != rh_parameter_of(w->base, parameter))
    rh_emit_comment(&w->emitter,
                    rh_format("was %s", rh_format_parameter(w->base, parameter).text).text);
}

rh_status rh_machine_write(rh_arena *arena, const rh_machine *machine, const rh_machine *base,
                           const char *heading, const char **text) {
  static const rh_machine_visitor visitor = {write_open, write_close, write_parameter, write_number,
                                             write_text};
  writer w = {machine, base};
  // The name may come from a file's, which can be any bytes.
  const char *name = rh_utf8_repair(arena, machine->name);
  RH_TRY(rh_allocated(name));
  rh_emitter_start(&w.emitter, arena, heading);
  rh_emit_open(&w.emitter, RH_MAP, false);
  rh_emit_entry(&w.emitter, "machine", "1");
  rh_emit_entry(&w.emitter, "name", name);
  rh_machine_visit(machine, &visitor, &w);
  rh_emit_close(&w.emitter, RH_MAP);
  return rh_emitter_finish(&w.emitter, text);
}
