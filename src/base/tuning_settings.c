#include "base/tuning_settings.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

#define PREFIX "NCCL_"

enum {
  MOST_DIGITS = 12
};

// The names are from NCCL's user guide and source, without the prefix. These take a number.
static const char numbers[] =
    "ALLOC_P2P_NET_LL_BUFFERS BUFFSIZE CGA_CLUSTER_SIZE CHECKS_DISABLE CHECK_POINTERS CHUNK_SIZE "
    "COLLNET_ENABLE COLLNET_NODE_THRESHOLD COMM_BLOCKING CROSS_NIC CUMEM_ENABLE CUMEM_HOST_ENABLE "
    "DMABUF_ENABLE GDRCOPY_ENABLE GRAPH_MIXING_SUPPORT GRAPH_REGISTER GRAPH_STREAM_ORDERING "
    "IB_ADAPTIVE_ROUTING IB_AR_THRESHOLD IB_CUDA_SUPPORT IB_DISABLE IB_ECE_ENABLE IB_FIFO_TC "
    "IB_GID_INDEX IB_MERGE_NICS IB_OOO_RQ IB_PCI_RELAXED_ORDERING IB_QPS_PER_CONNECTION "
    "IB_RETRY_CNT IB_ROCE_VERSION_NUM IB_SL IB_SPLIT_DATA_ON_QPS IB_TC IB_TIMEOUT "
    "IGNORE_CPU_AFFINITY LAUNCH_ORDER_IMPLICIT LEGACY_CUDA_REGISTER LL128_BUFFSIZE LL128_NTHREADS "
    "LL_BUFFSIZE LL_THRESHOLD LOCAL_REGISTER MAX_CTAS MAX_NCHANNELS MAX_NRINGS MAX_P2P_NCHANNELS "
    "MEM_SYNC_DOMAIN MIN_CTAS MIN_NCHANNELS MIN_NRINGS MIN_P2P_NCHANNELS MNNVL_ENABLE "
    "MULTI_RANK_GPU_ENABLE NCHANNELS_PER_NET_PEER NET_GDR_C2C NET_GDR_READ NET_SHARED_BUFFERS "
    "NET_SHARED_COMMS NSOCKS_PERTHREAD NTHREADS NVB_DISABLE NVB_PRECONNECT NVLSTREE_MAX_CHUNKSIZE "
    "NVLS_CHUNKSIZE NVLS_ENABLE NVLS_NCHANNELS P2P_DIRECT_DISABLE P2P_DISABLE P2P_LL_THRESHOLD "
    "P2P_NET_CHUNKSIZE P2P_NVL_CHUNKSIZE P2P_PCI_CHUNKSIZE P2P_PXN_LEVEL P2P_READ_ENABLE "
    "PAT_ENABLE PXN_C2C PXN_DISABLE RUNTIME_CONNECT SHM_DISABLE SINGLE_RING_THRESHOLD "
    "SOCKET_NTHREADS TREE_THRESHOLD WIN_ENABLE ";

#define FUNCTIONS "allreduce allgather reducescatter broadcast reduce sendrecv "
#define DISTANCES "loc nvl nvb c2c pix pxb p2c pxn phb sys "

// These take keywords, or a number.
static const struct choice {
  const char *name;
  const char *keywords;
} choices[] = {
    {"ALGO", FUNCTIONS "ring tree collnet collnetchain collnetdirect nvls nvlstree pat "},
    {"PROTO", FUNCTIONS "ll ll128 simple "},
    {"P2P_LEVEL", DISTANCES},
    {"NET_GDR_LEVEL", DISTANCES},
    {"NET", "ib socket "},
    {"LAUNCH_MODE", "parallel group "},
    {"CTA_POLICY", "default efficiency zero "},
    {"DEBUG", "none version warn info abort trace "},
};

// Each word of the list is followed by a space.
static bool is_listed(const char *list, const char *word, size_t length) {
  for (; *list; list += strcspn(list, " ") + 1)
    if (strncasecmp(list, word, length) == 0 && strcspn(list, " ") == length)
      return true;
  return false;
}

static bool is_number(const char *value) {
  const bool is_hex = strncasecmp(value, "0x", 2) == 0;
  value += is_hex ? 2 : *value == '-';
  const size_t digits = strspn(value, is_hex ? "0123456789abcdefABCDEF" : "0123456789");
  return digits > 0 && digits <= MOST_DIGITS && !value[digits];
}

static bool has_only(const char *value, const char *keywords) {
  static const char separators[] = "^,;:| ";
  while (*(value += strspn(value, separators))) {
    const size_t length = strcspn(value, separators);
    if (!is_listed(keywords, value, length))
      return false;
    value += length;
  }
  return true;
}

bool rh_is_tuning_setting(const char *name, const char *value) {
  if (!rh_starts_with(name, PREFIX))
    return false;
  name += strlen(PREFIX);
  for (size_t i = 0; i < RH_LENGTH(choices); i++)
    if (strcmp(name, choices[i].name) == 0)
      return is_number(value) || has_only(value, choices[i].keywords);
  return is_listed(numbers, name, strlen(name)) && is_number(value);
}
