// A tree is written as people would write it, and gives the same scenario without that text.
#include "scenario/writer.h"

#include "scenario/builder.h"
#include "scenario/scenario.h"
#include "support/check.h"

static void build(rh_tree *tree) {
  rh_part *root = rh_tree_begin(tree);
  rh_part *thunks = rh_tree_put_list(tree, root, "thunks");
  rh_part *params = rh_tree_put_map(tree, root, "params");
  rh_tree_comment(tree, root, "One.");
  rh_tree_comment(tree, root, "Two.");
  rh_tree_put(tree, root, "description", "two\nlines");
  rh_tree_put(tree, root, "devices", "4");
  rh_tree_put_map(tree, root, "cliques");
  rh_tree_comment(tree, rh_tree_put(tree, params, "a", "1"), "first");
  rh_tree_comment(tree, rh_tree_put(tree, params, "b", "2"), "no\nbreak \xff");
  rh_part *shared = rh_tree_new_block(tree);
  rh_tree_comment(tree, rh_tree_put_thunk(tree, shared, "sync"), "shared");
  rh_device_id ids[] = {{0}, {1}, {2}, {3}};
  rh_tree_put_on_devices(tree, thunks, shared, &(rh_device_set){ids, 4}, 4);
  rh_tree_put_on_devices(tree, thunks, shared, &(rh_device_set){ids + 1, 2}, 4);
  rh_part *last = rh_tree_put_thunk(tree, rh_tree_put_block(tree, thunks, "sequential"), "sync");
  rh_tree_put(tree, last, "name", "null");
  rh_tree_comment(tree, last, "last");
}

static void comments_end_their_lines_and_shared_thunks_are_written_out(void **state) {
  rh_tree tree = {0};
  const char *text;
  build(&tree);
  assert_ok(rh_tree_write(&tree, &tree.arena, &text));
  assert_string_equal(text, "# One.\n# Two.\nscenario: 1\ndescription: |-\n  two\n  lines\n"
                            "params:\n  a: 1 # first\n  b: 2 # no\\u000abreak \xef\xbf\xbd\n"
                            "devices: 4\nthunks:\n"
                            "- sync: {} # shared\n"
                            "- sequential:\n    when: device >= 1 && device <= 2\n    do:\n"
                            "    - sync: {} # shared\n"
                            "- sequential:\n    do:\n    - sync: {name: \"null\"} # last\n");
  rh_arena_free(&tree.arena);
}

static const rh_node *last_thunk(const rh_scenario *scenario) {
  const rh_node *outer = rh_node_item(rh_node_get(scenario->document.root, "thunks"), 2);
  return rh_node_item(rh_node_get(rh_node_get(outer, "sequential"), "do"), 0);
}

static void a_scenario_from_a_tree_has_the_lines_of_its_text(void **state) {
  rh_tree tree = {0};
  rh_scenario *direct;
  rh_scenario *parsed;
  build(&tree);
  assert_ok(rh_tree_to_scenario(&tree, "built", true, &direct));
  rh_arena_free(&tree.arena);
  assert_ok(rh_scenario_parse("built", direct->document.source, direct->document.size, &parsed));
  assert_int_equal(rh_node_key(last_thunk(direct), 0)->line,
                   rh_node_key(last_thunk(parsed), 0)->line);
  rh_context *context;
  rh_job *job;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_build(direct, context, NULL, 0, &job));
  rh_context_destroy(context);
  rh_scenario_destroy(direct);
  rh_scenario_destroy(parsed);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(comments_end_their_lines_and_shared_thunks_are_written_out),
      cmocka_unit_test(a_scenario_from_a_tree_has_the_lines_of_its_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
