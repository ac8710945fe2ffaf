provider: {name: dra}
nodeDataBroker: {enabled: false}
podLabels: {team: platform, app.kubernetes.io/name: topograph}
tolerations:
  - {key: system, operator: Exists, effect: NoSchedule}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: pool, operator: In, values: [system]}]
