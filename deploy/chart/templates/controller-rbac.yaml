{{- if .Values.controller.enabled }}
{{- $controller := list . "controller" }}
{{ include "topolabel.serviceAccount" $controller }}
{{ include "topolabel.role" (list . "controller" "" "controller") }}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  {{- if .Values.controller.nodeCondition }}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  {{- end }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- include "topolabel.clusterRules" $controller | nindent 2 }}
{{ include "topolabel.role" (list . "controller" .Release.Namespace "controller") }}
  {{- include "topolabel.ownRules" $controller | nindent 2 }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "topolabel.name" $controller }}]
    verbs: [get, update]
{{- include "topolabel.configRoles" $controller }}
{{- if .Values.controller.admissionPolicy }}
{{ include "topolabel.policy" (append $controller (include "topolabel.writerLimits" $controller | fromYaml)) }}
{{- end }}
{{- end }}
