rule_files: [../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'topolabel_partition_nodes{partition="a"}', values: 18x60}
      - {series: 'topolabel_partition_member{partition="b",node="n1"}', values: 1x60}
      - {series: 'topolabel_nodes{state="pending"}', values: 1x60}
      - {series: 'topolabel_nodes{state="unknown"}', values: 1x5 0x55}
      - {series: 'topolabel_reading_age_seconds', values: 0+60x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: count by (alertname, partition, state) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TopolabelShortPartition",partition="b"}', value: 1}
          - {labels: '{alertname="TopolabelTrayStuck",state="pending"}', value: 1}
          - {labels: '{alertname="TopolabelStaleTopology"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'topolabel_last_success_timestamp_seconds{instance="stuck"}', values: 0x90}
      - {series: 'topolabel_last_success_timestamp_seconds{instance="well"}', values: 0+60x90}
      - {series: 'topolabel_failed_sources{instance="stuck"}', values: 1x90}
      - {series: 'topolabel_failed_sources{instance="well"}', values: 1x10 0x80}
      - {series: 'topolabel_findings{instance="stuck",code="change-withheld"}', values: 1x90}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="TopolabelNoGoodRun",instance="stuck"}', value: 1}
          - {labels: '{alertname="TopolabelSourceFailing",instance="stuck"}', value: 1}
          - {labels: '{alertname="TopolabelChangeWithheld",instance="stuck"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'topolabel_partition_nodes{partition="only"}', values: 17x60}
      - {series: 'topolabel_partition_missing_nodes{partition="only"}', values: 1x60}
      - {series: 'topolabel_findings{code="sources-disagree"}', values: 1x60}
      - {series: 'topolabel_findings{code="compute-domain-differs"}', values: 1x10 stale}
      - {series: 'topolabel_findings{code="agent-not-ready"}', values: 1x60}
      - {series: 'topolabel_findings{code="source-failed"}', values: 1x60}
    promql_expr_test:
      - expr: count by (alertname, code) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TopolabelShortPartition"}', value: 1}
          - {labels: '{alertname="TopolabelSourcesDisagree",code="sources-disagree"}', value: 1}
          - {labels: '{alertname="TopolabelAgentNotReady",code="agent-not-ready"}', value: 1}
          - {labels: '{alertname="TopolabelSourceFailing",code="source-failed"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'topolabel_burn_in_open_faults{kind="compute-tray",instance="a"}', values: 2x90}
      - {series: 'topolabel_burn_in_open_faults{kind="compute-tray",instance="b"}', values: 2x90}
      - {series: 'topolabel_burn_in_open_faults{kind="switch-tray",instance="a"}', values: 1x10 0x80}
      # 35 days less 10 minutes before the first sample
      - {series: 'topolabel_burn_in_oldest_pass_timestamp_seconds', values: -3023400x90}
      - {series: 'topolabel_burn_in_results_readable{instance="a"}', values: 0x10 1x80}
      - {series: 'topolabel_burn_in_results_readable{instance="damaged"}', values: 0x90}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="TopolabelBurnInOverdue"}', eval_time: 5m, exp_samples: []}
      - expr: count by (alertname, kind, instance) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="TopolabelBurnInFault",kind="compute-tray"}', value: 1}
          - {labels: '{alertname="TopolabelBurnInOverdue"}', value: 1}
          - {labels: '{alertname="TopolabelBurnInUnknown",instance="damaged"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'topolabel_bad_links{kind="cable",health="errors",instance="a"}', values: 0x9 2x4 0x80}
      - {series: 'topolabel_bad_links{kind="cable",health="errors",instance="b"}', values: 0x9 2x4 0x80}
      - {series: 'topolabel_bad_links{kind="cable",health="down",instance="a"}', values: 0x20 4x15 0x60}
      - {series: 'topolabel_bad_links{kind="nvlink",health="down",instance="a"}', values: 1x95}
      - {series: 'topolabel_bad_links{kind="nvlink",health="errors",instance="a"}', values: 0x95}
    promql_expr_test:
      - expr: count by (alertname, kind, health) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TopolabelLinkErring",kind="cable"}', value: 1}
          - {labels: '{alertname="TopolabelLinkBad",kind="nvlink",health="down"}', value: 1}
      - {expr: 'ALERTS{kind="cable"}', eval_time: 80m, exp_samples: []}
