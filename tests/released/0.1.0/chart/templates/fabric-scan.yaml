{{- if .Values.fabricScan.enabled }}
{{- $scan := list . "fabric" }}
{{- $device := .Values.fabricScan.rdmaResource }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "topolabel.metadata" $scan | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topolabel.metadata" $scan | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "topolabel.metadata" $scan | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [topolabel-fabric]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "topolabel.metadata" $scan | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: topolabel-fabric}
{{ include "topolabel.subject" $scan }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topolabel.metadata" $scan | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "topolabel.selector" $scan | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "topolabel.selector" $scan | nindent 8 }}
    spec:
      {{- include "topolabel.pod" $scan | nindent 6 }}
      nodeSelector: {{ toJson .Values.fabricScan.nodeSelector }}
      tolerations: {{ toJson .Values.fabricScan.tolerations }}
      containers:
        - name: scan
          {{- include "topolabel.image" . | nindent 10 }}
          args: [scan-fabric, --interval={{ .Values.fabricScan.interval }}, --log-format={{ .Values.logFormat }}]
          env:
            {{- include "topolabel.podEnv" . | nindent 12 }}
          {{- $resources := deepCopy .Values.fabricScan.resources }}
          {{- if $device }}{{ $resources = merge $resources (dict "limits" (dict $device 1)) }}{{ end }}
          resources: {{ toJson $resources }}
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
