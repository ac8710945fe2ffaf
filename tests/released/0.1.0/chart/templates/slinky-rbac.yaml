{{- if .Values.slinky.enabled }}
{{- if not .Values.controller.enabled }}{{ fail "slinky.enabled needs controller.enabled" }}{{ end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: topolabel-slinky
  namespace: {{ quote .Values.slinky.namespace }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote .Values.slinky.configMap }}]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: topolabel-slinky
  namespace: {{ quote .Values.slinky.namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: topolabel-slinky}
{{ include "topolabel.subject" (list . "controller") }}
{{- end }}
