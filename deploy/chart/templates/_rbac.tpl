{{/*
The start of a role and its binding; the caller goes on with the rules.
Takes (list $ COMPONENT NAMESPACE SUFFIX). With no namespace it is a ClusterRole.
*/}}
{{- define "topolabel.role" -}}
{{- $root := first . }}
{{- $namespace := index . 2 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $name := include "topolabel.name" (list $root (index . 3)) }}
{{- $metadata := dict "name" $name "labels" (include "topolabel.labels" . | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" (toString .) }}{{ end -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "topolabel.name" . }}
    namespace: {{ quote $root.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
{{- end }}

{{/* The rest are for the controller, the server and the burn-in, and take (list $ COMPONENT). */}}

{{/* What the providers read, and what the engines write, across the cluster. */}}
{{- define "topolabel.clusterRules" -}}
{{- $engines := include "topolabel.engines" . | fromJsonArray -}}
- {apiGroups: [resource.nvidia.com], resources: [computedomains, computedomaincliques], verbs: [list]}
{{- if has "volcano" $engines }}
- {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list, create, update, delete]}
{{- end }}
{{- if has "kueue" $engines }}
- {apiGroups: [kueue.x-k8s.io], resources: [topologies, resourceflavors], verbs: [list, create, update]}
{{- end }}
{{- if has "kai" $engines }}
- {apiGroups: [kai.scheduler], resources: [topologies], verbs: [list, create, update, delete]}
{{- end }}
{{- end }}

{{/* The agents' pods and the fabric scan, in the release's namespace. */}}
{{- define "topolabel.ownRules" -}}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "topolabel.name" (list (first .) "fabric") }}]
  verbs: [get]
{{- end }}

{{/* A role in each other namespace that the config names. */}}
{{- define "topolabel.configRoles" -}}
{{- $root := first . }}
{{- $component := index . 1 }}
{{- $config := include "topolabel.config" . | fromYaml }}
{{- $params := $config.engineParams | default dict }}
{{- $engines := include "topolabel.engines" . | fromJsonArray }}
{{- $prefix := eq $component "controller" | ternary "" (print $component "-") }}

{{- if has "slinky" $engines }}
{{ include "topolabel.role" (list $root $component $params.namespace (print $prefix "slinky")) }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote $params.topologyConfigmapName }}]
    verbs: [get, patch]
  {{- $asksSlurm := false }}
  {{- range $params.topologies }}
  {{- if and (.).partition (not .nodes) (not .podSelector) }}{{ $asksSlurm = true }}{{ end }}
  {{- end }}
  {{- if and $asksSlurm (ne (toString $params.useDynamicNodes | lower) "true") }}
  # A partition's members come from `scontrol`, in one of Slurm's pods.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  {{- end }}
{{- end }}

{{- if has "nfd" $engines }}
{{ include "topolabel.role" (list $root $component $params.nfdNamespace (print $prefix "nfd")) }}
  - apiGroups: [nfd.k8s-sigs.io]
    resources: [nodefeatures, nodefeaturegroups]
    verbs: [list, create, update, delete]
{{- end }}

{{- if has "infiniband-k8s" (include "topolabel.providers" . | fromJsonArray) }}
{{- $given := $config.providerParams | default dict }}
{{- $own := include "topolabel.name" (list $root "fabric") }}
{{- $namespace := get $given "infiniband-k8s.namespace" | default $given.namespace | default $root.Release.Namespace }}
{{- $name := get $given "infiniband-k8s.configMap" | default $given.configMap | default $own }}
{{- if or (ne (toString $namespace) $root.Release.Namespace) (ne (toString $name) $own) }}
{{ include "topolabel.role" (list $root $component $namespace (print $prefix "other-scan")) }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote $name }}], verbs: [get]}
{{- end }}
{{- end }}
{{- end }}
