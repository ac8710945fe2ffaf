# Metrics count only when they change. A case is `metric: NAME BEFORE AFTER`.

- id: dcgm-xid-fatal
  says: DCGM saw a GPU fault
  signal:
    metric: DCGM_FI_DEV_XID_ERRORS
    where: {value: [48, 62, 64, 79, 95, 119, 120]}
  role: origin
  kind: gpu
  cause: hardware
  confidence: medium
  conditions: [unless-explained]
  spreads: partition
  needs: [metrics]
  action: 'Drain {node} and reset GPU {gpu}; its kernel log has the Xid.'
  restsOn: NVIDIA's Xid catalog
  fires: 'metric: DCGM_FI_DEV_XID_ERRORS 0 79'
  nearMiss: 'metric: DCGM_FI_DEV_XID_ERRORS 79 79'

- id: dcgm-xid-link
  says: DCGM saw an NVLink event, though not how severe it was
  signal:
    metric: DCGM_FI_DEV_XID_ERRORS
    where: {value: 149}
  role: origin
  kind: gpu
  cause: hardware
  confidence: low
  conditions: [unless-explained, needs-victims]
  tag: cites-fault
  spreads: partition
  needs: [metrics]
  action: 'Read the kernel log of {node} for the link, and reset GPU {gpu}.'
  restsOn: NVIDIA's Xid catalog
  fires: 'metric: DCGM_FI_DEV_XID_ERRORS 0 149'
  nearMiss: 'metric: DCGM_FI_DEV_XID_ERRORS 149 0'

- id: dcgm-xid-packet-loss
  says: DCGM saw a GPU lose packets
  signal:
    metric: DCGM_FI_DEV_XID_ERRORS
    where: {value: 145}
  role: victim
  tag: nvlink-loss
  spreads: none
  needs: [metrics]
  action: None.
  restsOn: NVIDIA's Xid catalog
  fires: 'metric: DCGM_FI_DEV_XID_ERRORS 149 145'
  nearMiss: 'metric: DCGM_FI_DEV_XID_ERRORS 0 45'

- id: dcgm-memory-error
  says: A GPU's count of uncorrectable memory errors rose
  signal:
    metric: [DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS, DCGM_FI_DEV_ROW_REMAP_FAILURE]
  role: origin
  kind: gpu
  cause: hardware
  conditions: [unless-explained]
  spreads: partition
  needs: [metrics]
  action: 'Drain {node} and reset GPU {gpu}; if it recurs, replace it.'
  restsOn: DCGM's field list
  fires: 'metric: DCGM_FI_DEV_ECC_DBE_VOL_TOTAL 0 1'
  nearMiss: 'metric: DCGM_FI_DEV_ECC_DBE_VOL_TOTAL 1 0'

- id: dcgm-link-down
  says: A GPU's count of lost NVLinks rose
  signal:
    metric:
      - DCGM_FI_DEV_NVLINK_PPCNT_PHYSICAL_LINK_DOWN_COUNTER
      - DCGM_FI_DEV_NVLINK_PPCNT_PHYSICAL_LINK_DOWN_TOTAL
      - DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS
      - DCGM_FI_DEV_NVLINK_RECOVERY_FAILED_TOTAL
  role: origin
  kind: link
  cause: hardware
  confidence: medium
  conditions: [unless-explained]
  tag: cites-fault
  spreads: partition
  needs: [metrics]
  action: 'Drain {node}, reset GPU {gpu}, and check link {link}.'
  restsOn: DCGM's field list
  fires: 'metric: DCGM_FI_DEV_NVLINK_RECOVERY_FAILED_TOTAL 0 1'
  nearMiss: 'metric: DCGM_FI_DEV_NVLINK_RECOVERY_SUCCESSFUL_TOTAL 0 1'

- id: dcgm-link-recoveries
  says: An NVLink had to recover
  signal:
    metric: [DCGM_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS, DCGM_FI_DEV_NVLINK_RECOVERY_SUCCESSFUL_TOTAL]
  role: noise
  lead: true
  spreads: none
  needs: [metrics]
  action: 'Watch link {link} of GPU {gpu} on {node}.'
  restsOn: DCGM's field list, and a public report of 505 recoveries before a link died
  fires: 'metric: DCGM_FI_DEV_NVLINK_RECOVERY_SUCCESSFUL_TOTAL 0 505'
  nearMiss: 'metric: DCGM_FI_DEV_NVLINK_RECOVERY_SUCCESSFUL_TOTAL 505 505'

- id: ib-link-downed
  says: An InfiniBand port's count of lost links rose
  signal:
    metric: node_infiniband_link_downed_total
  role: origin
  kind: ib-port
  cause: hardware
  conditions: [unless-explained, needs-victims]
  tag: ib-port
  spreads: fabric
  needs: [metrics]
  action: 'Drain {node}, and check the cable and the switch port of {device}.'
  restsOn: The Prometheus node exporter
  fires: 'metric: node_infiniband_link_downed_total 2 3'
  nearMiss: 'metric: node_infiniband_link_downed_total 3 3'
