groups:
  - name: topolabel
    rules:
      # The controller counts each partition. Without one, the agents are counted.
      - record: partition:topolabel_nodes:count
        expr: max by (partition) (topolabel_partition_nodes) or sum by (partition) (topolabel_partition_member)
      - alert: TopolabelShortPartition
        expr: >-
          partition:topolabel_nodes:count < scalar(max(partition:topolabel_nodes:count))
          or (partition:topolabel_nodes:count and on (partition) topolabel_partition_missing_nodes > 0)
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
      - alert: TopolabelSourcesDisagree
        expr: topolabel_findings{code=~"sources-disagree|compute-domain-differs|partition-redrawn"} > 0
        # The GPU Operator's label can be ten minutes behind the GPUs.
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The sources disagree about some nodes' partitions ({{ $labels.code }}). See the controller's log."
      - alert: TopolabelAgentNotReady
        expr: topolabel_findings{code=~"agent-not-ready|agents-unchecked"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Some agents are not Ready, or cannot be checked ({{ $labels.code }}). See the controller's log."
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
      - alert: TopolabelChangeWithheld
        expr: topolabel_findings{code="change-withheld"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A guard is withholding a change. See the log; if the change is right, run once with --force."
      # A link errs in bursts, and the gauge tells only of the time since the reading before.
      - alert: TopolabelLinkErring
        expr: max by (kind) (max_over_time(topolabel_bad_links{health="errors"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} links of the kind {{ $labels.kind }} have been erring in the last hour. See topolabel links."
      # A host that restarts takes its cables down for some minutes.
      - alert: TopolabelLinkBad
        expr: max by (kind, health) (topolabel_bad_links{health!="errors"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} links of the kind {{ $labels.kind }} are {{ $labels.health }}. See topolabel links."
      # The Slurm timer's textfile has the time of the last success, and the failed sources.
      - alert: TopolabelNoGoodRun
        expr: time() - topolabel_last_success_timestamp_seconds > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Slurm's topology has not been brought wholly up to date for an hour. See journalctl -u topolabel-slurm."
      - alert: TopolabelSourceFailing
        expr: topolabel_failed_sources > 0 or topolabel_findings{code="source-failed"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A source cannot be read, so its last good reading is in use. See the controller's log, or journalctl -u topolabel-slurm."
      # The server and a textfile may both give the burn-ins' metrics, so each alert is made once from all of them.
      - alert: TopolabelBurnInFault
        expr: max by (kind) (topolabel_burn_in_open_faults) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} parts of the kind {{ $labels.kind }} failed burn-in, and have not passed since. See topolabel report."
      # A week after the cycle of four weeks, since a busy node is left for a later run.
      - alert: TopolabelBurnInOverdue
        expr: time() - max(topolabel_burn_in_oldest_pass_timestamp_seconds) > 35 * 86400
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "A node has passed no burn-in for five weeks. Check that burn-in still runs, and which nodes it leaves out."
      - alert: TopolabelBurnInUnknown
        expr: topolabel_burn_in_results_readable == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The database cannot be read, so the burn-ins' faults are not known. See the server's log, or journalctl -u topolabel-slurm."
