{{- if .Values.controller.enabled }}
{{- $controller := list . "controller" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: topolabel-controller
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains, computedomaincliques]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: topolabel-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: topolabel-controller}
{{ include "topolabel.subject" $controller }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "topolabel.metadata" $controller | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [topolabel-fabric]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [topolabel-controller]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "topolabel.metadata" $controller | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: topolabel-controller}
{{ include "topolabel.subject" $controller }}
{{- end }}
