provider: {name: aws}
engine:
  name: slinky
  params:
    namespace: hpc
    podSelector:
      matchLabels: {app.kubernetes.io/component: worker}
    topologyConfigPath: topology.yaml
    topologyConfigmapName: hpc-extra
    useDynamicNodes: true
    configUpdateMode: skeleton-only
    topologies:
      racks:
        plugin: topology/block
        blockSizes: [18]
        podSelector:
          matchLabels: {set: racks}
      network:
        plugin: topology/tree
        nodes: ["hgx-[0-7]"]
      batch:
        plugin: topology/tree
        partition: batch
      rest:
        plugin: topology/flat
        clusterDefault: true
