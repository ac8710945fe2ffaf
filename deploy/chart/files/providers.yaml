# Every live provider is in one of these. A test holds them against topolabel/providers/registry.py.
runs: [dra, infiniband-k8s, aws, lambdai, nscale, labels, lldp-k8s, ufm, netq]
# Each needs the extra of its own name.
needsExtra: [gcp, oci, nebius, nmx-c]
cannotRun:
  infiniband-bm: >-
    it needs ssh or srun to reach the hosts, and the InfiniBand device. Use infiniband-k8s with fabricScan.enabled
  lldp: &lldp >-
    it needs ssh or srun to reach the hosts. Set lldp.enabled, with which the agents read the neighbours
  lldp-bm: *lldp
  slurm: >-
    it needs Slurm's commands and key. For Slurm on Kubernetes use slinky.enabled; else run topolabel on a Slurm host
  oci-imds: >-
    it needs ssh to reach the hosts. Use oci, or labels with the preset oke
