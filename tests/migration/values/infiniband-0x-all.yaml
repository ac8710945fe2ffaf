COMPUTED VALUES:
affinity: {}
config:
  requestAggregationDelay: 15s
fullnameOverride: ""
global:
  engine: {name: k8s}
  provider:
    name: infiniband-k8s
    params:
      nodeSelector: {pool: training}
      useGpuCliqueLabel: true
  service: {port: 49021, type: ClusterIP}
image: {pullPolicy: IfNotPresent, repository: mirror.example/topograph, tag: ""}
imagePullSecrets:
  - name: mirror
ingress:
  annotations: {}
  enabled: false
  hosts:
    - host: topology.example
node-data-broker:
  enabled: true
  image: {repository: mirror.example/topograph-ib}
  initc:
    extraArgs: [gpu-operator-namespace=gpus]
  nodeSelector: {pool: training}
  securityContext: {privileged: true}
  tolerations:
    - {key: dedicated, operator: Exists}
  volumeMounts:
    - {name: sys, mountPath: /sys/class}
  volumes:
    - {name: sys, hostPath: {path: /sys/class}}
node-observer:
  replicaCount: 1
  topograph:
    trigger:
      nodeSelector: {pool: training}
podAnnotations: {}
replicaCount: 1
resources:
  limits: {cpu: 300m, memory: 128Mi}
securityContext: {runAsUser: 1000}
serviceAccount: {annotations: {}, automount: true, create: true, name: ""}
serviceMonitor: {enabled: true, interval: 20s, namespace: monitoring}
tolerations: []
topologyNodeLabels:
  accelerator: example.com/nvlink
  leaf: example.com/leaf
  spine: network.topology.nvidia.com/spine
  core: network.topology.nvidia.com/core
verbosity: 3
