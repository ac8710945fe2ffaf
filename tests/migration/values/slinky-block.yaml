global:
  provider: {name: dra}
  engine:
    name: slinky
    params:
      namespace: hpc
      podSelector:
        matchLabels: {app.kubernetes.io/component: worker}
      plugin: topology/block
      block_sizes: "2,4"
      useGpuCliqueLabel: true
      topologyConfigPath: topology.conf
      topologyConfigmapName: hpc-extra
