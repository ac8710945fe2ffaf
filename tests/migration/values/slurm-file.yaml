provider: {name: dra}
engine:
  name: slurm
  params: {plugin: topology/block, topologyConfigPath: /slurm/topology.conf, reconfigure: true}
volumes:
  - {name: slurm, persistentVolumeClaim: {claimName: slurm-etc}}
volumeMounts:
  - {name: slurm, mountPath: /slurm}
