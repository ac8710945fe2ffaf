{{- define "topolabel.apart" -}}
preferredDuringSchedulingIgnoredDuringExecution:
  - weight: 100
    podAffinityTerm:
      topologyKey: kubernetes.io/hostname
      labelSelector:
        matchLabels:
          {{- include "topolabel.selector" . | nindent 10 }}
{{- end }}

{{- if .Values.controller.enabled }}
{{- $controller := list . "controller" }}
{{- $affinity := deepCopy (.Values.controller.affinity | default dict) }}
{{- if not (hasKey $affinity "podAntiAffinity") }}
{{- $_ := set $affinity "podAntiAffinity" (include "topolabel.apart" $controller | fromYaml) }}
{{- end }}
{{- $pod := append $controller (set (include "topolabel.configParts" $controller | fromYaml) "affinity" $affinity) }}
{{ include "topolabel.configMap" $controller }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topolabel.metadata" $controller | nindent 2 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  {{- include "topolabel.pod" $pod | nindent 2 }}
      containers:
        - name: controller
          args:
            - controller
            - --config=/etc/topolabel/config.yaml
            - --listen=:49023
            - --lease={{ include "topolabel.name" $controller }}
            - --interval={{ .Values.controller.interval }}
            - --rate={{ .Values.controller.rate }}
            {{- include "topolabel.labelArgs" . | nindent 12 }}
            {{- if .Values.controller.force }}
            - --force
            {{- end }}
            {{- if not .Values.controller.nodeCondition }}
            - --no-condition
            {{- end }}
            {{- if .Values.agent.enabled }}
            - --agents
            {{- end }}
          {{- include "topolabel.container" $pod | nindent 10 }}
          ports:
            - {name: metrics, containerPort: 49023}
          {{- include "topolabel.probes" . | nindent 10 }}
          {{- include "topolabel.securityContext" . | nindent 10 }}
{{- if .Values.controller.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "topolabel.metadata" $controller | nindent 2 }}
spec:
  # Neither a single replica nor a broken one blocks a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "topolabel.selector" $controller | nindent 6 }}
{{- end }}
{{- end }}
