// The engine, driven with no job and no executor.
#include "mock/client.h"

#include "mock/engine/call.h"
#include "support/virtual.h"

enum {
  RANKS = 3
};

static struct {
  rh_context *context;
  rh_client client;
  const rh_device_list *devices;
  rh_virtual_host *hosts[RANKS];
  rh_stream *streams[RANKS][2];
  rh_virtual_clique *cliques[2];
} t;

static void open_with(rh_client_options options) {
  const rh_device_id ids[RANKS] = {{0}, {1}, {2}};
  options.device_count = RANKS;
  options.assumptions.values[RH_KERNEL_OVERLAP] = true;
  options.assumptions.values[RH_LAUNCH_QUEUE] = RH_UNLIMITED;
  assert_ok(rh_context_create(&t.context));
  assert_ok(rh_client_open(&t.client, t.context, &options));
  assert_ok(rh_device_list_intern(t.context, ids, RANKS, &t.devices));
  for (int rank = 0; rank < RANKS; rank++) {
    assert_ok(rh_client_add_host(&t.client, ids[rank], NULL, &t.hosts[rank]));
    assert_ok(rh_stream_create(&t.hosts[rank]->base, "main", &t.streams[rank][0]));
    assert_ok(rh_stream_create(&t.hosts[rank]->base, "side", &t.streams[rank][1]));
  }
  for (size_t i = 0; i < RH_LENGTH(t.cliques); i++)
    assert_ok(rh_client_add_clique(&t.client, t.devices, &t.cliques[i]));
}

static int close_client(void **state) {
  rh_client_close(&t.client);
  rh_context_destroy(t.context);
  return 0;
}

static rh_site site_of(rh_thunk_info location) {
  rh_site site;
  assert_ok(rh_client_add_location(&t.client, &location, &site));
  return site;
}

static rh_site all_reduce_at(uint32_t line, const char *clique) {
  return site_of((rh_thunk_info){RH_THUNK_ALL_REDUCE, .line = line, .clique = clique});
}

static void all_reduce(int rank, int clique, rh_site site, uint64_t count) {
  assert_ok(rh_launch_call(&t.cliques[clique]->ranks[rank].base, t.streams[rank][0],
                           &(rh_operation){RH_THUNK_ALL_REDUCE, site, RH_F32, .count = count}));
}

static void assert_outcome(rh_outcome outcome) {
  assert_ok(rh_client_conclude(&t.client));
  assert_int_equal(t.client.result->outcome, outcome);
}

static void assert_only(const rh_device_set *devices, int device) {
  assert_int_equal(devices->count, 1);
  assert_int_equal(devices->items[0].value, device);
}

static void assert_message(const char *message) {
  assert_int_equal(t.client.result->findings.count, 1);
  assert_string_equal(t.client.result->findings.items[0].message, message);
}

static void a_rank_is_absent_only_once_it_can_issue_no_more(void **state) {
  open_with((rh_client_options){.noun = "rank"});
  const rh_site site = site_of(
      (rh_thunk_info){RH_THUNK_ALL_REDUCE, .line = 7, .clique = "dp", .source = "train.py:27"});
  const rh_site sync = site_of((rh_thunk_info){RH_THUNK_SYNC, .line = 8});
  for (int rank = 0; rank < 2; rank++) {
    all_reduce(rank, 0, site, 4);
    assert_ok(rh_client_synchronize(t.hosts[rank], sync, t.streams[rank][0]));
  }
  assert_outcome(RH_OUTCOME_COMPLETED);
  assert_true(rh_client_is_blocked(t.hosts[0]));
  rh_host_finish(t.hosts[2]);
  assert_outcome(RH_OUTCOME_DEADLOCK);
  assert_only(&t.client.stuck.culprits, 2);
  assert_int_equal(t.client.stuck.causes.items[0]->absence, RH_ABSENT_FINISHED);
  assert_message(
      "rank 2 never arrived for all_reduce on dp (line 7, from train.py:27)\n"
      "  rank 2: finished without arriving\n"
      "  ranks 0-1, stream main: all_reduce on dp (line 7, from train.py:27) waits for rank 2\n"
      "  ranks 0-1, host: sync (line 8) waits for stream main\n"
      "  hint: look for a 'when' or a loop count that differs by device, here or earlier");
}

static void a_host_goes_on_when_its_stream_is_done(void **state) {
  open_with((rh_client_options){0});
  const rh_site site = all_reduce_at(1, "dp");
  for (int rank = 0; rank < RANKS; rank++)
    all_reduce(rank, 0, site, 4);
  assert_ok(rh_client_synchronize(t.hosts[0], (rh_site){0}, NULL));
  assert_true(rh_client_is_blocked(t.hosts[0]));
  assert_outcome(RH_OUTCOME_COMPLETED);
  assert_false(rh_client_is_blocked(t.hosts[0]));
  assert_int_equal(t.client.result->thunks.items[0].calls, RANKS);
}

static void a_cycle_is_certain_though_hosts_may_go_on(void **state) {
  open_with((rh_client_options){0});
  const rh_site sites[] = {all_reduce_at(1, "dp"), all_reduce_at(2, "tp")};
  for (int rank = 0; rank < RANKS; rank++)
    for (int i = 0; i < 2; i++)
      all_reduce(rank, i ^ (rank == 1), sites[i ^ (rank == 1)], 4);
  assert_outcome(RH_OUTCOME_DEADLOCK);
  assert_true(rh_stuck_groups_form_cycle(&t.client.stuck));
  assert_only(&t.client.stuck.culprits, 1);
  assert_int_equal(t.client.stuck.all.items[0]->reason.code, RH_STUCK_ON_RANKS);
}

static void exchange(int rank, rh_thunk_kind kind, int peer) {
  const rh_site site = site_of((rh_thunk_info){kind, .line = 1, .clique = "pp"});
  assert_ok(rh_launch_call(&t.cliques[1]->ranks[rank].base, t.streams[rank][0],
                           &(rh_operation){kind, site, RH_F32, .count = 4, .peer = {peer}}));
}

static void all_reduce_and_synchronize(void) {
  const rh_site site = all_reduce_at(2, "dp");
  for (int rank = 0; rank < RANKS; rank++) {
    all_reduce(rank, 0, site, 4);
    assert_ok(rh_client_synchronize(t.hosts[rank], (rh_site){0}, t.streams[rank][0]));
  }
  assert_outcome(RH_OUTCOME_DEADLOCK);
}

static void a_rank_that_skipped_a_call_is_the_only_culprit_of_its_cycle(void **state) {
  open_with((rh_client_options){0});
  exchange(0, RH_THUNK_SEND, 1);
  exchange(2, RH_THUNK_RECV, 1);
  all_reduce_and_synchronize();
  assert_only(&t.client.stuck.culprits, 1);
}

static void a_call_too_many_is_not_blamed_on_its_peer(void **state) {
  open_with((rh_client_options){0});
  exchange(0, RH_THUNK_SEND, 1);
  all_reduce_and_synchronize();
  assert_only(&t.client.stuck.culprits, 0);
}

static void one_thread_that_makes_each_rank_in_turn_hangs(void **state) {
  open_with((rh_client_options){0});
  const rh_site site = site_of((rh_thunk_info){RH_THUNK_ACQUIRE, .line = 3, .clique = "world"});
  rh_communicator *communicator;
  assert_ok(
      rh_client_init_rank(t.hosts[0], site, &(rh_client_init){"world", t.devices}, &communicator));
  assert_outcome(RH_OUTCOME_COMPLETED);
  for (int rank = 1; rank < RANKS; rank++)
    assert_ok(rh_client_block(t.hosts[rank], (rh_blocked_on){RH_WAIT_PROGRAM},
                              &(rh_awaited){{0}, t.hosts[0]}, 1));
  assert_outcome(RH_OUTCOME_DEADLOCK);
  assert_message(
      "wait cycle: device 0 host -> device 1 host -> device 0 host\n"
      "  device 0, host: acquire on world (line 3) waits to create clique world with devices 1-2\n"
      "  devices 1-2, host: the start of the program waits for host on device 0\n"
      "  hint: making a clique blocks the host until every member comes; make cliques in one "
      "order");
}

static void a_first_collective_blocks_its_host_until_all_have_called(void **state) {
  open_with((rh_client_options){.assumptions.values[RH_RUNTIME_CONNECT] = true});
  const rh_site site = all_reduce_at(1, "dp");
  for (int rank = 0; rank < RANKS; rank++) {
    assert_int_equal(rh_client_is_blocked(t.hosts[0]), rank > 0);
    all_reduce(rank, 0, site, 4);
  }
  assert_false(rh_client_is_blocked(t.hosts[0]));
}

static void a_mismatch_names_its_field_and_the_odd_rank(void **state) {
  open_with((rh_client_options){0});
  const rh_site site = all_reduce_at(5, "dp");
  for (int rank = 0; rank < RANKS; rank++)
    all_reduce(rank, 0, site, rank ? 4 : 8);
  assert_outcome(RH_OUTCOME_MISMATCH);
  const rh_mismatch *mismatch = &t.client.mismatches.mismatch;
  assert_int_equal(mismatch->difference, RH_DIFFERS_IN_COUNT);
  assert_int_equal(mismatch->usual->signature.count, 4);
  assert_int_equal(mismatch->odd->signature.count, 8);
  assert_only(&mismatch->culprits, 0);
}

static void write_on(rh_stream *stream, uint32_t line, uint32_t buffer) {
  const rh_site site = site_of((rh_thunk_info){RH_THUNK_COMPUTE, .line = line});
  const rh_region region = {.count = 4, .use = {buffer, RH_WRITE}};
  assert_ok(rh_launch_kernel(
      stream, &(rh_operation){RH_THUNK_COMPUTE, site, .others = &region, .other_count = 1}));
}

static void an_event_of_another_device_orders_writes(void **state) {
  open_with((rh_client_options){.finds_races = true});
  const rh_site wait = site_of((rh_thunk_info){RH_THUNK_WAIT});
  uint32_t x;
  rh_event *event;
  assert_ok(rh_client_add_buffer(&t.client, "x", &x));
  assert_ok(rh_event_create(&t.hosts[0]->base, &event));
  write_on(t.streams[0][0], 1, x);
  assert_ok(rh_record_event(t.streams[0][0], event));
  assert_ok(rh_launch_wait(t.streams[1][0], event, &wait));
  write_on(t.streams[1][0], 2, x);
  assert_outcome(RH_OUTCOME_COMPLETED);
  assert_int_equal(t.client.hazards.all.count, 0);

  assert_ok(rh_client_await_event(t.hosts[1], wait, event));
  write_on(t.streams[1][1], 3, x);
  assert_outcome(RH_OUTCOME_COMPLETED);
  assert_int_equal(t.client.hazards.all.count, 1);
  assert_int_equal(t.client.hazards.all.items[0]->kind, RH_HAZARD_UNORDERED);
  assert_only(&t.client.hazards.all.items[0]->devices, 1);
  assert_message("nothing orders line 2 and line 3, which both use x[0:4] on device 1\n"
                 "  stream main: compute (line 2) writes x[0:4]\n"
                 "  stream side: compute (line 3) writes x[0:4]\n"
                 "  hint: have the later of the two wait for an event that is recorded after the "
                 "other");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_teardown(a_rank_is_absent_only_once_it_can_issue_no_more, close_client),
      cmocka_unit_test_teardown(a_host_goes_on_when_its_stream_is_done, close_client),
      cmocka_unit_test_teardown(a_cycle_is_certain_though_hosts_may_go_on, close_client),
      cmocka_unit_test_teardown(a_rank_that_skipped_a_call_is_the_only_culprit_of_its_cycle,
                                close_client),
      cmocka_unit_test_teardown(a_call_too_many_is_not_blamed_on_its_peer, close_client),
      cmocka_unit_test_teardown(one_thread_that_makes_each_rank_in_turn_hangs, close_client),
      cmocka_unit_test_teardown(a_first_collective_blocks_its_host_until_all_have_called,
                                close_client),
      cmocka_unit_test_teardown(a_mismatch_names_its_field_and_the_odd_rank, close_client),
      cmocka_unit_test_teardown(an_event_of_another_device_orders_writes, close_client),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
