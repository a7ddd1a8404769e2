// What each kind of instruction becomes, judged by running it. The modules are made up.
#include "hlo/modules.h"
#include "real/on_backends.h"

#define GLOBAL "channel_id=1, use_global_device_ids=true, "
#define PAIRS "replica_groups={{0,1},{2,3}}"

static void a_collective_is_the_same_in_all_four_spellings(void **state) {
  assert_lines(
      import_module(
          FOUR SUM
          "%wrapped (p: f32[8]) -> f32[4] {\n %p = f32[8]{0} parameter(0)\n"
          " ROOT %inner = f32[4]{0} reduce-scatter(f32[8]{0} %p), " GLOBAL PAIRS ", to_apply=%sum\n"
          "}, execution_thread=\"parallel\"\n"
          "ENTRY e {\n x = f32[8] parameter(0)\n"
          " plain = f32[8] all-reduce(x), " GLOBAL PAIRS ", to_apply=sum\n"
          " s1 = f32[8] all-reduce-start(plain), " GLOBAL PAIRS ", to_apply=sum\n"
          " d1 = f32[8] all-reduce-done(s1)\n"
          " s2 = (f32[8], f32[16]) all-gather-start(d1), " GLOBAL PAIRS "\n"
          " d2 = f32[16] all-gather-done(s2)\n"
          " s3 = ((f32[8]), f32[4]) async-start(d1), calls=%wrapped\n"
          " u3 = ((f32[8]), f32[4]) async-update(s3)\n d3 = f32[4] async-done(u3)\n"
          " s4 = ((f32[4]), f32[4]) all-to-all-start(d3), channel_id=1, dimensions={0}\n"
          " d4 = f32[4] all-to-all-done(s4)\n"
          " s5 = (f32[4], f32[4], u32[], u32[]) collective-permute-start(d4), channel_id=1,\n"
          "   source_target_pairs={{0,1}},\n"
          "   backend_config={\"collective_backend_config\":{\"is_sync\":true}}\n"
          " ROOT d5 = f32[4] collective-permute-done(s5)\n}"),
      "{'kind': 'hlo', 'devices': 4, 'collectives': {'all_reduce': 2, 'all_gather': 1,"
      " 'reduce_scatter': 1, 'all_to_all': 1, 'permute': 1}}");
  run_scenario("");
  assert_answer("SELECT name, kind, stream, ranks FROM ops WHERE device = 0 AND ranks",
                "plain,all_reduce,main,2\ns1,all_reduce,comm,2\ns2,all_gather,comm,2\n"
                "inner,reduce_scatter,comm,2\ns4,all_to_all,comm,4\ns5,permute,main,4");
}

static void every_kind_runs_at_any_scale(void **state) {
  import_module(FOUR SUM REDUCER(
      "any", "pred",
      "or") "ENTRY e {\n x = f32[64] parameter(0)\n y = pred[3] parameter(1)\n n = s32[2] "
            "parameter(2)\n"
            " both = (f32[64], f32[64]) all-reduce(x, x), " GLOBAL PAIRS ", to_apply=sum\n"
            " seen = pred[3] all-reduce(y), " GLOBAL "replica_groups={{0},{1,2,3}}, to_apply=any\n"
            " a = f32[64] get-tuple-element(both), index=1\n"
            " blocks = (f32[64], f32[64]) all-to-all(a, x), channel_id=2, " PAIRS "\n"
            " b = f32[64] get-tuple-element(blocks), index=1\n"
            " wide = (f32[128], pred[6]) all-gather(b, y), " GLOBAL PAIRS "\n"
            " some = f32[64] collective-broadcast(b), channel_id=1, replica_groups={{1,0}}\n"
            " turned = f32[64] collective-permute(some), channel_id=1, "
            "source_target_pairs={{0,3},{3,1}}\n"
            " ragged = f32[64] ragged-all-to-all(turned, x, n, n, n, n), channel_id=1,"
            "  replica_groups=[2,2]<=[2,2]T(1,0)\n"
            " ROOT part = f32[16] reduce-scatter(ragged), " GLOBAL "replica_groups=[1,4]<=[4],"
            " to_apply=sum\n}");
  assert_contains(scenario_text(), "op: max");
  run_scenario(rh_format("--backend mock,%s", backend_of(state)).text);
  run_scenario("--backend mock,sim --set scale=3,1000 --set ragged_percent=50");
  const char *sizes = "SELECT bytes FROM ops WHERE device = 0 AND name IN ('both', 'blocks')";
  run_scenario("");
  assert_string_equal(answer(sizes), "256\n256\n512\n");
  run_scenario("--set scale=4");
  assert_string_equal(answer(sizes), "64\n64\n128\n");
}

static void groups_follow_the_mode(void **state) {
  static const char *const cases[][2] = {
      {"replica_groups={{1,0}}", "{mode: cross_replica, groups: \"{{1,0}}\"}"},
      {"channel_id=1, replica_groups={{0},{1}}", "2x4: {mode: cross_replica_and_partition"},
      {GLOBAL "replica_groups=[2,4]<=[4,2]T(1,0)", "2x4: {mode: flattened_id"},
      {GLOBAL "replica_groups=mesh['a'=4,'b'=1,'c'=2], device_ids=([2,4]T(1,0)) {'c'}", "4x2: "},
      {"replica_groups={}", "4x2: {mode: cross_replica}"},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    char text[512];
    snprintf(text, sizeof text,
             HEADER(", replica_count=2, num_partitions=4") SUM
             "ENTRY e {\n x = f32[2] parameter(0)\n y = f32[2] all-reduce(x), %s, to_apply=sum\n}",
             cases[i][0]);
    assert_lines(import_module(text), "{'devices': 8}");
    assert_contains(scenario_text(), cases[i][1]);
    run_scenario("");
  }
}

static void a_device_count_that_the_header_lacks_is_a_parameter(void **state) {
  assert_lines(import_module(HEADER("") SUM
                             "ENTRY e {\n x = f32[2] parameter(0)\n"
                             " y = f32[16] all-gather(x), " GLOBAL "replica_groups=[1,8]<=[8]\n"
                             " z = f32[16] all-reduce(y), " GLOBAL "replica_groups=[4,2]<=[8]\n}"),
               "{'devices': 8}");
  run_scenario("--set num_partitions=2,32");
  assert_answer("SELECT name, ranks FROM ops WHERE device = 0 ORDER BY 1, 2",
                "y,2\ny,32\nz,2\nz,2");
}

static void permutes_send_where_their_pairs_say(void **state) {
  static const char *const cases[][2] = {
      {"{0,1},{1,2},{2,3},{3,0}", "to: \"(rank + 1) % ranks\""},
      {"{0,1},{1,0},{2,3},{3,2}", "to: \"rank - rank % 2 + (rank + 1) % 2\""},
      {"{1,0},{2,1},{3,2}", "to: \"rank - 1 >= 0 ? rank - 1 : -1\""},
      {"{0,1},{2,3}", "to: \"rank % 2 + 1 < 2 ? rank + 1 : -1\""},
      {"{0,1},{1,2}", "pairs: [[0, 1], [1, 2]]"},
      {"{0,3},{1,2},{2,1},{3,0}", "pairs: [[0, 3], "},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    char text[512];
    snprintf(text, sizeof text,
             FOUR "ENTRY e {\n x = f32[2] parameter(0)\n"
                  " y = f32[2] collective-permute(x), channel_id=1, source_target_pairs={%s}\n}",
             cases[i][0]);
    import_module(text);
    assert_contains(scenario_text(), cases[i][1]);
  }
}

#define CHAIN "channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs="
#define TRANSFER "(f32[8], u32[], token[])"
#define STATE "(" TRANSFER ", " TRANSFER ")"

static void sends_and_receives_stay_in_flight_across_turns(void **state) {
  assert_lines(
      import_module(
          FOUR "test {\n p = " STATE " parameter(0)\n ROOT c = pred[] constant(true)\n}\n"
               "body {\n p = " STATE " parameter(0)\n t = token[] after-all()\n"
               " k = f32[8] iota(), iota_dimension=0\n"
               " r0 = " TRANSFER " get-tuple-element(p), index=0\n"
               " s0 = " TRANSFER " get-tuple-element(p), index=1\n"
               " got = (f32[8], token[]) recv-done(r0), channel_id=1\n"
               " gone = token[] send-done(s0), channel_id=1\n"
               " r = " TRANSFER " recv(t), " CHAIN "{{0,1},{1,2}},_xla_send_recv_validation="
               "\"{{0,1},{1,9}}\"}\n"
               " s = " TRANSFER " send(k, t), " CHAIN "{{0,1},{1,2}},_xla_send_recv_validation="
               "\"{{0,1},{1,9}}\"}\n ROOT next = " STATE " tuple(r, s)\n}\n"
               "ENTRY e {\n x = f32[8] parameter(0)\n t = token[] after-all()\n"
               " r1 = " TRANSFER " recv(t), " CHAIN "\"{{3,0}}\",_xla_send_recv_pipeline=\"1\"}\n"
               " s1 = " TRANSFER " send(x, t), " CHAIN
               "\"{{3,0}}\",_xla_send_recv_pipeline=\"1\"}\n"
               " host = " TRANSFER " send(x, t), channel_id=2, is_host_transfer=true\n"
               " first = " STATE " tuple(r1, s1)\n"
               " w = " STATE " while(first), condition=test, body=body,"
               " backend_config={\"known_trip_count\":{\"n\":\"5\"}}\n"
               " r2 = " TRANSFER " get-tuple-element(w), index=0\n"
               " ROOT last = (f32[8], token[]) recv-done(r2), channel_id=1\n}"),
      "{'collectives': {'send': 2, 'recv': 2}}");
  assert_contains(scenario_text(), "- async_done: {name: got, for: r1}");
  assert_contains(scenario_text(), "- async_done: {name: last, for: r1}");
  run_scenario("");
  assert_answer("SELECT device, name, stream, count(*) FROM ops WHERE ranks GROUP BY 1, 2",
                "0,r1,p2p1,1\n0,s,p2p0,2\n1,r,p2p0,2\n1,s,p2p0,4\n2,r,p2p0,4\n3,s1,p2p1,1");
}

static void a_ring_of_sends_needs_its_group(void **state) {
  import_module(FOUR "both {\n x = f32[8] parameter(0)\n t = token[] after-all()\n"
                     " s = " TRANSFER " send(x, t), " CHAIN "{{0,1},{1,2},{2,3},{3,0}}}\n"
                     " r = " TRANSFER " recv(t), " CHAIN "{{0,1},{1,2},{2,3},{3,0}}}\n"
                     " ROOT all = " STATE " tuple(s, r)\n}\n"
                     "ENTRY e {\n x = f32[8] parameter(0)\n"
                     " a = ((f32[8]), " STATE ") async-start(x), calls=both\n"
                     " d = " STATE " async-done(a)\n}");
  run_scenario("");
  assert_lines(
      shell_expecting(1, "sed -i s/group:/sequential:/ s.yaml; rehearse run s.yaml --json"),
      "{'outcome': 'deadlock'}");
}

static void import_loop(const char *first, const char *step, const char *test, const char *config) {
  char text[1536];
  snprintf(
      text, sizeof text,
      "HloModule m, num_partitions=2\n" SUM
      "test {\n p = (s32[], s32[], f32[]) parameter(0)\n i = s32[] get-tuple-element(p), index=0\n"
      " n = s32[] get-tuple-element(p), index=1\n x = f32[] get-tuple-element(p), index=2\n"
      " ROOT c = pred[] compare(%s\n}\n"
      "body {\n p = (s32[], s32[], f32[]) parameter(0)\n i = s32[] get-tuple-element(p), index=0\n"
      " n = s32[] get-tuple-element(p), index=1\n x = f32[] get-tuple-element(p), index=2\n"
      " three = s32[] constant(3)\n j = s32[] %s\n y = f32[] all-reduce(x), channel_id=1\n"
      " ROOT next = (s32[], s32[], f32[]) tuple(j, n, y)\n}\n"
      "ENTRY e {\n x = f32[] parameter(0)\n i = s32[] constant(%s)\n n = s32[] constant(10)\n"
      " p = (s32[], s32[], f32[]) tuple(i, n, x)\n"
      " w.1 = (s32[], s32[], f32[]) while(p), condition=test, body=body%s\n}",
      test, step, first, config);
  assert_lines(import_module(text), "{'collectives': {'all_reduce': 1}}");
}

static void a_trip_count_is_stated_proved_or_a_parameter(void **state) {
  static const char *const cases[][5] = {
      {"1", "add(i, three)", "i, n), direction=LT", "", "times: 3\n"},
      {"1", "add(three, i)", "n, i), direction=GE", "", "times: 4\n"},
      {"20", "subtract(i, three)", "i, n), direction=GT", "", "times: 4\n"},
      {"-2", "add(i, three)", "i, n), direction=NE", "", "times: 4\n"},
      {"11", "add(i, three)", "i, n), direction=LT", "", "times: 0\n"},
      {"1", "add(i, i)", "x, x), direction=LT",
       ", backend_config={\"known_trip_count\":{},\"n\":3}", "times: 0\n"},
      {"1", "add(i, i)", "x, x), direction=LT",
       ", backend_config=\"{\\\"known_trip_count\\\":{\\\"n\\\":\\\"7\\\"}}\"", "times: 7\n"},
      {"0", "add(i, three)", "i, n), direction=NE", "", "times: w_1_trips\n"},
      {"1", "subtract(three, i)", "i, n), direction=LT", "", "times: w_1_trips\n"},
      {"1", "multiply(i, three)", "i, n), direction=LT", "", "times: w_1_trips\n"},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    import_loop(cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
    assert_contains(scenario_text(), cases[i][4]);
  }
  run_scenario("--set w_1_trips=6");
  assert_answer("SELECT count(*) FROM ops WHERE device = 0 AND name = 'y'", "6");
}

#define BRANCH(name) name " {\n p = f32[4] parameter(0)\n ROOT " name " = f32[4] negate(p)\n}\n"

static void branches_follow_ids_or_a_parameter(void **state) {
  import_module(FOUR BRANCH("a") BRANCH("b") BRANCH("c") BRANCH("d") BRANCH("f") BRANCH(
      "g") "ENTRY e {\n x = f32[4] parameter(0)\n data = pred[] parameter(1)\n"
           " id = u32[] partition-id()\n one = u32[] constant(1)\n"
           " table = s32[4] constant({0,0,1,1})\n"
           " row = s32[1] dynamic-slice(table, id), dynamic_slice_sizes={1}\n"
           " k = s32[] bitcast(row)\n"
           " c1 = f32[4] conditional(k, x, x), branch_computations={a, b}\n"
           " early = pred[] compare(id, one), direction=LT\n"
           " c2 = f32[4] conditional(early, x, x), true_computation=c, false_computation=d\n"
           " wrapped = u32[] subtract(id, one)\n"
           " late = pred[] compare(wrapped, one), direction=GT\n"
           " c3 = f32[4] conditional(late, x, x), true_computation=f, false_computation=g\n}");
  run_scenario("--set c3_branch=1");
  assert_answer("SELECT name, min(device), max(device) FROM ops WHERE name IN ('a', 'b', 'c', 'd',"
                " 'f', 'g') GROUP BY 1",
                "a,0,1\nb,2,3\nc,0,0\nd,1,3\ng,0,3");
}

static void kernels_get_flops_and_bytes_from_shapes(void **state) {
  import_module(HEADER(
      "") "put {\n all = f32[100,8] parameter(0)\n from = f32[100,8] parameter(1)\n"
          " i = s32[] constant(0)\n row = f32[1,8] dynamic-slice(from, i, i), "
          "dynamic_slice_sizes={1,8}\n"
          " twice = f32[1,8] add(row, row)\n ROOT u = f32[100,8] dynamic-update-slice(all, twice, "
          "i, i)\n}\n"
          "ENTRY e {\n a = bf16[2,3,5] parameter(0)\n b = bf16[2,5,7] parameter(1)\n"
          " x = f32[1,8,8,4] parameter(2)\n k = f32[3,3,4,16] parameter(3)\n"
          " p = f32[100,8] parameter(4)\n q = f32[100,8] parameter(5)\n"
          " fused = f32[100,8] fusion(p, q), kind=kLoop, calls=put\n"
          " dot = bf16[2,3,7] dot(a, b), lhs_batch_dims={0}, lhs_contracting_dims={2}\n"
          " gemm = (bf16[2,3,7], s8[0]) custom-call(a, b), "
          "custom_call_target=\"__cublas$lt$matmul\","
          " backend_config={\"lhs_contracting_dimensions\":[\"2\"],\"lhs_batch_dimensions\":[\"0\"]"
          "}\n"
          " y = f32[1,6,6,16] convolution(x, k), window={size=3x3}, dim_labels=b01f_01io->b01f\n"
          " dx = (f32[1,8,8,4], u8[0]) custom-call(y, k), dim_labels=b01f_01io->b01f,"
          " custom_call_target=\"__cudnn$convBackwardInput\"\n"
          " dk = (f32[3,3,4,16], u8[0]) custom-call(x, y), dim_labels=b01f_01io->b01f,"
          " custom_call_target=\"__cudnn$convBackwardFilter\"\n"
          " heads = bf16[2,3,5] custom-call(a, a, a), custom_call_target=\"__cudnn$fmhaSoftmax\","
          " backend_config={\"intermediate_tensor_shape\":{\"dimensions\":[\"2\",\"3\",\"3\"]}}\n"
          " odd = f32[2] custom-call(a), custom_call_target=\"my: op # 1\"\n}");
  static const char *const lines[] = {
      "fused, flops: 8/scale, bytes: 64/scale, in: [b4, b5], out: [b4]",
      "dot, matmul: {m: 3/scale, n: 7, k: 5, batch: 2}, in",
      "gemm, matmul: {m: 3/scale, n: 7, k: 5, batch: 2}, in",
      "y, flops: 41472/scale, bytes: 5632/scale, type: tf32",
      "dx, flops: 41472/",
      "dk, flops: 41472/",
      "heads, attention: {length: 3/scale, kv_length: 3, heads: 2, head_size: 5}, in",
      "odd, flops: my__op___1_flops/scale, bytes: 68/scale"};
  for (size_t i = 0; i < RH_LENGTH(lines); i++)
    assert_contains(scenario_text(), lines[i]);
  run_scenario("--backend sim --set my__op___1_flops=1e15");
  assert_answer("SELECT time_us > 1e5 FROM runs", "1");
}

static void products_and_attention_keep_their_types_and_shapes(void **state) {
  import_module(HEADER(
      "") "biased {\n x = f16[64,32] parameter(0)\n w = f16[16,32] parameter(1)\n b = f16[64,16] "
          "parameter(2)\n"
          " d = f16[64,16] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={1}\n"
          " ROOT s = f16[64,16] add(d, b)\n}\n"
          "twice {\n x = f64[8,8] parameter(0)\n"
          " d = f64[8,8] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n"
          " ROOT e = f64[8,8] dot(d, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n}\n"
          "ENTRY e {\n x = f16[64,32] parameter(0)\n w = f16[16,32] parameter(1)\n"
          " b = f16[64,16] parameter(2)\n s = f32[8,8] parameter(3)\n t = f64[8,8] parameter(4)\n"
          " e = f8e4m3fn[32,16] parameter(5)\n q = bf16[2,64,8,32] parameter(6)\n"
          " k = bf16[2,128,2,32] parameter(7)\n z = f32[0,8] parameter(8)\n"
          " one = f16[64,16] fusion(x, w, b), kind=kCustom, calls=biased\n"
          " two = f64[8,8] fusion(t), kind=kCustom, calls=twice\n"
          " fast = f32[8,8] dot(s, s), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n"
          " exact = f32[8,8] dot(s, s), lhs_contracting_dims={1}, "
          "operand_precision={highest,highest}\n"
          " empty = f32[0,8] dot(z, s), lhs_contracting_dims={1}\n"
          " narrow = (bf16[32,32], s8[4096]) custom-call(e, e), "
          "custom_call_target=\"__cublas$lt$matmul$f8\","
          " backend_config={\"lhs_contracting_dimensions\":[\"1\"],\"lhs_batch_dimensions\":[]}\n"
          " cudnn = bf16[2,64,8,32] custom-call(q, k, k), "
          "custom_call_target=\"__cudnn$fmhaSoftmaxBackward\","
          " backend_config={\"mask_type\":\"CAUSAL\",\"sliding_window_length\":16,"
          "\"intermediate_tensor_shape\":{\"dimensions\":[\"2\",\"8\",\"64\",\"128\"]}}\n"
          " engine = bf16[2,64,8,32] custom-call(q, k, k), "
          "custom_call_target=\"te_fused_attn_forward_ffi\","
          " backend_config={attn_heads = 8 : i64, input_batch = 2 : i64, kv_max_seqlen = 128 : i64,"
          " mask_type = 0 : i64, num_gqa_groups = 2 : i64, q_max_seqlen = 64 : i64, qk_head_dim = "
          "32 : i64,"
          " v_head_dim = 16 : i64, window_size_left = -1 : i64}\n}");
  static const char *const lines[] = {
      "one, matmul: {m: 64/scale, n: 16, k: 32}, bytes: 2048/scale, type: f16",
      "two, flops: 2048/scale, bytes: 1024/scale, type: f64",
      "fast, matmul: {m: 8/scale, n: 8, k: 8}, type: tf32",
      "exact, matmul: {m: 8/scale, n: 8, k: 8}, type: f32",
      "narrow, matmul: {m: 32/scale, n: 32, k: 16, quantize: false}, type: f8e4m3",
      "cudnn, attention: {batch: 2, length: 64/scale, kv_length: 128, heads: 8, kv_heads: 2,",
      "head_size: 32, window: 16, causal: true, backward: true}",
      "kv_length: 128, heads: 8, kv_heads: 2, head_size: 32, value_size: 16}"};
  for (size_t i = 0; i < RH_LENGTH(lines); i++)
    assert_contains(scenario_text(), lines[i]);
  run_scenario("--backend sim");
  run_scenario("--backend sim --set scale=1000");
}

static void an_unscheduled_chain_is_one_kernel(void **state) {
  import_module("HloModule m\nENTRY e {\n x = f32[100] parameter(0)\n c = f32[] constant(2)\n"
                " cs = f32[100] broadcast(c), dimensions={}\n y = f32[100] multiply(x, cs)\n"
                " ROOT z = f32[100] tanh(y)\n}");
  assert_contains(scenario_text(), "thunks:\n- compute: {name: z, flops: 200/scale, bytes: 804/");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_collective_is_the_same_in_all_four_spellings),
      test_on_both(every_kind_runs_at_any_scale),
      shell_test(groups_follow_the_mode),
      shell_test(a_device_count_that_the_header_lacks_is_a_parameter),
      shell_test(permutes_send_where_their_pairs_say),
      shell_test(sends_and_receives_stay_in_flight_across_turns),
      shell_test(a_ring_of_sends_needs_its_group),
      shell_test(a_trip_count_is_stated_proved_or_a_parameter),
      shell_test(branches_follow_ids_or_a_parameter),
      shell_test(kernels_get_flops_and_bytes_from_shapes),
      shell_test(products_and_attention_keep_their_types_and_shapes),
      shell_test(an_unscheduled_chain_is_one_kernel),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
