groups:
  - name: topolabel
    rules:
      # The controller counts each partition. Without one, the agents are counted.
      - record: partition:topolabel_nodes:count
        expr: max by (partition) (topolabel_partition_nodes) or sum by (partition) (topolabel_partition_member)
      - alert: TopolabelShortPartition
        expr: partition:topolabel_nodes:count < scalar(max(partition:topolabel_nodes:count))
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Partition {{ $labels.partition }} has only {{ $value }} nodes. Unless it was split on purpose, a tray is missing."
      - alert: TopolabelTrayStuck
        expr: topolabel_nodes{state=~"pending|unknown"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes have been {{ $labels.state }} for 15 minutes. Check Fabric Manager and nvidia-smi."
      - alert: TopolabelTrayBroken
        expr: topolabel_nodes{state=~"failed|split"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes are {{ $labels.state }} and have lost their partition labels."
      - alert: TopolabelStaleTopology
        expr: topolabel_reading_age_seconds > 900 or topolabel_findings{code="ib-stale-scan"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No good reading for a long time, so the labels may be out of date. See the pod's log."
      - alert: TopolabelNotWriting
        expr: increase(topolabel_errors_total{stage=~"write|guard|lease|watch"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stage }} stage keeps failing, so the labels may be out of date. See the pod's log."
