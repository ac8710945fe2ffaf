{{- if .Values.controller.enabled }}
{{- $controller := list . "controller" }}
{{- $providers := .Values.controller.provider }}
{{- if kindIs "string" $providers }}{{ $providers = splitList "," $providers }}{{ end }}
{{- if .Values.fabricScan.enabled }}{{ $providers = append $providers "infiniband-k8s" | uniq }}{{ end }}
{{- $engine := merge (deepCopy .Values.controller.engineParams) (dict "acceleratorSource" .Values.acceleratorSource) }}
{{- $config := dict "provider" $providers "providerParams" .Values.controller.providerParams "engineParams" $engine }}
{{- if .Values.slinky.enabled }}
{{- $slinky := dict "namespace" .Values.slinky.namespace "topologyConfigmapName" .Values.slinky.configMap }}
{{- $config = merge $config (dict "engine" "slinky" "engineParams" $slinky) }}
{{- end }}
{{- $config = merge $config .Values.controller.config | toYaml }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "topolabel.metadata" $controller | nindent 2 }}
  annotations: {{ toJson .Values.controller.serviceAccountAnnotations }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topolabel.metadata" $controller | nindent 2 }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topolabel.metadata" $controller | nindent 2 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      {{- include "topolabel.selector" $controller | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "topolabel.selector" $controller | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $config | quote }}
    spec:
      {{- include "topolabel.pod" $controller | nindent 6 }}
      nodeSelector: {{ toJson .Values.controller.nodeSelector }}
      tolerations: {{ toJson .Values.controller.tolerations }}
      volumes:
        - {name: config, configMap: {name: topolabel-controller}}
      containers:
        - name: controller
          {{- include "topolabel.image" . | nindent 10 }}
          args:
            - controller
            - --config=/etc/topolabel/config.yaml
            - --listen=:49023
            - --interval={{ .Values.controller.interval }}
            - --rate={{ .Values.controller.rate }}
            {{- include "topolabel.labelArgs" . | nindent 12 }}
          env:
            {{- include "topolabel.podEnv" . | nindent 12 }}
          {{- with .Values.controller.envFromSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/topolabel, readOnly: true}
          ports:
            - {name: metrics, containerPort: 49023}
          resources: {{ toJson .Values.controller.resources }}
          {{- include "topolabel.unprivileged" . | nindent 10 }}
{{- end }}
