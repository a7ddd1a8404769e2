// Arenas, vectors, pools and maps.
#include "draw.h"
#include "support/check.h"

static void an_arena_gives_zeroed_aligned_memory_that_does_not_overlap(void **state) {
  rh_arena arena = {0};
  uint8_t *blocks[200];
  for (size_t size = 0; size < RH_LENGTH(blocks); size++) {
    assert_ok(RH_NEW(&arena, blocks[size], size));
    assert_int_equal((uintptr_t)blocks[size] % _Alignof(double), 0);
    for (size_t i = 0; i < size; i++)
      assert_int_equal(blocks[size][i], 0);
    memset(blocks[size], (int)size, size);
  }
  for (size_t size = 1; size < RH_LENGTH(blocks); size++)
    assert_true(blocks[size][0] == size && blocks[size][size - 1] == size);
  rh_arena_free(&arena);
}

static void an_arena_keeps_to_its_budget_and_gives_it_back(void **state) {
  rh_budget budget = {.memory = 100000};
  rh_arena arena = {.budget = &budget};
  assert_null(rh_arena_allocate(&arena, SIZE_MAX / 2 + 2, 2));
  assert_non_null(rh_arena_allocate(&arena, 60000, 1));
  assert_false(budget.memory_ran_out);
  assert_null(rh_arena_allocate(&arena, 60000, 1));
  assert_true(budget.memory_ran_out);
  rh_arena_free(&arena);
  assert_int_equal(budget.memory, 100000);
}

static void a_vector_keeps_its_items_as_it_grows(void **state) {
  rh_arena arena = {0};
  RH_VECTOR(size_t) squares = {0};
  for (size_t i = 0; i < 1000; i++)
    assert_ok(RH_PUSH(&arena, squares, i * i));
  assert_int_equal(squares.count, 1000);
  for (size_t i = 0; i < squares.count; i++)
    assert_int_equal(squares.items[i], i * i);
  rh_arena_free(&arena);
}

static void a_pool_reuses_an_object_and_zeroes_it(void **state) {
  rh_arena arena = {0};
  rh_pool pool = {0};
  rh_key *first;
  rh_key *second;
  assert_ok(RH_TAKE(&pool, &arena, first));
  *first = (rh_key){1, 2};
  rh_pool_give(&pool, first);
  assert_ok(RH_TAKE(&pool, &arena, second));
  assert_ptr_equal(second, first);
  assert_int_equal(second->low, 0);
  rh_arena_free(&arena);
}

static rh_key key_of(size_t number) {
  return (rh_key){number / 8, number % 8};
}

// So few keys that probes collide and wrap around, which is where a removal can go wrong.
static void a_map_agrees_with_an_array(void **state) {
  rh_arena arena = {0};
  rh_map map = {0};
  char values[7];
  void *expected[48] = {NULL};
  uint64_t seed = 1;
  for (int step = 0; step < 5000; step++) {
    const size_t number = draw(&seed) % RH_LENGTH(expected);
    expected[number] = draw(&seed) % 3 ? &values[draw(&seed) % sizeof values] : NULL;
    if (expected[number])
      assert_ok(rh_map_put(&map, &arena, key_of(number), expected[number]));
    else
      rh_map_remove(&map, key_of(number));
    uint32_t count = 0;
    for (size_t i = 0; i < RH_LENGTH(expected); i++) {
      assert_ptr_equal(rh_map_get(&map, key_of(i)), expected[i]);
      count += expected[i] != NULL;
    }
    assert_int_equal(map.count, count);
  }
  rh_arena_free(&arena);
}

static void ensure_adds_an_object_once(void **state) {
  rh_arena arena = {0};
  rh_map map = {0};
  int *count;
  for (int i = 0; i < 3; i++) {
    assert_ok(RH_ENSURE(&map, &arena, rh_key_of_text("word"), count));
    assert_int_equal((*count)++, i);
  }
  rh_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_arena_gives_zeroed_aligned_memory_that_does_not_overlap),
      cmocka_unit_test(an_arena_keeps_to_its_budget_and_gives_it_back),
      cmocka_unit_test(a_vector_keeps_its_items_as_it_grows),
      cmocka_unit_test(a_pool_reuses_an_object_and_zeroes_it),
      cmocka_unit_test(a_map_agrees_with_an_array),
      cmocka_unit_test(ensure_adds_an_object_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
