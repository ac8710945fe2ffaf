# `helm upgrade --reuse-values` passes over values.yaml, so an earlier release's values lack these. Each is as it is there.
controller:
  admissionPolicy: true
  podDisruptionBudget: {enabled: true}
server:
  interval: 1m
  readWorkloads: true
  admissionPolicy: true
  service: {type: ClusterIP, port: 49021, annotations: {}}
  persistence: {enabled: true}
kueue: {enabled: false}
kai: {enabled: false}
volcano: {enabled: false}
nfd: {enabled: false, namespace: node-feature-discovery}
networkPolicy:
  enabled: false
  metricsFrom: [{namespaceSelector: {}}]
  serverFrom: [{podSelector: {}}]
