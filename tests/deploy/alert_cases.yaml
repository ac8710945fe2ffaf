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
