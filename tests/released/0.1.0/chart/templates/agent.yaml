{{- if .Values.agent.enabled }}
{{- $agent := list . "agent" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "topolabel.metadata" $agent | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: topolabel-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: topolabel-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: topolabel-agent}
{{ include "topolabel.subject" $agent }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "topolabel.metadata" $agent | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "topolabel.selector" $agent | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "topolabel.selector" $agent | nindent 8 }}
    spec:
      {{- include "topolabel.pod" $agent | nindent 6 }}
      {{- with .Values.agent.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.agent.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      terminationGracePeriodSeconds: 5
      tolerations: {{ toJson .Values.agent.tolerations }}
      {{- with .Values.agent.gpuNodeLabels }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range . }}
              - matchExpressions:
                  - {key: {{ quote . }}, operator: Exists}
                  - {key: {{ quote . }}, operator: NotIn, values: ["false"]}
              {{- end }}
      {{- end }}
      containers:
        - name: agent
          {{- include "topolabel.image" . | nindent 10 }}
          args:
            - agent
            - --listen=:49022
            - --interval={{ .Values.agent.interval }}
            - --timeout={{ .Values.agent.timeout }}
            {{- include "topolabel.labelArgs" . | nindent 12 }}
            {{- if .Values.agent.reportOnly }}
            - --report-only
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- include "topolabel.podEnv" . | nindent 12 }}
            # nvidia-smi and NVML only. No GPU is requested, so none is taken from a workload.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 49022}
          resources: {{ toJson .Values.agent.resources }}
          {{- include "topolabel.unprivileged" . | nindent 10 }}
{{- end }}
