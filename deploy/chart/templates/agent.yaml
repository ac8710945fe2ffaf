{{/* A node must have one of gpuNodeLabels, and also meet one of the terms in agent.affinity. */}}
{{- define "topolabel.agentAffinity" -}}
{{- $affinity := deepCopy (.affinity | default dict) }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $terms := list }}
{{- range $label := .gpuNodeLabels }}
{{- $present := list (dict "key" $label "operator" "Exists") (dict "key" $label "operator" "NotIn" "values" (list "false")) }}
{{- range dig "nodeAffinity" $required "nodeSelectorTerms" (list (dict)) $affinity }}
{{- $terms = append $terms (set (deepCopy .) "matchExpressions" (concat $present (.matchExpressions | default list))) }}
{{- end }}
{{- end }}
{{- with $terms }}
{{- $affinity = mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" .))) }}
{{- end }}
{{- toYaml $affinity }}
{{- end }}

{{- define "topolabel.agentParts" -}}
affinity:
  {{- include "topolabel.agentAffinity" .Values.agent | nindent 2 }}
env:
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  # nvidia-smi and NVML only. No GPU is requested, so none is taken from a workload.
  - {name: NVIDIA_VISIBLE_DEVICES, value: all}
  - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
{{- /* lldpd makes its socket anew at each start, which only a mount of its directory follows. /run holds too much else. */}}
{{- $socket := .Values.lldp.socket }}
{{- $alone := has (dir $socket) (list "/" "/run" "/var/run") }}
volumes:
  {{- if include "topolabel.forwards" . }}
  - {name: kmsg, hostPath: {path: /dev/kmsg, type: CharDevice}}
  {{- end }}
  {{- if .Values.lldp.enabled }}
  - {name: lldpd, hostPath: {path: {{ ternary $socket (dir $socket) $alone | quote }}, type: {{ ternary "Socket" "DirectoryOrCreate" $alone }}}}
  {{- end }}
volumeMounts:
  {{- if include "topolabel.forwards" . }}
  - {name: kmsg, mountPath: /host/kmsg, readOnly: true}
  {{- end }}
  {{- if .Values.lldp.enabled }}
  - {name: lldpd, mountPath: {{ ternary (printf "/host/lldpd/%s" (base $socket)) "/host/lldpd" $alone | quote }}, readOnly: true}
  {{- end }}
{{- end }}

{{- if .Values.agent.enabled }}
{{- $agent := list . "agent" }}
{{- $pod := append $agent (include "topolabel.agentParts" . | fromYaml) }}
{{ include "topolabel.serviceAccount" $agent }}
{{ include "topolabel.role" (list . "agent" "" "agent") }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
{{- if .Values.agent.admissionPolicy }}
{{ include "topolabel.policy" (append $agent (include "topolabel.agentLimits" . | fromYaml)) }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "topolabel.metadata" $agent | nindent 2 }}
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  {{- include "topolabel.pod" $pod | nindent 2 }}
      terminationGracePeriodSeconds: 5
      containers:
        - name: agent
          args:
            - agent
            - --listen=:49022
            - --interval={{ .Values.agent.interval }}
            - --timeout={{ .Values.agent.timeout }}
            {{- include "topolabel.labelArgs" . | nindent 12 }}
            {{- range include "topolabel.items" (.Values.controller.config).repairClique | fromJsonArray }}
            - {{ printf "--repair-clique=%s" . | quote }}
            {{- end }}
            {{- if .Values.agent.reportOnly }}
            - --report-only
            {{- end }}
            {{- if include "topolabel.forwards" . }}
            - --kernel-log=/host/kmsg
            {{- end }}
            {{- if .Values.lldp.enabled }}
            - {{ printf "--lldp=/host/lldpd/%s" (base .Values.lldp.socket) | quote }}
            {{- end }}
          {{- include "topolabel.container" $pod | nindent 10 }}
          ports:
            - {name: metrics, containerPort: 49022}
          {{- include "topolabel.livenessProbe" . | nindent 10 }}
          # A reading counts only while its pod is Ready: so Ready within seconds, and not Ready only after two minutes.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            failureThreshold: 40
            timeoutSeconds: 3
          {{- if include "topolabel.forwards" . }}
          # Only a privileged container may open a host's device, and only root then has CAP_SYSLOG.
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          {{- else if .Values.lldp.enabled }}
          # The socket is open only to lldpd's own user and group, whose ids differ from node to node.
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [DAC_OVERRIDE]}
            seccompProfile: {type: RuntimeDefault}
          {{- else }}
          {{- include "topolabel.securityContext" . | nindent 10 }}
          {{- end }}
{{- end }}
