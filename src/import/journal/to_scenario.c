#include "import/journal/to_scenario.h"

#include <inttypes.h>

#include "import/journal/by_device.h"
#include "import/journal/programs.h"
#include "runtime/thunks/classes.h"
#include "scenario/writer.h"

#define WORLD "world"
#define NO_CLASS UINT32_MAX

enum {
  SHORTEST_BLOCK = 3 // of thunks that share a condition
};

typedef struct buffer {
  const char *name;
  rh_type type;
  uint64_t count;
  uint64_t taken; // by the calls of the launch at hand
  uint64_t launch;
} buffer;

typedef struct writer {
  const rh_journal_job *job;
  rh_tree tree;
  uint32_t rank_count;
  rh_map buffers_by_name;
  RH_VECTOR(buffer *) buffers;
  buffer spare; // takes the place of one that there was no memory for
  rh_map presences;
  uint64_t launch;
  rh_device_value *values; // room for all devices

  const rh_journal_program *program;
  uint32_t *class_of;        // by device
  const rh_journal_op **ops; // by class: what the thunk at hand stands for, or NULL
} writer;

static buffer *find_buffer(writer *w, const char *name, rh_type type) {
  buffer *b = rh_map_ensure(&w->buffers_by_name, &w->tree.arena, rh_key_of_text(name), sizeof *b);
  if (b && !b->name) {
    *b = (buffer){rh_tree_text(&w->tree, "%s", name), type};
    w->tree.failed |= !rh_succeeds(RH_PUSH(&w->tree.arena, w->buffers, b));
  }
  w->tree.failed |= !b;
  return b ? b : &w->spare;
}

static const rh_journal_op *op_on(const writer *w, uint32_t device) {
  return w->class_of[device] == NO_CLASS ? NULL : w->ops[w->class_of[device]];
}

static size_t first_class(const writer *w) {
  size_t class = 0;
  while (!w->ops[class])
    class ++;
  return class;
}

typedef struct size_range {
  uint64_t least;
  uint64_t most;
} size_range;

static size_range range_of(const writer *w, size_t size) {
  size_range range = {UINT64_MAX, 0};
  for (size_t i = 0; i < w->program->classes.count; i++)
    if (w->ops[i])
      range = (size_range){RH_MIN_OF(range.least, w->ops[i]->sizes[size]),
                           RH_MAX_OF(range.most, w->ops[i]->sizes[size])};
  return range;
}

static const char *express_size(writer *w, size_t size, uint64_t added) {
  const size_range range = range_of(w, size);
  if (range.least == range.most)
    return rh_tree_text(&w->tree, "%" PRIu64, range.most + added);
  rh_string_builder text = {.arena = &w->tree.arena};
  size_t count = 0;
  for (uint32_t device = 0; device < w->rank_count; device++)
    if (op_on(w, device))
      w->values[count++] = (rh_device_value){device, op_on(w, device)->sizes[size] + added};
  rh_append_by_device(&text, w->values, count);
  return rh_tree_keep(&w->tree, &text);
}

static bool is_always(const writer *w, size_t size, uint64_t value) {
  const size_range range = range_of(w, size);
  return range.least == value && range.most == value;
}

// Peers that differ are mostly at one distance from their ranks, perhaps around a ring.
static const char *express_peer(writer *w) {
  const size_range range = range_of(w, RH_SIZE_PEER);
  int64_t distance = INT64_MAX;
  bool wraps = false, is_shift = range.least != range.most;
  for (uint32_t device = 0; is_shift && device < w->rank_count; device++) {
    const rh_journal_op *op = op_on(w, device);
    if (!op)
      continue;
    const rh_membership *own = &w->job->ranks.items[device].groups[op->group - 1];
    const int64_t ranks = (int64_t)own->group->members.count;
    const int64_t found = (int64_t)op->sizes[RH_SIZE_PEER] - own->position;
    if (distance == INT64_MAX)
      distance = found;
    wraps |= found != distance;
    is_shift = (found - distance) % ranks == 0;
    distance = llabs(found) < llabs(distance) ? found : distance;
  }
  if (!is_shift)
    return express_size(w, RH_SIZE_PEER, 0);
  if (!distance)
    return "rank";
  return rh_tree_text(&w->tree, "%srank %c %lld%s", wraps ? "(" : "", distance < 0 ? '-' : '+',
                      llabs(distance), wraps ? ") % ranks" : "");
}

static void put_use(writer *w, rh_part *parent, const char *key, const rh_racing_use *use) {
  buffer *b = find_buffer(w, use->buffer, use->type);
  b->count = RH_MAX_OF(b->count, use->high);
  rh_tree_put(&w->tree, parent, key, "%s[%" PRIu64 ":%" PRIu64 "]", use->buffer, use->low,
              use->high);
}

static void put_uses(writer *w, rh_part *arguments, const rh_racing_use *use) {
  rh_part *lists[2] = {0};
  for (; use; use = use->next) {
    if (!lists[use->writes])
      lists[use->writes] = rh_tree_put_list(&w->tree, arguments, use->writes ? "out" : "in");
    put_use(w, lists[use->writes], "", use);
  }
}

// Tensors on which nothing races are all in one buffer for each stream and type.
static void put_operand(writer *w, rh_part *arguments, const char *key, const rh_journal_op *op,
                        size_t size) {
  buffer *b = find_buffer(w, rh_format("%.99s_%s", op->stream, rh_type_name(op->elements)).text,
                          op->elements);
  const uint64_t low = b->launch == w->launch ? b->taken : 0;
  rh_tree_put(&w->tree, arguments, key, "%s[%s:%s]", b->name,
              low ? rh_format("%" PRIu64, low).text : "", express_size(w, size, low));
  b->launch = w->launch;
  b->taken = low + range_of(w, size).most;
  b->count = RH_MAX_OF(b->count, b->taken);
}

static const rh_racing_use *find_use(const rh_journal_op *op, bool writes) {
  const rh_racing_use *use = op->uses;
  while (use && (use->writes != writes || use->type != op->elements))
    use = use->next;
  return use;
}

static void put_call(writer *w, rh_part *arguments, const rh_journal_op *op) {
  const rh_thunk_kind kind = op->kind;
  const bool works_in_place = kind == RH_THUNK_ALL_REDUCE || rh_is_rooted(kind);
  const rh_racing_use *in = find_use(op, false), *out = find_use(op, true);
  if (in || (out && works_in_place))
    put_use(w, arguments, "in", in ? in : out);
  else if (kind != RH_THUNK_RECV)
    put_operand(w, arguments, "in", op, RH_SIZE_IN);
  if (out && (in || !works_in_place))
    put_use(w, arguments, "out", out);
  else if (kind != RH_THUNK_SEND && (in || !works_in_place))
    put_operand(w, arguments, "out", op, RH_SIZE_OUT);
  if (op->name && strcmp(op->name, "sum") != 0)
    rh_tree_put(&w->tree, arguments, "op", "%s", op->name);
  if (rh_is_message(kind) || rh_is_rooted(kind))
    rh_tree_put_kept(&w->tree, arguments, rh_is_message(kind) ? "peer" : "root", express_peer(w));
}

static bool are_equal(const writer *w, size_t size, size_t other) {
  for (size_t i = 0; i < w->program->classes.count; i++)
    if (w->ops[i] && w->ops[i]->sizes[size] != w->ops[i]->sizes[other])
      return false;
  return true;
}

// A size is left out where it is 1 and may be, or equals the size before it and may.
typedef struct size_key {
  const char *key;
  bool is_one_by_default;
  bool follows_by_default;
} size_key;

static const size_key matmul_keys[] = {{"m"}, {"n"}, {"k"}, {"batch", true}, {0}};
static const size_key attention_keys[] = {
    {"batch", true},           {"length"},    {"kv_length", false, true},  {"heads"},
    {"kv_heads", false, true}, {"head_size"}, {"value_size", false, true}, {0}};

static void put_kernel(writer *w, rh_part *arguments, const rh_journal_op *op) {
  rh_tree *tree = &w->tree;
  if (op->name)
    rh_tree_put(tree, arguments, "name", "%s", op->name);
  if (op->shape) {
    const bool is_matmul = op->shape == RH_SHAPE_MATMUL;
    const size_key *keys = is_matmul ? matmul_keys : attention_keys;
    rh_part *shape = rh_tree_put_map(tree, arguments, is_matmul ? "matmul" : "attention");
    for (size_t i = 0; keys[i].key; i++)
      if (!(keys[i].is_one_by_default && is_always(w, i, 1)) &&
          !(keys[i].follows_by_default && are_equal(w, i, i - 1)))
        rh_tree_put_kept(tree, shape, keys[i].key, express_size(w, i, 0));
    if (op->sizes[RH_SIZE_CAUSAL])
      rh_tree_put_kept(tree, shape, "causal", "true");
    if (op->sizes[RH_SIZE_BACKWARD])
      rh_tree_put_kept(tree, shape, "backward", "true");
  } else {
    if (!is_always(w, RH_SIZE_FLOPS, 0))
      rh_tree_put_kept(tree, arguments, "flops", express_size(w, RH_SIZE_FLOPS, 0));
    rh_tree_put_kept(tree, arguments, "bytes", express_size(w, RH_SIZE_BYTES, 0));
  }
  if (op->type && strcmp(op->type, "bf16") != 0)
    rh_tree_put(tree, arguments, "type", "%s", op->type);
  put_uses(w, arguments, op->uses);
}

static void put_place(writer *w, rh_part *arguments, const rh_journal_op *op) {
  if (op->stream && (op->kind == RH_THUNK_SYNC || strcmp(op->stream, "main") != 0))
    rh_tree_put(&w->tree, arguments, "stream", "%s", op->stream);
  if (op->source)
    rh_tree_put(&w->tree, arguments, "source", "%s", op->source);
}

static rh_part *put_thunk(writer *w, rh_part *block, const char *kind, const char *when) {
  rh_part *arguments = rh_tree_put_thunk(&w->tree, block, kind);
  if (when)
    rh_tree_put_kept(&w->tree, arguments, "when", when);
  return arguments;
}

// A call cannot name a tensor whose buffer has another type, so a kernel does that in its place.
static void put_retyped_uses(writer *w, rh_part *block, const rh_journal_op *call,
                             const char *when) {
  for (const rh_racing_use *use = call->uses; use; use = use->next) {
    if (use->type == call->elements)
      continue;
    rh_part *arguments = put_thunk(w, block, "compute", when);
    rh_tree_put_kept(&w->tree, arguments, "name", rh_thunk_kind_name(call->kind));
    rh_tree_put_kept(&w->tree, arguments, "time", "0");
    put_use(w, rh_tree_put_list(&w->tree, arguments, use->writes ? "out" : "in"), "", use);
    put_place(w, arguments, call);
  }
}

static void put_op(writer *w, rh_part *block, const char *when) {
  rh_tree *tree = &w->tree;
  const size_t class = first_class(w);
  const rh_journal_op *op = w->ops[class];
  if (op->kind == RH_THUNK_COMPUTE && !op->shape && range_of(w, RH_SIZE_TIMES).most > 1) {
    rh_part *loop = put_thunk(w, block, "repeat", when);
    rh_tree_put_kept(tree, loop, "times", express_size(w, RH_SIZE_TIMES, 0));
    block = rh_tree_put_list(tree, loop, "do");
    block->role = RH_ROLE_DETAIL; // so that the loop takes one line
    when = NULL;
  }
  rh_part *arguments = put_thunk(w, block, rh_thunk_kind_name(op->kind), when);
  const char *clique =
      op->group ? w->program->classes.items[class]->cliques[op->group - 1]->name : WORLD;
  if (strcmp(clique, WORLD) != 0)
    rh_tree_put_kept(tree, arguments, "clique", clique);
  if (op->kind == RH_THUNK_COMPUTE)
    put_kernel(w, arguments, op);
  if (rh_communicates(op->kind)) {
    put_call(w, arguments, op);
    put_retyped_uses(w, block, op, when);
  }
  if (op->event)
    rh_tree_put(tree, arguments, "event", "%s", op->event);
  if (op->awaited_stream)
    rh_tree_put(tree, arguments, "for", "%s", op->awaited_stream);
  put_place(w, arguments, op);
}

static void put_launch(writer *w, rh_part *block, const rh_loop_node *leaf, const char *when) {
  const size_t count = w->program->classes.count;
  memcpy(w->ops, leaf->leaf, count * sizeof *w->ops);
  const size_t first = first_class(w);
  w->launch++;
  if (w->ops[first]->next) {
    block = rh_tree_put_list(&w->tree, put_thunk(w, block, "group", when), "do");
    when = NULL;
  }
  while (w->ops[first]) {
    put_op(w, block, when);
    for (size_t i = 0; i < count; i++)
      w->ops[i] = w->ops[i] ? w->ops[i]->next : NULL;
  }
}

// Gives, for each class, whether it has anything in the node.
static rh_status find_presence(writer *w, const rh_loop_node *node, const bool **presence) {
  const size_t count = w->program->classes.count;
  bool *found = rh_map_get(&w->presences, rh_key_of(node, 0));
  if ((*presence = found))
    return RH_OK;
  RH_TRY(RH_NEW(&w->tree.arena, found, count));
  for (size_t i = 0; node->leaf && i < count; i++)
    found[i] = ((const rh_journal_op *const *)node->leaf)[i];
  for (size_t n = 0; n < node->body.count; n++) {
    RH_TRY(find_presence(w, node->body.items[n], presence));
    for (size_t i = 0; i < count; i++)
      found[i] |= (*presence)[i];
  }
  *presence = found;
  return rh_map_put(&w->presences, &w->tree.arena, rh_key_of(node, 0), found);
}

// Returns the condition for `inner` among the devices of `outer`, or among all if that is NULL. It
// is NULL if it always holds.
static const char *express_presence(writer *w, const bool *inner, const bool *outer) {
  if (outer && memcmp(inner, outer, w->program->classes.count) == 0)
    return NULL;
  size_t count = 0, present = 0;
  for (uint32_t device = 0; device < w->rank_count; device++) {
    const uint32_t class = w->class_of[device];
    if (outer && (class == NO_CLASS || !outer[class]))
      continue;
    w->values[count] = (rh_device_value){device, class != NO_CLASS && inner[class]};
    present += w->values[count++].value;
  }
  if (present == count)
    return NULL;
  rh_string_builder text = {.arena = &w->tree.arena};
  rh_append_where(&text, w->values, count);
  return rh_tree_keep(&w->tree, &text);
}

static rh_status put_nodes(writer *w, rh_part *block, const rh_loop_node *const *nodes,
                           size_t count, const bool *outer) {
  for (size_t at = 0, end; at < count; at = end) {
    const bool *own, *next;
    RH_TRY(find_presence(w, nodes[at], &own));
    const char *when = express_presence(w, own, outer);
    for (end = at + 1; when && end < count; end++) {
      RH_TRY(find_presence(w, nodes[end], &next));
      if (memcmp(own, next, w->program->classes.count) != 0)
        break;
    }
    if (end - at >= SHORTEST_BLOCK) {
      rh_part *shared = put_thunk(w, block, "sequential", when);
      RH_TRY(put_nodes(w, rh_tree_put_list(&w->tree, shared, "do"), nodes + at, end - at, own));
      continue;
    }
    end = at + 1;
    if (nodes[at]->leaf) {
      put_launch(w, block, nodes[at], when);
      continue;
    }
    rh_part *loop = put_thunk(w, block, "repeat", when);
    rh_tree_put(&w->tree, loop, "times", "%" PRIu64, nodes[at]->times);
    RH_TRY(put_nodes(w, rh_tree_put_list(&w->tree, loop, "do"), nodes[at]->body.items,
                     nodes[at]->body.count, own));
  }
  return RH_OK;
}

static rh_status put_program(writer *w, rh_part *thunks, const rh_journal_program *program) {
  bool *all;
  w->program = program;
  RH_TRY(RH_NEW(&w->tree.arena, w->ops, program->classes.count));
  RH_TRY(RH_NEW(&w->tree.arena, all, program->classes.count));
  memset(w->class_of, 0xff, w->rank_count * sizeof *w->class_of);
  for (uint32_t c = 0; c < program->classes.count; c++) {
    all[c] = true;
    for (size_t i = 0; i < program->classes.items[c]->ranks.count; i++)
      w->class_of[program->classes.items[c]->ranks.items[i].value] = c;
  }
  const char *when = express_presence(w, all, NULL);
  if (when)
    thunks = rh_tree_put_list(&w->tree, put_thunk(w, thunks, "sequential", when), "do");
  return put_nodes(w, thunks, program->nodes.items, program->nodes.count, all);
}

// Each process group has a communicator of its own, even where two have the same members.
static void put_cliques(writer *w, rh_part *cliques, const rh_trace *trace) {
  rh_map named = {0};
  for (size_t g = 0; g < trace->groups.count; g++) {
    const rh_trace_group *group = trace->groups.items[g];
    if (group->clique->groups.items[0] != group)
      continue;
    if (group->description && strcmp(group->clique->name, group->description) == 0)
      w->tree.failed |=
          !rh_succeeds(rh_map_put(&named, &w->tree.arena, rh_key_of(group->description, 0), w));
    else if (rh_map_get(&named, rh_key_of(group->description, 0)))
      group->clique->name = rh_tree_text(&w->tree, "%s__%u", group->description, group->clique->id);
    if (strcmp(group->clique->name, "default_pg") == 0 && group->members.count == w->rank_count &&
        rh_tiling_stride(group, w->rank_count) == 1)
      group->clique->name = WORLD;
    else
      rh_trace_put_clique(&w->tree, cliques, group->clique, group->clique->id + 1, w->rank_count,
                          false);
  }
}

// Gloo connects when a group is made, so no call of the job's may be the first on its clique.
static void put_gloo_connections(writer *w, rh_part *thunks, const rh_journal_programs *programs) {
  rh_tree *tree = &w->tree;
  for (size_t g = 0; g < programs->gloo_groups.count; g++) {
    const rh_trace_group *group = programs->gloo_groups.items[g];
    if (group->clique->groups.items[0] != group)
      continue;
    buffer *b = find_buffer(w, "connecting", RH_U8);
    b->count = RH_MAX_OF(b->count, 2 * group->members.count);
    for (int sends = 0; sends < 2; sends++) {
      rh_part *call = put_thunk(w, thunks, sends ? "all_to_all" : "all_reduce", "ranks > 0");
      rh_tree_put_kept(tree, call, "name", "connect");
      rh_tree_put_kept(tree, call, "clique", group->clique->name);
      rh_tree_put_kept(tree, call, "in", "connecting[:ranks]");
      if (sends)
        rh_tree_put_kept(tree, call, "out", "connecting[ranks:2*ranks]");
    }
  }
}

static void put_buffers(writer *w, rh_part *buffers) {
  for (size_t i = 0; i < w->buffers.count; i++) {
    const buffer *b = w->buffers.items[i];
    rh_part *part = rh_tree_put_map(&w->tree, buffers, b->name);
    rh_tree_put_kept(&w->tree, part, "type", rh_type_name(b->type));
    rh_tree_put(&w->tree, part, "count", "%" PRIu64, b->count);
  }
}

static void put_memory(writer *w, rh_part *root) {
  rh_string_builder bytes = {.arena = &w->tree.arena};
  for (uint32_t device = 0; device < w->job->ranks.count; device++)
    w->values[device] = (rh_device_value){device, w->job->ranks.items[device].memory};
  rh_append_by_device(&bytes, w->values, w->job->ranks.count);
  rh_tree_comment(&w->tree,
                  rh_tree_put_kept(&w->tree, root, "memory", rh_tree_keep(&w->tree, &bytes)),
                  "the most that is live at once");
}

static rh_status write_scenario(writer *w, const char **text) {
  rh_tree *tree = &w->tree;
  rh_journal_programs programs;
  RH_TRY(rh_journal_find_programs(w->job, &programs));
  w->rank_count = programs.trace.rank_count;
  RH_TRY(RH_NEW(&tree->arena, w->values, w->rank_count));
  RH_TRY(RH_NEW(&tree->arena, w->class_of, w->rank_count));
  rh_part *root = rh_tree_begin(tree);
  rh_tree_put_kept(tree, root, "description",
                   "A PyTorch job's calls, waits and kernels, from rehearse exec.");
  rh_tree_put(tree, root, "devices", "%u", w->rank_count);
  rh_tree_put_kept(tree, root, "acquire", "lazy");
  put_cliques(w, rh_tree_put_map(tree, root, "cliques"), &programs.trace);
  rh_part *thunks = rh_tree_put_list(tree, root, "thunks");
  put_gloo_connections(w, thunks, &programs);
  for (size_t i = 0; i < programs.all.count; i++)
    RH_TRY(put_program(w, thunks, programs.all.items[i]));
  put_buffers(w, rh_tree_put_map(tree, root, "buffers"));
  put_memory(w, root);
  return rh_tree_write(tree, w->job->names.arena, text);
}

rh_status rh_journal_to_scenario(const rh_journal_job *job, const char **text) {
  writer w = {job};
  const rh_status status = write_scenario(&w, text);
  rh_arena_free(&w.tree.arena);
  return status;
}
