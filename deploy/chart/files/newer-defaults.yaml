# `helm upgrade --reuse-values` passes over values.yaml, so an earlier release's values lack these. Each is as it is there.
controller:
  admissionPolicy: true
  nodeCondition: true
  podDisruptionBudget: {enabled: true}
server:
  interval: 1m
  readWorkloads: true
  admissionPolicy: true
  service: {type: ClusterIP, port: 49021, annotations: {}}
  persistence: {enabled: true}
quarantine: {enabled: false, settle: 10m}
verdicts:
  enabled: false
  kernelLog: true
  namespaces: []
  wait: 30s
  loki:
    url: ""
    tenant: ""
    nodeLogs: {selector: "", hostLabel: ""}
    workloadLogs: {selector: "", namespaceLabel: "", podLabel: ""}
  prometheus: {url: "", tenant: "", selector: "", hostLabel: ""}
burnIn:
  enabled: false
  schedule: 0 2 * * *
  suspend: false
  olderThan: 4w
  kubernetes: {}
  config: {provider: dra}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
lldp: {enabled: false, socket: /run/lldpd.socket}
webhook: {secret: "", format: json}
kueue: {enabled: false}
kai: {enabled: false}
volcano: {enabled: false}
nfd: {enabled: false, namespace: node-feature-discovery}
networkPolicy:
  enabled: false
  metricsFrom: [{namespaceSelector: {}}]
  serverFrom: [{podSelector: {}}]
