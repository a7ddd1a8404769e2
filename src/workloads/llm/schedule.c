// A pipeline is one loop for all ranks. In each turn a rank does its next forward pass, if any is
// left, and once it has warmed up its next backward pass: Megatron-LM's 1F1B. With virtual stages,
// pp micro-batches go through a rank's first stage, then through its second, and so on.
#include "workloads/llm/schedule.h"

#include "workloads/llm/data_parallel.h"
#include "workloads/llm/layer.h"

// Expressions for a pass in one turn. A condition that always holds is NULL.
typedef struct pass {
  bool is_backward;
  const char *name;
  const char *exists;
  const char *stage;
  const char *is_first_stage;
  const char *is_last_stage;
  const char *is_once; // see rh_llm_put_gather
} pass;

static bool is_interleaved(const rh_llm_generator *g) {
  return g->layout.vpp > 1;
}

static const char *pass_count(const rh_llm_generator *g) {
  return is_interleaved(g) ? "vpp * micro_batches" : "micro_batches";
}

// The turn in which a rank does its first backward pass.
static const char *first_backward_turn(const rh_llm_generator *g) {
  return rh_llm_define(g, "first_backward_turn",
                       is_interleaved(g) ? "warm_up - 2 * pp_rank" : "warm_up - pp_rank", NULL);
}

// The number of the pass among the rank's passes in that direction.
static const char *index_of(const rh_llm_generator *g, const pass *p, bool is_next) {
  if (!p->is_backward && !is_next)
    return "turn";
  const char *turn = is_next ? "turn + 1" : "turn";
  return rh_llm_define(
      g, p->name, p->is_backward ? RH_LLM_TEXT(g, "%s - %s", turn, first_backward_turn(g)) : turn,
      is_next ? NULL : "counts the rank's backward passes, as `turn` does its forward passes");
}

static pass pass_in(const rh_llm_generator *g, bool is_next_turn, bool is_backward) {
  pass p = {is_backward, RH_LLM_TEXT(g, "%s%s", is_next_turn ? "next_" : "",
                                     is_backward ? "backward" : "forward")};
  if (!g->is_pipelined) {
    p.is_once = is_backward ? "turn == micro_batches - 1" : "turn == 0";
    return p;
  }
  const char *count = pass_count(g);
  const char *index = index_of(g, &p, is_next_turn);
  const char *exists = RH_LLM_TEXT(g, "%s < %s", index, count);
  p.exists =
      rh_llm_define(g, RH_LLM_TEXT(g, "has_%s", p.name),
                    is_backward ? RH_LLM_TEXT(g, "%s >= 0 && %s", index, exists) : exists, NULL);
  p.stage = "pp_rank";
  p.is_once = RH_LLM_TEXT(g, "%s == %s", index, is_backward ? "micro_batches - 1" : "0");
  if (is_interleaved(g)) {
    const char *chunk =
        RH_LLM_TEXT(g, "(%s%s / pp %% vpp)", is_backward ? "vpp - 1 - " : "", index);
    p.stage = rh_llm_define(g, RH_LLM_TEXT(g, "%s_stage", p.name),
                            RH_LLM_TEXT(g, "%s * pp + pp_rank", chunk), NULL);
    p.is_once = is_backward
                    ? RH_LLM_TEXT(g, "%s >= %s - stages && %s %% pp == pp - 1", index, count, index)
                    : RH_LLM_TEXT(g, "%s < stages && %s %% pp == 0", index, index);
  }
  p.is_first_stage = RH_LLM_TEXT(g, "%s == 0", p.stage);
  p.is_last_stage = RH_LLM_TEXT(g, "%s == stages - 1", p.stage);
  return p;
}

static void put_end_layer(const rh_llm_generator *g, rh_part *block, const pass *p,
                          bool is_output) {
  const rh_llm_unit unit = {is_output ? "output_weights" : "embedding_weights"};
  // A device that has both ends of a tied model holds that weight once.
  const bool has_weights = !is_output || g->is_pipelined || !g->model->has_tied_embeddings;
  block = rh_llm_put_if(g, block, is_output ? "last stage" : "first stage",
                        is_output ? p->is_last_stage : p->is_first_stage);
  // The output layer's backward pass comes straight after its forward pass, and the embedding's
  // needs no weights.
  if (has_weights && !p->is_backward)
    rh_llm_put_gather(g, block, unit, false, p->is_once);
  (is_output ? rh_llm_put_output_layer : rh_llm_put_embedding)(g, block, p->is_backward);
  if (has_weights && p->is_backward)
    rh_llm_put_reduction(g, block, unit, p->is_once);
}

static const char *is_dense_layer(const rh_llm_generator *g, const pass *p) {
  if (!g->has_dense_layers || !g->has_mixtures)
    return NULL;
  const char *index =
      p->is_backward ? RH_LLM_TEXT(g, "%s - 1 - layer", rh_llm_stage_layers(g, p->stage)) : "layer";
  if (g->is_pipelined)
    index = RH_LLM_TEXT(g, "%s + %s", rh_llm_layers_before(g, p->stage), index);
  return rh_llm_define(g, RH_LLM_TEXT(g, "is_%s_dense", p->name),
                       RH_LLM_TEXT(g, "%s < dense_layers", index), NULL);
}

static void put_pass(const rh_llm_generator *g, rh_part *outer, const pass *p) {
  const rh_llm_unit unit = {NULL, is_dense_layer(g, p)};
  const char *layers = rh_llm_stage_layers(g, p->stage);
  rh_part *block = RH_LLM_BLOCK(g, outer, "sequential", "name", p->name, "when", p->exists);
  if (is_interleaved(g))
    RH_LLM_THUNK(g, block, "wait", "for", p->is_backward ? "pp_backward" : "pp");
  put_end_layer(g, block, p, p->is_backward);
  rh_part *layer = RH_LLM_BLOCK(g, block, "repeat", "times", layers, "as", "layer");
  rh_llm_put_gather(g, layer, unit, p->is_backward, p->is_once);
  rh_llm_put_layer(g, layer, p->is_backward, unit.is_dense);
  if (p->is_backward)
    rh_llm_put_reduction(g, layer, unit, p->is_once);
  put_end_layer(g, block, p, !p->is_backward);
  // The GPU waits for its host only if launching the layers takes longer than running them.
  const bool is_twice = p->is_backward && g->layout.recompute == RH_LLM_RECOMPUTE_FULL;
  RH_LLM_THUNK(g, block, "sleep", "name", "host", "time",
               RH_LLM_TEXT(g, "%s * host_layer_time%s", layers, is_twice ? "" : " / 2"));
}

// The message with the result of a pass, or with its input.
static void put_message(const rh_llm_generator *g, rh_part *group, const pass *p, bool sends) {
  const bool is_next = sends != p->is_backward;
  const char *when =
      RH_LLM_TEXT(g, "%s && %s %s", p->exists, p->stage, is_next ? "< stages - 1" : "> 0");
  const char *buffer =
      RH_LLM_TEXT(g, "%s_%s", sends ? "sent" : "received", p->is_backward ? "gradients" : "states");
  RH_LLM_THUNK(g, group, sends ? "send" : "recv", "clique",
               is_interleaved(g) && p->is_backward ? "pp_backward" : "pp", sends ? "in" : "out",
               buffer, "peer", is_next ? "(rank + 1) % ranks" : "(rank - 1) % ranks", "when", when);
}

// With virtual stages a pass's messages run beside the next pass, which goes the other way.
static void put_exchange(const rh_llm_generator *g, rh_part *block, const pass *done,
                         const pass *next) {
  const char *stream = !is_interleaved(g) ? NULL : done->is_backward ? "pp_backward" : "pp";
  if (stream)
    RH_LLM_THUNK(g, block, "wait", "for", "main", "stream", stream);
  rh_part *group = RH_LLM_BLOCK(g, block, "group", "stream", stream);
  put_message(g, group, done, true);
  put_message(g, group, next, false);
}

void rh_llm_put_passes(const rh_llm_generator *g, rh_part *block) {
  const pass forward = pass_in(g, false, false);
  const pass backward = pass_in(g, false, true);
  if (!g->is_pipelined) {
    rh_part *turn = RH_LLM_BLOCK(g, block, "repeat", "times", "micro_batches", "as", "turn");
    put_pass(g, turn, &forward);
    put_pass(g, turn, &backward);
    return;
  }
  RH_LLM_THUNK(g, block, "recv", "clique", "pp", "out", "received_states", "peer", "rank - 1",
               "when", "rank > 0", "stream", is_interleaved(g) ? "pp" : NULL);
  rh_part *turn =
      RH_LLM_BLOCK(g, block, "repeat", "times",
                   RH_LLM_TEXT(g, "%s + %s", pass_count(g), first_backward_turn(g)), "as", "turn");
  const pass next_forward = pass_in(g, true, false);
  const pass next_backward = is_interleaved(g) ? pass_in(g, true, true) : backward;
  put_pass(g, turn, &forward);
  put_exchange(g, turn, &forward, is_interleaved(g) ? &next_forward : &backward);
  put_pass(g, turn, &backward);
  put_exchange(g, turn, &backward, is_interleaved(g) ? &next_backward : &next_forward);
}
