{{- if .Values.server.enabled }}
{{- $server := list . "server" }}
{{- $engines := include "topolabel.engines" $server | fromJsonArray }}
{{- $patches := or (has "k8s" $engines) (has "slinky" $engines) .Values.verdicts.enabled }}
{{ include "topolabel.serviceAccount" $server }}
{{ include "topolabel.role" (list . "server" "" "server") }}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch{{ if $patches }}, patch{{ end }}]}
  {{- include "topolabel.clusterRules" $server | nindent 2 }}
  {{- if .Values.server.readWorkloads }}
  - {apiGroups: [""], resources: [nodes{{ if .Values.server.readPodLogs }}, pods/log{{ end }}], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  {{- range $group, $kinds := .Files.Get "files/workload-kinds.yaml" | fromYaml }}
  - {apiGroups: [{{ $group }}], resources: [{{ join ", " $kinds }}], verbs: [get, list]}
  {{- end }}
  {{- end }}
{{- if .Values.verdicts.enabled }}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
{{- range uniq .Values.verdicts.namespaces | default (list "") }}
{{ include "topolabel.role" (list $ "server" . (print "server-verdicts-" . | trimSuffix "-")) }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create, list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list, watch]}
{{- end }}
{{- end }}
{{ include "topolabel.role" (list . "server" .Release.Namespace "server") }}
  {{- include "topolabel.ownRules" $server | nindent 2 }}
{{- include "topolabel.configRoles" $server }}

{{- $certifications := (.Values.server.config).certifications }}
{{- if kindIs "map" $certifications }}{{ $certifications = $certifications.names }}{{ end }}
{{- $namespaces := list }}
{{- range include "topolabel.items" $certifications | fromJsonArray }}
{{- $namespaces = append $namespaces (contains "/" . | ternary (dir .) "default") }}
{{- end }}
{{- range uniq $namespaces }}
{{ include "topolabel.role" (list $ "server" . (print "server-certifications-" .)) }}
  - {apiGroups: [nvcre.nvidia.com], resources: [certifications], verbs: [get]}
  # A Certification keeps its failed nodes in ConfigMaps, whose names only it knows.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
{{- end }}

{{- if and $patches .Values.server.admissionPolicy }}
{{ include "topolabel.policy" (append $server (include "topolabel.writerLimits" $server | fromYaml)) }}
{{- end }}
{{- end }}
