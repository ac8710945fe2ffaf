# Each preset is a list of schemes, which are other keys for the same tiers. A node is read by the first whose nearest
# switch key it has. `eks` is in label_scheme.py, since a saved node list is always read by it.
# nvidia.com/gpu.clique is always read as well, and wins over a cloud's id for the rack.
gke:
  - switchKeys:
      - cloud.google.com/gce-topology-subblock
      - cloud.google.com/gce-topology-block
      - cloud.google.com/gce-topology-cluster
    domainKey: cloud.google.com/gce-topology-subblock
    # Every machine has a subblock, but it is an NVLink domain only on A4X.
    domainWhen:
      node.kubernetes.io/instance-type: ^a4x
      cloud.google.com/gke-accelerator: gb[23]00
aks: &aks
  # From Microsoft's optional charts; AKS itself sets no such label.
  - switchKeys: [ib/torset, ib/pkey]
azure: *aks
oke:
  - switchKeys:
      - oci.oraclecloud.com/rdma.local_block_id
      - oci.oraclecloud.com/rdma.network_block_id
      - oci.oraclecloud.com/rdma.hpc_island_id
    domainKey: &oke-rack oci.oraclecloud.com/host.gpu_memory_fabric_id
    uniqueKeys: *oke-rack
nebius:
  - switchKeys: [topology.nebius.com/tier-1, topology.nebius.com/tier-2, topology.nebius.com/gpu-cluster-id]
    domainKey: &nebius-racks [topology.nebius.com/nvl-instance-group-id, topology.nebius.com/tier-0]
    uniqueKeys: *nebius-racks
crusoe:
  - switchKeys: [crusoe.ai/pod.id, crusoe.ai/ib.partition.id]
coreweave:
  - switchKeys:
      - node.coreweave.cloud/datahall+ib.coreweave.cloud/leafgroup
      - ib.coreweave.cloud/superpod
      - ib.coreweave.cloud/fabric
    localKeys: ib.coreweave.cloud/leafgroup
    domainKey: &coreweave-rack ds.coreweave.com/nvlink.domain
    uniqueKeys: *coreweave-rack
  # RoCE nodes have only these.
  - switchKeys:
      - node.coreweave.cloud/datahall+backend.coreweave.cloud/leafgroup
      - backend.coreweave.cloud/superpod
      - backend.coreweave.cloud/fabric
    localKeys: backend.coreweave.cloud/leafgroup
    domainKey: *coreweave-rack
# The keys that topolabel writes too come last, so that any others are preferred to its own output. It may replace a
# capacity block in `accelerator` by a clique, and then keeps the block under a key of its own.
topograph:
  # 1.x
  - switchPrefix: fabric.topograph.run/tier-
    acceleratorKey: accelerator.topograph.run/domain
    reservationKey: &our-block topolabel.io/capacity-block
  # Between 0.5 and 1.0
  - switchPrefix: network.topology.nvidia.com/tier-
    acceleratorKey: network.topology.nvidia.com/accelerator
    reservationKey: *our-block
  # 0.1, whose `block` is the leaf
  - switchKeys:
      - network.topology.nvidia.com/block
      - network.topology.nvidia.com/spine
      - network.topology.nvidia.com/datacenter
    acceleratorKey: network.topology.nvidia.com/accelerator
    reservationKey: *our-block
  # Before 0.1
  - switchKeys:
      - network.topology.kubernetes.io/block
      - network.topology.kubernetes.io/spine
      - network.topology.kubernetes.io/datacenter
    acceleratorKey: network.topology.kubernetes.io/accelerator
    reservationKey: *our-block
  # 0.3 to 0.5
  - switchKeys:
      - network.topology.nvidia.com/leaf
      - network.topology.nvidia.com/spine
      - network.topology.nvidia.com/core
      - topolabel.io/tier-3
    acceleratorKey: network.topology.nvidia.com/accelerator
    reservationKey: *our-block
