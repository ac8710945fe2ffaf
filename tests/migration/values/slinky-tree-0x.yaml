global:
  provider: {name: aws}
  engine:
    name: slinky
    params:
      namespace: hpc
      pod_label: app.kubernetes.io/component=worker
      topology_config_path: topology.conf
      topology_configmap_name: hpc-extra
