{{- if .Values.fabricScan.enabled }}
{{- $scan := list . "fabric" }}
{{- $device := .Values.fabricScan.rdmaResource }}
{{- $pod := append $scan (empty $device | ternary (dict) (dict "resources" (dict "limits" (dict $device 1)))) }}
{{ include "topolabel.serviceAccount" $scan }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topolabel.metadata" $scan | nindent 2 }}
{{ include "topolabel.role" (list . "fabric" .Release.Namespace "fabric") }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "topolabel.name" $scan }}]
    verbs: [patch]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topolabel.metadata" $scan | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  {{- include "topolabel.pod" $pod | nindent 2 }}
      containers:
        - name: scan
          args:
            - scan-fabric
            - --listen=:49024
            - --config-map={{ include "topolabel.name" $scan }}
            - --interval={{ .Values.fabricScan.interval }}
            - --log-format={{ .Values.logFormat }}
          {{- include "topolabel.container" $pod | nindent 10 }}
          ports:
            - {name: metrics, containerPort: 49024}
          {{- include "topolabel.probes" . | nindent 10 }}
          securityContext:
            # /dev/infiniband/umad* belongs to root.
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- if $device }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            {{- else }}
            privileged: true
            {{- end }}
{{- end }}
