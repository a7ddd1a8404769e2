// Reads NCCL's topology XML into the devices of one node. The sparse files that clouds ship for
// NCCL_TOPO_FILE have little but the PCI tree; those of NCCL_TOPO_DUMP_FILE have all of this.
#ifndef RH_IMPORT_NCCL_TOPOLOGY_NODE_H
#define RH_IMPORT_NCCL_TOPOLOGY_NODE_H

#include "base/text.h"

#define RH_MOST_PCI_DEVICES 1024 // in one node

typedef struct rh_nvlinks {
  const char *target; // a GPU's bus id, or NULL for a switch
  uint32_t count;
} rh_nvlinks;

// NCCL uses one transport for all NICs: the last of these that the node has.
typedef enum rh_transport {
  RH_NO_TRANSPORT,
  RH_SOCKETS,
  RH_SOCKETS_OR_RDMA, // an Ethernet card of which the file says no more
  RH_RDMA,
} rh_transport;

// A CPU, a PCI switch or a card. A number that the file does not give is 0.
typedef struct rh_pci_device {
  const struct rh_pci_device *parent; // NULL for a CPU
  const char *bus_id;                 // in lower case; "" for a CPU, or a NIC that is on no bus
  uint32_t product;                   // the id of one of NVIDIA's
  double link_rate;                   // the rating in bytes a second of a NIC that fills its link
  bool is_gpu;
  bool is_detected; // NCCL has looked for this GPU's NVLinks
  uint32_t sm;
  uint32_t ordinal;
  RH_VECTOR(rh_nvlinks) nvlinks;
  rh_transport transport;
  uint32_t ports;
  double speed;   // of all its ports, in bytes a second
  double latency; // in nanoseconds
} rh_pci_device;

typedef RH_VECTOR(rh_pci_device *) rh_pci_devices;

typedef struct rh_topology_node {
  rh_pci_devices gpus; // in CUDA's order; never none
  rh_pci_devices nics; // the functions of a card are one NIC
  uint32_t hosts;      // several if NVLink joins them; the devices are the first one's
  bool names_cpu;
  bool is_amd;
  bool is_arm;
} rh_topology_node;

rh_status rh_topology_node_read(rh_arena *arena, const char *path, const char *text, size_t size,
                                rh_topology_node *node);

#endif
