#include "trace/to_scenario/thunks.h"

#include <inttypes.h>
#include <string.h>

#include "import/scenario_text.h"

typedef struct rh_trace_buffer {
  rh_short_string name;
  rh_type type;
  uint64_t count;
} buffer;

const char *rh_thunk_kind_for(rh_trace_kind kind) {
  if (kind == RH_TRACE_BARRIER || kind == RH_TRACE_INIT || kind == RH_TRACE_UNKNOWN)
    return "all_reduce";
  return rh_trace_kind_name(kind == RH_TRACE_GATHER    ? RH_TRACE_REDUCE
                            : kind == RH_TRACE_SCATTER ? RH_TRACE_BROADCAST
                                                       : kind);
}

static rh_status add_slice(rh_thunk_writer *w, rh_string_builder *text, const char *key,
                           rh_short_string name, rh_type type, uint64_t offset, uint64_t count) {
  buffer *b;
  RH_TRY(RH_ENSURE(&w->declared, w->arena, rh_key_of_text(name.text), b));
  if (!*b->name.text) {
    *b = (buffer){name, type, 1};
    RH_TRY(RH_PUSH(w->arena, w->buffers, b));
  }
  b->count = RH_MAX_OF(b->count, offset + count);
  rh_append(text, ", %s: \"%s[%s:%" PRIu64 "]\"", key, name.text,
            offset ? rh_format("%" PRIu64, offset).text : "", offset + count);
  return RH_OK;
}

typedef struct counts {
  uint64_t in;
  uint64_t out;
} counts;

static counts counts_of(const rh_thunk_key *order) {
  const rh_trace_kind kind = order->kind;
  const uint64_t size = order->clique->groups.items[0]->members.count;
  const uint64_t block = (order->count + size - 1) / size;
  if (kind == RH_TRACE_GATHER || kind == RH_TRACE_SCATTER)
    return (counts){block, block};
  if (kind != RH_TRACE_ALL_GATHER && kind != RH_TRACE_REDUCE_SCATTER && kind != RH_TRACE_ALL_TO_ALL)
    return (counts){order->count, order->count};
  return (counts){kind == RH_TRACE_ALL_GATHER ? block : block * size,
                  kind == RH_TRACE_REDUCE_SCATTER ? block : block * size};
}

static int64_t root_of(const rh_thunk_key *order) {
  return order->kind >= RH_TRACE_BROADCAST && order->kind <= RH_TRACE_SCATTER ? order->root : 0;
}

static rh_reduction op_of(const rh_thunk_key *order) {
  const rh_trace_kind kind = order->kind;
  return kind == RH_TRACE_ALL_REDUCE || kind == RH_TRACE_REDUCE_SCATTER || kind == RH_TRACE_REDUCE
             ? order->op
             : RH_SUM;
}

bool rh_thunks_match(const rh_thunk_key *a, const rh_thunk_key *b) {
  return strcmp(rh_thunk_kind_for(a->kind), rh_thunk_kind_for(b->kind)) == 0 &&
         counts_of(a).in == counts_of(b).in && a->type == b->type && root_of(a) == root_of(b) &&
         op_of(a) == op_of(b);
}

// Nothing writes the inputs, and each stream has outputs of its own, so there is no race.
static rh_status add_slices(rh_thunk_writer *w, rh_string_builder *text, const rh_thunk_key *order,
                            const char *stream) {
  const rh_trace_kind kind = order->kind;
  const counts sizes = counts_of(order);
  const char *type = rh_type_name(order->type);
  if (kind != RH_TRACE_RECV)
    RH_TRY(add_slice(w, text, "in", rh_format("in_%s", type), order->type, 0, sizes.in));
  return kind == RH_TRACE_SEND ? RH_OK
                               : add_slice(w, text, "out", rh_format("%s_%s", stream, type),
                                           order->type, order->offset, sizes.out);
}

static rh_status compose(rh_thunk_writer *w, const rh_thunk_key *order, const char **thunk) {
  const rh_trace_kind kind = order->kind;
  const bool is_main = order->stream == 0;
  const rh_short_string stream = order->stream == RH_STREAM_OF_CLIQUE
                                     ? rh_format("for_%s", order->clique->name)
                                     : rh_format("stream_%u", order->stream);
  rh_string_builder text = {.arena = w->arena};
  rh_append(&text, "%s: {clique: ", rh_thunk_kind_for(kind));
  rh_append_yaml(&text, order->clique->name);
  RH_TRY(add_slices(w, &text, order, is_main ? "out" : stream.text));
  if (kind >= RH_TRACE_SEND)
    rh_append(&text, ", peer: rank %c %" PRId64, order->root < 0 ? '-' : '+', imaxabs(order->root));
  if (root_of(order))
    rh_append(&text, ", root: %" PRId64, order->root);
  if (op_of(order) != RH_SUM)
    rh_append(&text, ", op: %s", rh_reduction_name(order->op));
  if (!is_main)
    rh_append(&text, ", stream: %s", stream.text);
  if (order->name) {
    rh_append(&text, ", name: ");
    rh_append_yaml(&text, order->name);
  }
  const bool stands_in = strcmp(rh_thunk_kind_for(kind), rh_trace_kind_name(kind)) != 0;
  rh_append(&text, "}%s%s", stands_in ? " # stands for: " : "",
            stands_in ? rh_trace_kind_name(kind) : "");
  return rh_string_finish(&text, thunk);
}

rh_status rh_thunk_write(rh_thunk_writer *writer, const rh_thunk_key *order,
                         const rh_loop_node **piece) {
  rh_loop_node *kept;
  RH_TRY(RH_ENSURE(&writer->pieces, writer->arena, rh_key_of_bytes(order, sizeof *order, 0), kept));
  *piece = kept;
  if (kept->thunk)
    return RH_OK;
  if (!rh_map_get(&writer->declared, rh_key_of(order->clique, 0))) {
    RH_TRY(rh_map_put(&writer->declared, writer->arena, rh_key_of(order->clique, 0), writer));
    RH_TRY(RH_PUSH(writer->arena, writer->cliques, order->clique));
  }
  return compose(writer, order, &kept->thunk);
}

void rh_append_declarations(rh_string_builder *text, const rh_thunk_writer *writer) {
  rh_append(text, "%s", writer->cliques.count ? "cliques:\n" : "");
  for (size_t i = 0; i < writer->cliques.count; i++)
    rh_append_clique(text, writer->cliques.items[i]);
  rh_append(text, "%s", writer->buffers.count ? "buffers:\n" : "");
  for (size_t i = 0; i < writer->buffers.count; i++) {
    const buffer *b = writer->buffers.items[i];
    rh_append(text, "  %s: {type: %s, count: %" PRIu64 ", init: 0}\n", b->name.text,
              rh_type_name(b->type), b->count);
  }
}
