# Links that their counters show to be bad. A case is `link: NODE ADAPTER`, or `link: NODE NUMBER` for an NVLink.

- id: ib-link-erring
  says: An InfiniBand link was bad
  signal:
    inferred: A node's link is erring or down, and the job's retries ran out on that node and rail.
  role: origin
  kind: ib-port
  cause: hardware
  tag: ib-link-erring
  spreads: fabric
  needs: [links]
  action: 'Check the cable and the switch port of {device} on {node}.'
  restsOn: NVIDIA's InfiniBand Cluster Operation and Maintenance Guide
  fires: |
    link: a1 mlx5_1
    b1: NCCL WARN NET/IB: Got completion from peer a1<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv)
  nearMiss: |
    link: a2 mlx5_1
    b1: NCCL WARN NET/IB: Got completion from peer a1<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv)

- id: nvlink-erring
  says: An NVLink was bad
  signal:
    inferred: One GPU's link turned bad in the job's time, and its partition lost packets.
  role: origin
  kind: link
  cause: hardware
  tag: nvlink-erring
  spreads: partition
  needs: [links]
  action: 'Check link {link} of GPU {gpu} on {node}.'
  restsOn: DCGM's health watches, and a public report of 505 recoveries before a link died
  fires: |
    link: a1 14
    a1: NVRM: Xid (PCI:0009:01:00): 145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 12 (0x040988e2 0x00000008)
    a2: NVRM: Xid (PCI:0009:01:00): 145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 12 (0x040988e2 0x00000008)
  nearMiss: |
    link: b1 14
    a1: NVRM: Xid (PCI:0009:01:00): 145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 12 (0x040988e2 0x00000008)
    a2: NVRM: Xid (PCI:0009:01:00): 145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 12 (0x040988e2 0x00000008)
