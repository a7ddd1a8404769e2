// Which of NCCL's variables may be stored.
#include "base/tuning_settings.h"

#include "support/shell.h"

static void known_names_with_numbers_or_keywords_are_kept(void **state) {
  static const char *const settings[][2] = {
      {"NCCL_BUFFSIZE", "4194304"}, {"NCCL_IB_GID_INDEX", "-1"},
      {"NCCL_IB_TC", "0x6a"},       {"NCCL_ALGO", "Ring;allreduce:^Tree,NVLS"},
      {"NCCL_PROTO", "LL128"},      {"NCCL_P2P_LEVEL", "NVL"},
      {"NCCL_NET_GDR_LEVEL", "5"},  {"NCCL_WIN_ENABLE", "0"},
  };
  for (size_t i = 0; i < RH_LENGTH(settings); i++)
    require(rh_is_tuning_setting(settings[i][0], settings[i][1]), "%s", settings[i][0]);
}

static void all_others_are_dropped(void **state) {
  static const char *const settings[][2] = {
      {"NCCL_TEST_TOKEN", "1234"},
      {"NCCL_DEBUG_FILE", "/a/b"},
      {"NCCL_COMM_ID", "a:1"},
      {"NCCL_SOCKET_IFNAME", "eth0"},
      {"NCCL_IB_HCA", "mlx5"},
      {"NCCL_IB", "1"},
      {"NCCL_ALGO", "ring,secret"},
      {"NCCL_BUFFSIZE", "10.0.0.1"},
      {"NCCL_NET", "/lib/net.so"},
      {"NCCL_BUFFSIZE CGA", "1"},
      {"BUFFSIZE", "1"},
      {"NCCL_", "1"},
      {"NCCL_IB_TC", "1234567890123"},
  };
  for (size_t i = 0; i < RH_LENGTH(settings); i++)
    require(!rh_is_tuning_setting(settings[i][0], settings[i][1]), "%s", settings[i][0]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(known_names_with_numbers_or_keywords_are_kept),
      cmocka_unit_test(all_others_are_dropped),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
