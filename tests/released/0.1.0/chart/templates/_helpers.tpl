{{/* Each takes (list $ COMPONENT). */}}

{{- define "topolabel.selector" -}}
app.kubernetes.io/name: topolabel
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "topolabel.metadata" -}}
name: topolabel-{{ index . 1 }}
namespace: {{ (first .).Release.Namespace }}
labels:
  {{- include "topolabel.selector" . | nindent 2 }}
{{- end }}

{{- define "topolabel.subject" -}}
subjects:
  - kind: ServiceAccount
    name: topolabel-{{ index . 1 }}
    namespace: {{ (first .).Release.Namespace }}
{{- end }}

{{- define "topolabel.pod" -}}
serviceAccountName: topolabel-{{ index . 1 }}
enableServiceLinks: false
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The rest take $. */}}

{{- define "topolabel.image" -}}
image: {{ .Values.image.name | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "topolabel.labelArgs" -}}
- {{ printf "--hold=%s" .Values.labels.hold | quote }}
- --gpu-clique={{ .Values.labels.gpuClique }}
- --label-profile={{ .Values.labels.profile }}
- --log-format={{ .Values.logFormat }}
{{- end }}

{{- define "topolabel.podEnv" -}}
- name: POD_NAME
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
- name: POD_NAMESPACE
  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
- name: POD_UID
  valueFrom: {fieldRef: {fieldPath: metadata.uid}}
{{- end }}

{{- define "topolabel.unprivileged" -}}
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  initialDelaySeconds: 10
  periodSeconds: 30
  timeoutSeconds: 10
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 10
{{ include "topolabel.securityContext" . }}
{{- end }}

{{- define "topolabel.securityContext" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}
