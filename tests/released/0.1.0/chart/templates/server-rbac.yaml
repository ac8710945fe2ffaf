{{- if .Values.server.enabled }}
{{- $server := list . "server" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: topolabel-server
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list{{ if .Values.server.mayLabel }}, patch{{ end }}]
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains, computedomaincliques]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: topolabel-server
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: topolabel-server}
{{ include "topolabel.subject" $server }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [topolabel-fabric]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: topolabel-server}
{{ include "topolabel.subject" $server }}
{{- end }}
