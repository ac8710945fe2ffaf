{{/* Names, labels and the parts that all pods share. A COMPONENT is agent, controller, server, fabric or burn-in. */}}

{{/* Takes a map, and gives it with text for values: `--set` makes numbers and booleans of some. */}}
{{- define "topolabel.texts" -}}
{{- $texts := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}
{{- $_ := set $texts $key (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- end }}
{{- end }}
{{- toYaml $texts }}
{{- end }}

{{/* Takes a map, and gives its entries that are not empty, each on a new line. */}}
{{- define "topolabel.given" -}}
{{- range $key, $value := . }}
{{- if $value }}
{{ toYaml (dict $key $value) }}
{{- end }}
{{- end }}
{{- end }}

{{/* These take $. */}}

{{/* The release's name is left out, so that the manifest and the chart name everything alike. */}}
{{- define "topolabel.fullname" -}}
{{ .Values.fullnameOverride | default .Values.nameOverride | default "topolabel" }}
{{- end }}

{{/* Either override changes these, so that two releases in one namespace never select each other's pods. */}}
{{- define "topolabel.releaseSelector" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default (include "topolabel.fullname" .) | toYaml }}
{{- if and .Values.nameOverride .Values.fullnameOverride }}
app.kubernetes.io/instance: {{ toYaml .Values.fullnameOverride }}
{{- end }}
{{- end }}

{{/* The agents get the controller's engine parameters of these names too, so that the two agree. */}}
{{- define "topolabel.labelArgs" -}}
{{- $given := merge (deepCopy (.Values.controller.engineParams | default dict)) ((.Values.controller.config).engineParams | default dict) -}}
- {{ printf "--hold=%v" (dig "hold" .Values.labels.hold $given) | quote }}
- {{ printf "--gpu-clique=%v" (dig "gpuClique" .Values.labels.gpuClique $given) | quote }}
- {{ printf "--label-profile=%v" (dig "labelProfile" .Values.labels.profile $given) | quote }}
- --log-format={{ .Values.logFormat }}
{{- end }}

{{/* Not empty if the agents forward kernel lines. */}}
{{- define "topolabel.forwards" -}}
{{ if and .Values.verdicts.enabled .Values.verdicts.kernelLog }}true{{ end }}
{{- end }}

{{- define "topolabel.livenessProbe" -}}
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  initialDelaySeconds: 10
  periodSeconds: 30
  timeoutSeconds: 10
{{- end }}

{{- define "topolabel.probes" -}}
{{ include "topolabel.livenessProbe" . }}
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 10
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

{{/* These take (list $ COMPONENT). */}}

{{- define "topolabel.name" -}}
{{ include "topolabel.fullname" (first .) }}-{{ index . 1 }}
{{- end }}

{{- define "topolabel.values" -}}
{{ index (first .).Values (get (dict "fabric" "fabricScan" "burn-in" "burnIn") (index . 1) | default (index . 1)) | toYaml }}
{{- end }}

{{- define "topolabel.selector" -}}
{{ include "topolabel.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "topolabel.labels" -}}
{{- $common := include "topolabel.texts" (first .).Values.commonLabels | fromYaml }}
{{- merge (include "topolabel.selector" . | fromYaml) $common | toYaml }}
{{- end }}

{{- define "topolabel.clusterMetadata" -}}
name: {{ include "topolabel.name" . }}
labels:
  {{- include "topolabel.labels" . | nindent 2 }}
{{- end }}

{{- define "topolabel.metadata" -}}
{{ include "topolabel.clusterMetadata" . }}
namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{- define "topolabel.serviceAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "topolabel.metadata" . | nindent 2 }}
  {{- with (include "topolabel.values" . | fromYaml).serviceAccountAnnotations }}
  annotations:
    {{- include "topolabel.texts" . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* These take (list $ COMPONENT PARTS), where PARTS is a map of what the chart itself adds to the values. */}}

{{/* From a workload's `selector` to the middle of its pod's spec. PARTS: annotations, affinity, volumes. */}}
{{- define "topolabel.pod" -}}
{{- $own := include "topolabel.values" . | fromYaml }}
{{- $parts := index . 2 }}
{{- $selector := include "topolabel.selector" . | fromYaml }}
{{- $common := include "topolabel.labels" . | fromYaml }}
{{- $labels := merge (dict) $selector (include "topolabel.texts" $own.podLabels | fromYaml) $common }}
{{- $annotations := merge (dict) ($parts.annotations | default dict) (include "topolabel.texts" $own.podAnnotations | fromYaml) }}
{{- range $own.topologySpreadConstraints }}
{{- if not (hasKey . "labelSelector") }}{{ $_ := set . "labelSelector" (dict "matchLabels" $selector) }}{{ end }}
{{- end }}
{{- $spec := pick $own "priorityClassName" "runtimeClassName" "tolerations" "topologySpreadConstraints" }}
{{- $_ := set $spec "affinity" ($parts.affinity | default $own.affinity) }}
{{- $_ = set $spec "nodeSelector" (include "topolabel.texts" $own.nodeSelector | fromYaml) }}
{{- $_ = set $spec "volumes" (concat ($parts.volumes | default list) ($own.volumes | default list)) }}
{{- $_ = set $spec "imagePullSecrets" (first .).Values.image.pullSecrets -}}
selector:
  matchLabels:
    {{- toYaml $selector | nindent 4 }}
template:
  metadata:
    {{- include "topolabel.given" (dict "labels" $labels "annotations" $annotations) | trim | nindent 4 }}
  spec:
    serviceAccountName: {{ include "topolabel.name" . }}
    enableServiceLinks: false
    {{- include "topolabel.given" $spec | trim | nindent 4 }}
{{- end }}

{{/* A container's image, environment, mounts and resources. PARTS: env, volumeMounts, resources. */}}
{{- define "topolabel.container" -}}
{{- $own := include "topolabel.values" . | fromYaml }}
{{- $parts := index . 2 }}
{{- $envFrom := $own.envFrom | default list }}
{{- with $own.envFromSecret }}{{ $envFrom = prepend $envFrom (dict "secretRef" (dict "name" .)) }}{{ end }}
{{- $mounts := concat ($parts.volumeMounts | default list) ($own.volumeMounts | default list) }}
{{- $resources := merge ($own.resources | default dict) ($parts.resources | default dict) }}
{{- $env := include "topolabel.env" (list ($parts.env | default list) $own.env) | fromYamlArray -}}
image: {{ (first .).Values.image.name | quote }}
imagePullPolicy: {{ (first .).Values.image.pullPolicy }}
{{- include "topolabel.given" (dict "env" $env "envFrom" $envFrom "volumeMounts" $mounts "resources" $resources) }}
{{- end }}

{{/* Takes the chart's variables and the user's. The user's replace the chart's, as a name may appear only once. */}}
{{- define "topolabel.env" -}}
{{- $given := index . 1 | default list }}
{{- if kindIs "map" $given }}
{{- $listed := list }}
{{- range $name, $value := include "topolabel.texts" $given | fromYaml }}
{{- $listed = append $listed (dict "name" $name "value" $value) }}
{{- end }}
{{- $given = $listed }}
{{- end }}
{{- $names := list }}
{{- range $given }}
{{- $names = append $names .name }}
{{- $_ := mergeOverwrite . (include "topolabel.texts" (pick . "value") | fromYaml) }}
{{- end }}
{{- $own := first . }}
{{- range $field := list "name" "namespace" "uid" }}
{{- $source := dict "fieldRef" (dict "fieldPath" (print "metadata." $field)) }}
{{- $own = append $own (dict "name" (print "POD_" (upper $field)) "valueFrom" $source) }}
{{- end }}
{{- $kept := list }}
{{- range $own }}{{ if not (has .name $names) }}{{ $kept = append $kept . }}{{ end }}{{ end }}
{{- concat $kept $given | toYaml }}
{{- end }}
